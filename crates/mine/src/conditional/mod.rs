//! Facts that hold under a condition: the families again, on the rows that meet it.

mod guards;
mod threshold;

use invaria_logic::{Formula, Op, Term};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use self::guards::Guard;
use crate::Truth;
use crate::evidence::{self, Candidate, Proposals, ln};
use crate::series::Series;
use crate::view::View;

/// The work allowed at one point, in rows times pairs of columns.
const MAX_WORK: usize = 60_000_000;
/// The most conditions at one point, beyond those that are asked for.
const MAX_GUARDS: usize = 48;
/// What a fact gains in evidence by holding exactly when its condition does.
const EQUIVALENCE: f64 = 3.0;

/// Adds the conditional facts to those `found` on the `whole` table.
pub fn search(whole: &View, found: &mut Proposals) {
    let table = whole.table;
    let least = found.least.max(evidence::required(table.job.settings));
    let mut conditional = Proposals::new(least);
    let mut seen = FxHashSet::default();
    let guards = guards::all(whole).into_iter().filter_map(|guard| {
        let truths = table.scan.truth(&guard.formula);
        let splits = truths.contains(&Truth::True) && truths.iter().any(|own| *own != Truth::True);
        let rows: Vec<_> = truths.iter().positions(|own| *own == Truth::True).map(|at| at as u32).collect();
        (splits && seen.insert(rows.clone())).then_some((guard, truths, rows))
    });
    let guards: Vec<_> = guards.collect();
    let tried = ln(guards.len() * table.columns.len());
    let mut work = 0;
    for (number, (guard, truths, rows)) in guards.iter().enumerate() {
        if table.job.deadline.check().is_err() {
            break;
        } else if !guard.asked && (number >= MAX_GUARDS || work > MAX_WORK) {
            found.notes.push(format!("{number} of {} conditions were tried", guards.len()));
            break;
        }
        let view = restrict(whole, rows.clone());
        work += rows.len() * view.columns.len().pow(2);
        let split = Split { whole, guard, truths, tried: if guard.asked { tried / 2.0 } else { tried } };
        threshold::separations(whole, &view, guard, split.tried, &mut conditional);
        let mut inside = Proposals::new(least - EQUIVALENCE);
        table.job.settings.families.propose(&view, &mut inside);
        inside.candidates.into_iter().for_each(|fact| split.propose(fact, &mut conditional));
    }
    found.candidates.append(&mut conditional.candidates);
}

/// The view of some `rows`, with the columns that vary in the `whole` table and have values there.
fn restrict<'a>(whole: &'a View, rows: Vec<u32>) -> View<'a> {
    let has_values = |own: &&Series| rows.iter().all(|&row| own.codes[row as usize] != Series::MISSING);
    let partial = whole.table.columns.iter().filter(|own| !own.is_complete() && own.levels.len() > 1);
    let columns: Vec<_> = whole.varying().chain(partial.filter(has_values).map(|own| (own, true))).collect();
    View { conditional: true, ..View::new(whole.table, rows, columns) }
}

/// The rows of a table, divided by a condition.
struct Split<'a> {
    whole: &'a View<'a>,
    guard: &'a Guard,
    truths: &'a [Truth],
    /// What the number of conditions and facts takes away from the evidence.
    tried: f64,
}

impl Split<'_> {
    /// Proposes a `fact` of the rows that meet the condition, if that has something to do with it.
    fn propose(&self, fact: Candidate, found: &mut Proposals) {
        let condition = &self.guard.formula;
        if self.guard.subject.as_ref().is_some_and(|own| is_only_about(&fact.formula, own)) {
            return;
        }
        let (mut inside, mut holding, mut breaking) = (0, 0, 0);
        for (own, met) in self.whole.table.scan.truth(&fact.formula).into_iter().zip(self.truths) {
            match (met, own) {
                (Truth::True, _) => inside += 1,
                (Truth::False, Truth::True) => holding += 1,
                (Truth::False, Truth::False) => breaking += 1,
                _ => {}
            }
        }
        // Fisher's exact test: how likely is it that all the breaking rows fall outside?
        let related = evidence::of_arrangement(&[inside + holding, breaking])
            - evidence::of_arrangement(&[holding, breaking])
            - self.tried;
        if breaking > 0 && holding == 0 {
            let evidence = related.min(fact.evidence + EQUIVALENCE);
            found.add(evidence, || equivalence(condition, &fact.formula));
        } else if breaking > 0 {
            found.add(related.min(fact.evidence), || condition.with(Op::Implies, &fact.formula));
        }
    }
}

/// Whether every variable of `term` stands inside `subject`.
fn is_only_about(term: &Term, subject: &Term) -> bool {
    match term {
        _ if term == subject => true,
        Term::App(_, parts) => parts.iter().all(|part| is_only_about(part, subject)),
        _ => term.as_var().is_none(),
    }
}

/// `a <==> b`, without a negation on the left if that can be helped.
fn equivalence(a: &Formula, b: &Formula) -> Formula {
    let opposite = !b.clone();
    match (a.as_app(), opposite.as_app()) {
        (Some((Op::Not, _)), Some((Op::Not, _))) if b.as_var().is_none() => a.with(Op::Eq, b),
        (Some((Op::Not, [inner])), _) => inner.with(Op::Eq, opposite),
        _ => a.with(Op::Eq, b),
    }
}
