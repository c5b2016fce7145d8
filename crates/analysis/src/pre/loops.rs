//! The loops of a task, and ranking functions for them (Bradley, Manna and Sipma, "Linear Ranking
//! with Reachability"). The candidates come from the loops' own tests.

use std::collections::{BTreeMap, BTreeSet};

use invaria_logic::{Formula, Op, Sign, Term, Var};
use invaria_program::PredicateId;
use invaria_program::horn::{Clause, Head, System};
use invaria_proof::{Effort, Proof, Ranks};
use itertools::Itertools;

use super::algebra::Algebra;
use crate::step::{is_type_limit, literals};

/// The most terms that are tried as one part of a rank.
const MAX_CANDIDATES: usize = 24;

/// Which predicates lead to which. The head of a loop has the least number of those in its body.
pub struct Shape {
    edges: BTreeSet<(PredicateId, PredicateId)>,
    reached: BTreeMap<PredicateId, BTreeSet<PredicateId>>,
}

impl Shape {
    pub fn of<'c>(clauses: impl Iterator<Item = &'c Clause>) -> Shape {
        let edges = clauses.filter_map(|clause| clause.source.zip(clause.target())).collect();
        let mut shape = Shape { edges, reached: BTreeMap::new() };
        let sources = shape.edges.iter().map(|edge| edge.0).dedup();
        shape.reached = sources.map(|source| (source, shape.beyond(source, 0))).collect();
        shape
    }

    /// Where one step or more leads from `start`, through no predicate below `least`.
    fn beyond(&self, start: PredicateId, least: PredicateId) -> BTreeSet<PredicateId> {
        let (mut found, mut open) = (BTreeSet::new(), vec![start]);
        while let Some(at) = open.pop() {
            let next = self.edges.range((at, least)..(at + 1, 0)).map(|edge| edge.1);
            open.extend(next.filter(|&to| found.insert(to)));
        }
        found
    }

    /// Whether one step or more leads from `from` to `to`.
    pub fn reaches(&self, from: PredicateId, to: PredicateId) -> bool {
        self.reached.get(&from).is_some_and(|own| own.contains(&to))
    }

    /// The predicates of the loop at `head`. There are none if it is not one.
    pub fn body(&self, head: PredicateId) -> BTreeSet<PredicateId> {
        let mut found = self.beyond(head, head);
        found.retain(|&at| self.reaches(at, head) && self.beyond(at, head).contains(&head));
        found
    }
}

/// Ranks for the predicates `within`, all of one length, that fall on as many clauses as could be
/// managed.
pub fn ranks(proof: &Proof, within: &BTreeSet<PredicateId>, effort: &mut Effort) -> Ranks {
    let is_inside = |clause: &&Clause| {
        [clause.source, clause.target()]
            .iter()
            .all(|end| end.is_some_and(|at| within.contains(&at)))
    };
    let mut ranks: Ranks = within.iter().map(|&at| (at, Vec::new())).collect();
    let clauses = proof.system().clauses.iter().filter(is_inside).collect();
    refine(proof, within, clauses, &mut ranks, effort);
    let length = ranks.values().map(Vec::len).max().unwrap_or(0);
    ranks.values_mut().for_each(|rank| rank.resize(length, Term::int(0)));
    ranks
}

/// Extends the ranks of `group`, which do not fall yet on `clauses`.
fn refine(
    proof: &Proof,
    group: &BTreeSet<PredicateId>,
    clauses: Vec<&Clause>,
    ranks: &mut Ranks,
    effort: &mut Effort,
) {
    let shape = Shape::of(clauses.iter().copied());
    for &at in group {
        let ahead = group.iter().filter(|&&to| to == at || shape.reaches(at, to)).count();
        ranks.entry(at).or_default().push(Term::int(ahead as i64));
    }
    let around = |at: PredicateId| -> BTreeSet<_> {
        group.iter().copied().filter(|&to| shape.reaches(at, to) && shape.reaches(to, at)).collect()
    };
    for cycle in group.iter().map(|&at| around(at)).filter(|own| !own.is_empty()).unique() {
        let is_inside = |clause: &&Clause| {
            [clause.source, clause.target()].iter().flatten().all(|at| cycle.contains(at))
        };
        let inside = clauses.iter().copied().filter(is_inside).collect_vec();
        if let Some((parts, rest)) = falling(proof, &cycle, &inside, effort) {
            parts.into_iter().for_each(|(at, term)| ranks.entry(at).or_default().push(term));
            refine(proof, &cycle, rest, ranks, effort);
        }
    }
}

/// A term for each predicate of `cycle` that none of `clauses` raises, and some lower; and the others.
fn falling<'c>(
    proof: &Proof,
    cycle: &BTreeSet<PredicateId>,
    clauses: &[&'c Clause],
    effort: &mut Effort,
) -> Option<(BTreeMap<PredicateId, Term>, Vec<&'c Clause>)> {
    let system = proof.system();
    let mut follows = clauses.iter().map(|clause| proof.after(clause, effort)).collect_vec();
    // Counting a turn as soon as it starts needs no invariant of the inner loops.
    let lags = if cycle.len() > 1 { &[1, 0][..] } else { &[0] };
    let mut best: Option<(BTreeMap<_, _>, Vec<_>)> = None;
    'terms: for (term, &lag) in candidates(proof, cycle, clauses).iter().cartesian_product(lags) {
        let part = |&at| {
            let lag = if cycle.first() == Some(&at) { 0 } else { lag };
            Some((at, translated(term, at, system)? - lag))
        };
        let Some(parts) = cycle.iter().map(part).collect::<Option<BTreeMap<_, _>>>() else {
            continue;
        };
        let mut rest = Vec::new();
        for (clause, follows) in clauses.iter().zip(&mut follows) {
            let (Some(source), Head::Holds(head)) = (clause.source, &clause.head) else { continue };
            let (old, new) = (&parts[&source], system.instantiate(&parts[&head.predicate], head));
            if !follows(&new.with(Op::Le, old), effort) {
                continue 'terms;
            }
            let falls = Term::all([old.with(Op::Ge, 0), new.with(Op::Le, old.clone() - 1)]);
            rest.extend((!follows(&falls, effort)).then_some(*clause));
        }
        let is_acyclic =
            cycle.first().is_some_and(|&head| !Shape::of(rest.iter().copied()).reaches(head, head));
        if is_acyclic {
            return Some((parts, rest));
        } else if rest.len() < best.as_ref().map_or(clauses.len(), |own| own.1.len()) {
            best = Some((parts, rest));
        }
    }
    best
}

/// `term` in the parameters of `predicate`. Functions that call each other mostly name theirs alike.
fn translated(term: &Term, predicate: PredicateId, system: &System) -> Option<Term> {
    let parameters = &system.predicates[predicate].parameters;
    let namesake = |var: Var| {
        let is_alike =
            |own: &&Var| own.sort == var.sort && system.scope.name(**own) == system.scope.name(var);
        parameters.iter().filter(is_alike).min_by_key(|own| **own != var).copied()
    };
    let is_known = term.occurrences().all(|var| namesake(var).is_some());
    is_known.then(|| term.substitute(|var| namesake(var).map(Term::from)))
}

fn candidates(proof: &Proof, cycle: &BTreeSet<PredicateId>, clauses: &[&Clause]) -> Vec<Term> {
    let system = proof.system();
    let is_shared = |term: &Term| cycle.iter().all(|&at| translated(term, at, system).is_some());
    let facts = cycle.iter().flat_map(|&at| proof.facts(at)).collect_vec();
    let tests =
        clauses.iter().flat_map(|clause| &clause.constraints).chain(&facts).flat_map(literals);
    let tests = tests.filter(|test| !is_type_limit(test) && is_shared(test)).unique();
    let mut algebra = Algebra::new(&system.scope);
    let gaps = |test: &Formula| match algebra.comparison(test).map(|own| own.constraint) {
        Some(own) if own.sign == Sign::Zero => {
            let [down, up] = [-&own.poly, own.poly].map(|gap| algebra.atoms.term(&gap));
            vec![down, up.clone(), Term::app(Op::Abs, [up])]
        }
        Some(own) if algebra.is_integer(&own.poly) => {
            // `n - i` reads better than `n - i - 1`.
            let gap = algebra.atoms.term(&own.poly);
            let is_strict = own.poly.constant_term().is_negative()
                || matches!(test, Term::App(Op::Lt | Op::Gt, _));
            vec![if is_strict { algebra.plain(&(gap + 1)) } else { gap }]
        }
        Some(own) => vec![algebra.atoms.term(&own.poly)],
        None => Vec::new(),
    };
    let parameters = cycle.iter().take(1).flat_map(|&at| &system.predicates[at].parameters);
    let alone = parameters.filter(|var| var.sort.is_number()).map(|&var| Term::from(var));
    let all = tests.flat_map(gaps).chain(alone.filter(is_shared));
    all.filter(|term| term.as_number().is_none()).unique().take(MAX_CANDIDATES).collect()
}
