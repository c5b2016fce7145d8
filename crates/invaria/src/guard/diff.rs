//! Compares two reports by what their facts mean.

use std::collections::BTreeMap;

use invaria_base::{Deadline, Diagnostic};
use invaria_logic::{Formula, Op, Scope, Sort, Term, Var};
use invaria_report::diff::{Change, Diff, Direction};
use invaria_report::{Invariant, Point, Report, Status};
use itertools::Itertools;
use rayon::prelude::*;

use super::Baseline;
use super::baseline::THIN;
use super::habit::{Place, is_law};
use super::meaning::{Known, follows, known, parse};
use super::points::{is_inside_function, pair, stem};

/// The note at a point of a recorded run that was watched on some of its visits.
pub(crate) const SAMPLED: &str = "only some visits were sampled";

/// What was lost, weakened, strengthened and gained from `old` to `new`.
pub fn diff(old: &Baseline, new: &Baseline, deadline: &Deadline) -> Result<Diff, Diagnostic> {
    if let Some((path, _)) = old.written.as_ref().or(new.written.as_ref()) {
        return Err(Diagnostic::file(path, "expected a report that --format json wrote"));
    }
    let (is_strict, old, new) = (old.is_strict, &old.report, &new.report);
    let nothing = Point::default();
    let partners = partners(old, new);
    // A few functions may be renamed or removed. If most are gone, the run has gone wrong.
    let reached = partners.iter().filter(|(at, _)| at.is_some_and(|at| old.points[at].samples > 0));
    let (kept, gone): (Vec<&(_, Option<usize>)>, Vec<_>) =
        reached.partition(|(_, at)| at.is_some_and(|at| new.points[at].samples > 0));
    let may_go = !is_strict && gone.len() < kept.len();
    let exits = |report: &Report| {
        let stems = report.points.iter().map(|point| stem(&point.name).0);
        stems.filter(|stem| stem.ends_with(":::EXIT#")).counts()
    };
    let exits = [exits(old), exits(new)];
    let compare = |&(before, after): &(Option<usize>, Option<usize>)| {
        let before = before.map_or(&nothing, |at| &old.points[at]);
        let after = after.map_or(&nothing, |at| &new.points[at]);
        let mut changes = changes((old, before), (new, after), may_go, deadline);
        // Which return has become which is then a guess. The combined exit still guards them all.
        let own = stem(&before.name).0;
        if may_go && exits[0].get(&own) != exits[1].get(&own) {
            for change in changes.iter_mut().filter(|own| own.direction <= Direction::Weakened) {
                change.excuse.get_or_insert_with(|| "the function has other exits now".into());
            }
        }
        changes
    };
    let changes = partners.par_iter().flat_map(compare).collect();
    Ok(Diff::new(changes, deadline.check().err()))
}

/// Every point of either report, with its partner in the other if it has one.
fn partners(old: &Report, new: &Report) -> Vec<(Option<usize>, Option<usize>)> {
    let by_stem = |report: &Report| {
        let stems = report.points.iter().map(|point| stem(&point.name)).enumerate();
        stems.map(|(at, (stem, line))| (stem, (line, at))).into_group_map()
    };
    let misfit = |before: usize, after: usize| {
        let is_kept = |fact: &&Invariant| {
            new.points[after].invariants.iter().any(|own| own.text == fact.text)
        };
        old.points[before].invariants.iter().filter(|fact| !is_kept(fact)).count()
    };
    let (saved, seen) = (by_stem(old), by_stem(new));
    let pairs = saved.iter().filter_map(|(stem, own)| Some(pair(own, seen.get(stem)?, misfit)));
    let pairs: BTreeMap<_, _> = pairs.flatten().collect();
    let mut is_new = vec![true; new.points.len()];
    pairs.values().for_each(|&at| is_new[at] = false);
    let kept = (0..old.points.len()).map(|at| (Some(at), pairs.get(&at).copied()));
    kept.chain(is_new.into_iter().positions(|is_new| is_new).map(|at| (None, Some(at)))).collect()
}

/// One report's view of a point.
struct Side<'r> {
    point: &'r Point,
    /// With those of the more general points.
    known: Vec<Known<'r>>,
    deadline: &'r Deadline,
}

impl<'r> Side<'r> {
    /// The facts that are stated at the point itself, and not by `other` in the same words.
    fn news(&self, other: &Side, scope: &Scope) -> Vec<(&'r Invariant, Option<Formula>)> {
        let is_shared = |fact: &Invariant| {
            other
                .point
                .invariants
                .iter()
                .any(|own| own.text == fact.text && own.status >= fact.status)
        };
        let facts = self.point.invariants.iter().filter(|fact| !is_shared(fact));
        facts.map(|fact| (fact, parse(scope, &fact.text).ok())).collect()
    }

    /// Whether `goal` follows from the facts whose evidence is at least `status`.
    fn has(&self, goal: Option<&Formula>, status: Status) -> bool {
        let premises = self.known.iter().filter(|own| own.fact.status >= status);
        // What a parent says is vacuous at a point that the other run never reached.
        let is_reached = self.point.samples > 0 || !self.point.invariants.is_empty();
        is_reached
            && goal
                .is_some_and(|goal| follows(premises.map(|own| &own.formula), goal, self.deadline))
    }

    /// The texts of the facts that say part of what `formula` says, and have come since `other`.
    fn parts_of(&self, formula: Option<&Formula>, other: &Side) -> Vec<String> {
        let Some(formula) = formula else { return Vec::new() };
        let variables = formula.variables();
        let is_part = |own: &&Known| {
            own.formula.occurrences().all(|var| variables.contains(&var))
                && other.known.iter().all(|old| old.formula != own.formula)
                && follows([formula], &own.formula, self.deadline)
        };
        self.known.iter().filter(is_part).map(|own| own.fact.text.clone()).unique().collect()
    }
}

/// If things `may_go`, a likely fact of a traced program is excused if a [`lapse`] explains it.
fn changes(
    old: (&Report, &Point),
    new: (&Report, &Point),
    may_go: bool,
    deadline: &Deadline,
) -> Vec<Change> {
    let scope = joint_scope(old.1, new.1);
    let side = |(report, point)| Side { point, known: known(report, point, &scope), deadline };
    let point = if new.1.name.is_empty() { &old.1.name } else { &new.1.name };
    let wording = |point: &'_ Point| {
        point.invariants.iter().map(|own| (own.text.clone(), own.status)).collect_vec()
    };
    if wording(old.1) == wording(new.1) {
        return Vec::new();
    }
    // An object has the samples of its methods. What holds on all of so many does not hang on
    // which were watched, but what holds on a part of them does.
    let is_noted = |point: &Point| point.notes.iter().any(|note| note == SAMPLED);
    let has_sampled_child = |(report, point): (&Report, &Point)| {
        let is_child = |own: &Point| own.parents.iter().any(|link| link.name == point.name);
        report.points.iter().any(|own| is_noted(own) && is_child(own))
    };
    let (is_own, is_inherited) =
        (is_noted(old.1) || is_noted(new.1), has_sampled_child(old) || has_sampled_child(new));
    let (samples, is_alike) = (old.1.samples, old.1.samples == new.1.samples);
    // As many samples suggest the same calls, on which an equation is not lost by chance.
    let is_chancy = |fact: &Invariant, formula: Option<&Formula>| match fact
        .support
        .is_some_and(|support| support < samples)
    {
        true => is_own || is_inherited,
        false => is_own && !(is_alike && formula.is_some_and(is_law)),
    };
    let (old, new) = (side(old), side(new));
    let change =
        |direction, old, new, excuse| Change { point: point.clone(), direction, old, new, excuse };
    let graded = |fact: &Invariant| format!("{} ({})", fact.text, fact.status);
    let mut changes = Vec::new();

    for (fact, formula) in old.news(&new, &scope) {
        let is_traced = Place::of(&old.point.name).is_some() && fact.status == Status::Likely;
        let excuse = || {
            (fact.excuse.clone().filter(|excuse| is_traced || excuse != THIN)).or_else(|| {
                (is_traced && may_go).then(|| {
                    let is_chancy = is_chancy(fact, formula.as_ref());
                    lapse(formula.as_ref(), is_chancy, &old, &new, &scope).map(String::from)
                })?
            })
        };
        if new.has(formula.as_ref(), fact.status) {
            continue;
        } else if new.has(formula.as_ref(), Status::Likely) {
            let now = format!("no longer {}", fact.status);
            changes.push(change(Direction::Weakened, vec![fact.text.clone()], vec![now], excuse()));
            continue;
        }
        let rest = new.parts_of(formula.as_ref(), &old);
        let direction = if rest.is_empty() { Direction::Lost } else { Direction::Weakened };
        changes.push(change(direction, vec![fact.text.clone()], rest, excuse()));
    }
    for (fact, formula) in new.news(&old, &scope) {
        if old.has(formula.as_ref(), fact.status) {
            continue;
        } else if old.has(formula.as_ref(), Status::Likely) {
            let was = vec![fact.text.clone()];
            changes.push(change(Direction::Strengthened, was, vec![graded(fact)], None));
            continue;
        }
        let was = old.parts_of(formula.as_ref(), &new);
        let direction = if was.is_empty() { Direction::Gained } else { Direction::Strengthened };
        changes.push(change(direction, was, vec![fact.text.clone()], None));
    }
    changes.sort_by_key(|change| change.direction);
    changes
}

/// Why the `new` run may lack a likely `fact` of the `old` one although the code does the same.
/// It `is_chancy` if it may hang on which calls were sampled.
fn lapse(
    fact: Option<&Formula>,
    is_chancy: bool,
    old: &Side,
    new: &Side,
    scope: &Scope,
) -> Option<&'static str> {
    if new.point.samples == 0 {
        return Some("the point has no samples");
    }
    let fact = fact?;
    // Locals come and go with any edit, and sequences and types with what a run happens to hold.
    let lapse_of = |var: Var| {
        let name = scope.name(var);
        match new.point.variables.iter().find(|own| own.name == name).map(|own| own.sort()) {
            None => (is_inside_function(&old.point.name) || name.contains("[]"))
                .then_some("a variable is gone"),
            Some(Sort::Int) if var.sort == Sort::Real => None,
            Some(sort) => (sort != var.sort).then_some("a variable has another type now"),
        }
    };
    // Two samplings see different calls, so that the one lacks a fact says little by itself.
    let is_contradicted = || new.has(Some(&Term::app(Op::Not, [fact.clone()])), Status::Likely);
    let by_sampling = || (is_chancy && !is_contradicted()).then_some("other calls were sampled");
    fact.occurrences().find_map(lapse_of).or_else(by_sampling)
}

/// The variables of both points. One that is real in either is real.
fn joint_scope(old: &Point, new: &Point) -> Scope {
    let mut sorts = BTreeMap::new();
    for variable in old.variables.iter().chain(&new.variables).filter(|own| !own.derived) {
        let sort = sorts.entry(&*variable.name).or_insert(variable.sort());
        if (*sort, variable.sort()) == (Sort::Int, Sort::Real) {
            *sort = Sort::Real;
        }
    }
    sorts.into_iter().collect()
}
