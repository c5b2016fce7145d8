//! Facts that hold under a condition: the families again, on the rows that meet it.

mod guards;
mod threshold;

use invaria_logic::{Formula, Op, Term};
use invaria_trace::{Point, Role};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use self::guards::{Guard, Origin};
use crate::evidence::{self, Candidate, Proposals, ln};
use crate::related::Nature;
use crate::series::Series;
use crate::view::{View, distinct_in};
use crate::{Family, Truth};

/// The work allowed at one point, in rows times pairs of columns.
const MAX_WORK: usize = 60_000_000;
/// The most conditions at one point, beyond those that are asked for.
const MAX_GUARDS: usize = 48;
/// What a fact gains in evidence by holding exactly when its condition does.
const EQUIVALENCE: f64 = 3.0;

/// The most facts under a condition that nobody asked for.
const MAX_FACTS: usize = 8;

/// Adds the conditional facts to those `found` on the `whole` table.
pub fn search(whole: &View, found: &mut Proposals) {
    let table = whole.table;
    let least = found.least.max(evidence::required(table.job.settings));
    let mut seen = FxHashSet::default();
    let splits = guards::all(whole, found).into_iter().filter_map(|guard| {
        let truths = table.scan.truth(&guard.formula);
        let divides = truths.contains(&Truth::True) && truths.contains(&Truth::False);
        (divides && seen.insert(truths.clone())).then_some(Split { whole, guard, truths })
    });
    let splits: Vec<_> = splits.collect();
    let tried = ln(splits.len() * table.columns.len());
    let (mut work, mut explained) = (0, FxHashSet::default());
    for (number, split) in
        splits.iter().enumerate().take_while(|_| table.job.deadline.check().is_ok())
    {
        if split.guard.origin != Origin::Asked && (number >= MAX_GUARDS || work > MAX_WORK) {
            found.notes.push(format!("{number} of {} conditions were tried", splits.len()));
            break;
        }
        let rows = split.truths.iter().positions(|own| *own == Truth::True);
        let view = restrict(whole, rows.map(|row| row as u32).collect());
        // Whatever is true of a lone sample goes with its condition, and means nothing.
        if view.samples() < 2 && !whole.is_guessing() {
            continue;
        }
        work += view.len() * view.columns.len().pow(2);
        let mut facts = split.search(&view, least, tried);
        // A law that a flag selects also holds in the extreme rows, which all have that flag.
        let consequence =
            |own: &Candidate| own.formula.as_app().and_then(|(_, parts)| parts.last().cloned());
        if split.guard.origin == Origin::Threshold {
            facts.retain(|own| !explained.contains(&consequence(own)));
        } else if split.guard.origin == Origin::Mode {
            explained.extend(facts.iter().map(consequence));
        }
        found.candidates.extend(facts);
    }
}

/// The view of some `rows`, with the columns that vary in the `whole` table and have values there.
fn restrict<'a>(whole: &'a View, rows: Vec<u32>) -> View<'a> {
    let has_values =
        |own: &&Series| rows.iter().all(|&row| own.codes[row as usize] != Series::MISSING);
    // Only the type of a result is worth a condition.
    let is_type_of_value = |own: &Series| {
        let point = whole.table.job.point;
        let holder = own.term.as_var().and_then(|var| point.details(var).enclosing);
        let is_of_result = holder
            .is_some_and(|at| point.details(point.scope.var(at as usize)).role == Role::Return);
        Nature::of(point, &own.term).is_type_name() && !is_of_result
    };
    let partial =
        whole.table.columns.iter().filter(|own| !own.is_complete() && own.levels.len() > 1);
    let columns: Vec<_> = whole
        .varying()
        .map(|(own, _)| own)
        .chain(partial.filter(has_values))
        .filter(|own| !is_type_of_value(own))
        .map(|own| (own, true))
        .collect();
    View { conditional: true, ..View::new(whole.table, rows, columns) }
}

/// The rows of a table, divided by a condition.
struct Split<'a> {
    whole: &'a View<'a>,
    guard: Guard,
    truths: Vec<Truth>,
}

impl Split<'_> {
    /// The facts of the rows `inside` that have to do with the condition. `tried` is what the
    /// number of conditions and columns takes away from the evidence.
    fn search(&self, inside: &View, least: f64, tried: f64) -> Vec<Candidate> {
        use Family::*;
        let families = self.whole.table.job.settings.families;
        let (families, tried, limit) = match self.guard.origin {
            Origin::Asked => (families, tried / 2.0, usize::MAX),
            Origin::Mode => (families.without([Power, Disequality]), tried, MAX_FACTS),
            Origin::Special | Origin::Threshold => {
                (families.among([Equality, Near]), 2.0 * tried, MAX_FACTS)
            }
        };
        let mut found = Proposals::new(least);
        if self.guard.origin != Origin::Threshold {
            threshold::separations(self.whole, inside, &self.guard, tried, &mut found);
        }
        let mut facts = Proposals::new(least - EQUIVALENCE);
        families.propose(inside, &mut facts);
        let point = self.whole.table.job.point;
        let is_circular = |fact: &Formula| {
            self.guard.subject.as_ref().is_some_and(|own| is_only_about(point, fact, own))
        };
        for fact in facts.candidates.into_iter().filter(|fact| !is_circular(&fact.formula)) {
            let is_fit = match self.guard.origin {
                Origin::Asked | Origin::Mode => true,
                Origin::Special => is_definition(&fact.formula),
                Origin::Threshold => {
                    is_definition(&fact.formula) && fact.formula.variables().len() > 1
                }
            };
            if is_fit {
                self.propose(fact, tried, &mut found);
            }
        }
        found.candidates.truncate(limit);
        found.candidates
    }

    /// The number of distinct rows, as far as the condition and `fact` can tell them apart.
    fn variety(&self, fact: &Formula) -> usize {
        let columns = self.whole.table.columns.iter();
        let columns: Vec<_> = columns.filter(|own| fact.subterms().contains(&own.term)).collect();
        let side = |truth| {
            let rows = self.truths.iter().positions(|own| *own == truth);
            distinct_in(&columns, rows).take(32).count()
        };
        side(Truth::True) + side(Truth::False)
    }

    fn propose(&self, fact: Candidate, tried: f64, found: &mut Proposals) {
        let condition = &self.guard.formula;
        let (mut inside, mut holding, mut breaking) = (0, 0, 0);
        for (own, met) in self.whole.table.scan.truth(&fact.formula).into_iter().zip(&self.truths) {
            match (met, own) {
                (Truth::True, _) => inside += 1,
                (Truth::False, Truth::True) => holding += 1,
                (Truth::False, Truth::False) => breaking += 1,
                _ => {}
            }
        }
        let mut related = evidence::of_avoiding(inside, [holding, breaking]) - tried;
        if !self.whole.is_plain() && found.wants(related) {
            let worth = if self.guard.origin == Origin::Asked { 2.0 } else { 0.5 };
            related = related.min(worth * self.variety(&fact.formula) as f64 + 2.0);
        }
        if breaking > 0 && holding == 0 && self.guard.origin != Origin::Threshold {
            let evidence = related.min(fact.evidence + EQUIVALENCE);
            found.add(evidence, || equivalence(condition, &fact.formula));
        } else if breaking > 0 {
            // A relation that is true of most other rows too is probably true of these by luck.
            let is_plain = self.guard.origin == Origin::Asked || is_definition(&fact.formula);
            let related = if is_plain || breaking >= holding { related } else { related / 4.0 };
            found.add(related.min(fact.evidence), || condition.with(Op::Implies, &fact.formula));
        }
    }
}

/// Whether `formula` gives the value of a variable.
fn is_definition(formula: &Formula) -> bool {
    let is_variable =
        |term: &Term| !matches!(term, Term::App(Op::Add | Op::Sub | Op::Mul | Op::Pow | Op::Or, _));
    match formula.as_app() {
        Some((Op::Eq | Op::Near | Op::Not, parts)) => is_variable(&parts[0]),
        _ => is_variable(formula),
    }
}

/// Whether every variable of `term` stands inside `subject`, or is its type.
fn is_only_about(point: &Point, term: &Term, subject: &Term) -> bool {
    match term {
        _ if term == subject => true,
        Term::App(_, parts) => parts.iter().all(|part| is_only_about(point, part, subject)),
        Term::Var(var) => {
            let own = point.details(*var);
            own.role == Role::ClassName
                && subject.as_var().is_some_and(|var| own.enclosing == Some(var.id))
        }
        Term::Const(_) => true,
    }
}

/// `a <==> b`, without a negation on the left if that can be helped.
fn equivalence(a: &Formula, b: &Formula) -> Formula {
    let opposite = match !b.clone() {
        Term::App(op @ (Op::Gt | Op::Ge), sides) if !matches!(sides[1], Term::Const(_)) => {
            sides[1].with(op.mirrored(), &sides[0])
        }
        other => other,
    };
    match (a.as_app(), opposite.as_app()) {
        (Some((Op::Not, _)), Some((Op::Not, _))) if b.as_var().is_none() => a.with(Op::Eq, b),
        (Some((Op::Not, [inner])), _) => inner.with(Op::Eq, opposite),
        _ => a.with(Op::Eq, b),
    }
}
