//! The second kind of certificate: that from some states a failure can be reached.
//!
//! It is a graph of regions. From each state of a region, one of its moves can be made, and that
//! fails a check or leads to a region at a lower rank. Ranks cannot fall for ever.

use std::collections::{BTreeMap, BTreeSet};

use invaria_logic::{Answer, Formula, Op, Term, Var};
use invaria_program::horn::{Application, Clause, Head, System};
use invaria_program::{Command, Edge, Function, PredicateId, Routine, Task};

use crate::context::Context;
use crate::termination::descends;
use crate::{Effort, Proof, Ranks};

/// States of a predicate, from each of which a failure is claimed to be reachable.
#[derive(Clone, Debug)]
pub struct Region {
    /// The predicate.
    pub predicate: PredicateId,
    /// The states. Any variable but a parameter is a ghost, of which some value must do: a choice
    /// that is about to be made, or a count of the turns that are left.
    pub holds: Formula,
    /// Numbers that are compared lexicographically.
    pub rank: Vec<Term>,
    /// The ways on.
    pub moves: Vec<Move>,
}

/// One way on from a region.
#[derive(Clone, Debug, Default)]
pub struct Move {
    /// The number of the clause to follow, whose choices are the ghosts of the same names. With
    /// none, the state stays as it is.
    pub clause: Option<usize>,
    /// The region that this leads to, unless the clause ends in a check.
    pub to: Option<usize>,
    /// New values of ghosts. The others keep theirs.
    pub ghosts: Vec<(Var, Term)>,
}

/// The checker of such certificates.
pub struct Doom<'a> {
    task: &'a Task<'a>,
    proof: &'a Proof<'a>,
    system: System,
    /// Whether every call is known to return or fail.
    calls_end: bool,
}

impl<'a> Doom<'a> {
    /// A checker that may assume `proof`, which is about `task`. Moves can pass over calls only if
    /// `ranks` shows that those end.
    pub fn new(
        task: &'a Task<'a>,
        proof: &'a Proof<'a>,
        ranks: &Ranks,
        effort: &mut Effort,
    ) -> Doom<'a> {
        let is_called = |&id: &usize| task.predicates[id].cut.is_some_and(|(own, _)| own > 0);
        let called = (0..task.predicates.len()).filter(is_called).collect();
        let calls_end = task.routines[1..].iter().all(|own| never_blocks(own, task, effort))
            && proof.terminates(&called, ranks, effort);
        Doom { task, proof, system: System::heedless(task), calls_end }
    }

    /// The clauses that moves refer to.
    pub fn system(&self) -> &System {
        &self.system
    }

    /// For each of `regions`, whether it is proved that a run in one of its states can go on to fail.
    pub fn certify(&self, regions: &[Region], effort: &mut Effort) -> Vec<bool> {
        let (lemmas, mut sources) = (self.proof.lemmas(), BTreeMap::new());
        let all = vec![true; lemmas.len()];
        let mut alive = vec![true; regions.len()];
        // The regions that the last proof for each one led to.
        let mut needs: Vec<Option<Vec<usize>>> = vec![None; regions.len()];
        let mut changed = true;
        // This ends only after a round that rejects nothing, in which every proof is seen to be intact.
        while std::mem::take(&mut changed) {
            for (at, region) in regions.iter().enumerate() {
                let intact = |used: &Vec<usize>| used.iter().all(|&other| alive[other]);
                if !alive[at] || needs[at].as_ref().is_some_and(intact) {
                    continue;
                }
                let source = sources.entry(region.predicate).or_insert_with(|| {
                    Context::source((Some(region.predicate), &[]), (lemmas, &all), false, effort)
                });
                let open = region.moves.iter().filter(|own| own.to.is_none_or(|to| alive[to]));
                let stuck: Vec<_> = open
                    .map(|own| {
                        let progress = self.progress(region, own, regions).unwrap_or(Term::FALSE);
                        (!progress, own.to.map(|to| lemmas.len() + to))
                    })
                    .collect();
                let mentioned = stuck.iter().map(|(formula, _)| formula);
                let ranges = self.ranges(region.predicate, mentioned);
                let given = ranges.into_iter().chain([region.holds.clone()]);
                let mut context = source.with(given.map(|own| (own, None)).chain(stuck), effort);
                match context.prove(&Term::FALSE, effort) {
                    Answer::Proved(used) => {
                        let targets = used.into_iter().filter_map(|n| n.checked_sub(lemmas.len()));
                        needs[at] = Some(targets.collect());
                    }
                    _ => (alive[at], changed) = (false, true),
                }
            }
        }
        alive
    }

    /// That the parameters of `predicate`, and those elements of its arrays that `formulas` read,
    /// lie within their types.
    pub fn ranges<'f>(
        &self,
        predicate: PredicateId,
        formulas: impl IntoIterator<Item = &'f Formula>,
    ) -> Vec<Formula> {
        let parameters = &self.task.predicates[predicate].parameters;
        let reads = formulas.into_iter().flat_map(Term::subterms).filter_map(|read| {
            let (Op::Select, [array, at]) = read.as_app()? else { return None };
            let array = array.occurrences().find(|var| var.sort.element().is_some())?;
            let is_free = !at.has_bound_variable();
            (is_free && parameters.contains(&array))
                .then(|| (array, Term::from(array).with(Op::Select, at)))
        });
        let values: BTreeSet<_> =
            parameters.iter().map(|&var| (var, var.into())).chain(reads).collect();
        let numbers = values.iter().filter(|(_, term)| term.sort().is_number());
        numbers.filter_map(|(var, term)| Some(self.task.range(*var)?.contains(term))).collect()
    }

    /// The formula that says that `step` can be made from a state of `from`, and gets nearer to a failure.
    fn progress(&self, from: &Region, step: &Move, regions: &[Region]) -> Option<Formula> {
        let arrival = |state: &Application| {
            let to = regions.get(step.to?).filter(|to| to.predicate == state.predicate)?;
            let fits = |(var, term): &(Var, Term)| {
                var.sort == term.sort() || var.sort.is_number() && term.sort().is_integer()
            };
            step.ghosts.iter().all(fits).then_some(())?;
            let parameters = self.task.predicates[to.predicate].parameters.iter().copied();
            let updates =
                step.ghosts.iter().cloned().chain(parameters.zip(state.arguments.clone()));
            let images: BTreeMap<_, _> = updates.collect();
            let then = |term: &Term| term.substitute(|var| images.get(&var).cloned());
            let rank: Vec<_> = to.rank.iter().map(then).collect();
            Some(Term::all([then(&to.holds), descends(&from.rank, &rank)]))
        };
        let Some(number) = step.clause else {
            let parameters = self.task.predicates[from.predicate].parameters.iter();
            let arguments = parameters.map(|&var| var.into()).collect();
            return arrival(&Application { predicate: from.predicate, arguments });
        };
        let clause = self.system.clauses.get(number)?;
        // Values that are not ours to choose stand for all values, so nothing else may speak of them.
        let alone = from.moves.len() == 1;
        let unknown = self.unknown(clause);
        let target = step.to.and_then(|to| regions.get(to));
        let mut stated =
            [from].into_iter().chain(target).flat_map(|own| own.rank.iter().chain([&own.holds]));
        let is_ours = |var: Var| var.id < APART;
        (clause.source == Some(from.predicate)
            && (clause.calls.is_empty() || self.calls_end)
            && (unknown.is_empty() || alone)
            && stated.all(|term| term.occurrences().all(is_ours))
            && step
                .ghosts
                .iter()
                .all(|(var, term)| is_ours(*var) && term.occurrences().all(is_ours)))
        .then_some(())?;
        let apart = |term: &Term| {
            term.substitute(|var| {
                unknown.contains_key(&var).then(|| Var { id: var.id + APART, ..var }.into())
            })
        };

        let mut formula = match &clause.head {
            Head::Passes(_, goal) => !apart(goal),
            Head::Holds(head) => arrival(&Application {
                arguments: head.arguments.iter().map(apart).collect(),
                ..*head
            })?,
        };
        // A summary holds only of a call that is made, so the tests that may precede it come first.
        let mut tests = clause.constraints.clone();
        for call in clause.calls.iter().rev() {
            let results = self.results(call);
            let later =
                tests.extract_if(.., |test| test.occurrences().any(|x| results.contains(&x)));
            let rest = Term::all(later.map(|test| apart(&test)).chain([formula]));
            let known = [self.proof.facts(call.predicate), self.ranges(call.predicate, [])];
            let summary = self.system.instantiate(&Term::all(known.concat()), call);
            formula = apart(&summary).with(Op::Implies, rest);
        }
        let formula = Term::all(tests.iter().map(apart).chain([formula]));
        Some(apart(&Term::all(unknown.values().cloned())).with(Op::Implies, formula))
    }

    /// The approximated values and the results of calls in `clause`, each with what is given of it.
    fn unknown(&self, clause: &Clause) -> BTreeMap<Var, Formula> {
        let approximated = clause.choices.iter().filter_map(|((routine, edge), chosen)| {
            let command = &self.task.routines[*routine].graph.edges[*edge].command;
            let Command::Approximate(var) = command else { return None };
            let range = self.task.program.variable(*var).range.as_ref();
            let range = range.filter(|_| var.sort.is_number());
            Some((chosen[0], range.map_or(Term::TRUE, |own| own.contains(&chosen[0].into()))))
        });
        let results = clause.calls.iter().flat_map(|call| self.results(call));
        approximated.chain(results.map(|var| (var, Term::TRUE))).collect()
    }

    /// The variables that stand for what `call` gives back.
    fn results(&self, call: &Application) -> Vec<Var> {
        let (callee, _) = self.task.predicates[call.predicate].cut.expect("an exit is a cut");
        let callee = &self.task.routines[callee];
        let inputs = callee.graph.parameters.len() + callee.used.len();
        call.arguments[inputs..].iter().filter_map(Term::as_var).collect()
    }
}

/// A certificate's variables have smaller ids than this.
const APART: u32 = 1 << 30;

/// Whether a run in `routine` can always take an edge, or else fails.
fn never_blocks(routine: &Routine, task: &Task, effort: &mut Effort) -> bool {
    let enabled = |&edge: &usize| match &routine.graph.edges[edge].command {
        Command::Assume(test) => test.clone(),
        Command::Check(check, test) if !task.counts(*check) && !task.ignores(*check) => {
            test.clone()
        }
        Command::Relation { .. } => Term::FALSE,
        _ => Term::TRUE,
    };
    let mut nothing = Context::source((None, &[]), (&[], &[]), false, effort);
    let is_passable = |edge: &&Edge| match &edge.command {
        Command::Check(check, test) => *test != Term::FALSE || task.ignores(*check),
        _ => true,
    };
    let reached =
        routine.graph.edges.iter().filter(is_passable).map(|edge| edge.to).chain([Function::ENTRY]);
    reached.filter(|&at| at != Function::EXIT).all(|at| {
        nothing.prove(&Term::any(routine.outgoing[at].iter().map(enabled)), effort).is_proved()
    })
}
