//! The facts of all the points of a run, each at the most general point where it holds.

use invaria_base::Deadline;
use invaria_logic::{Formula, Scope, Sort};
use invaria_trace::{Parent, Point, PointKind};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::focus::bare;
use crate::{Family, Mined, Settings, Summary, exits};

/// Finishes every summary, parents first. No point repeats what its parents' facts imply.
/// `starting` hears of each point as its search starts.
pub fn finish_all(
    summaries: &[Summary],
    settings: &Settings,
    deadline: &Deadline,
    starting: impl Fn(&Point) + Sync,
) -> Vec<Mined> {
    let numbers: FxHashMap<_, _> =
        summaries.iter().enumerate().map(|(at, own)| (&own.point().name[..], at)).collect();
    let parents = |at: usize| {
        let own = summaries[at].point().parents.iter();
        own.filter_map(|parent| Some((parent, *numbers.get(&parent.name[..])?)))
    };
    // For each finished point: its result, and all that is known to hold there.
    let mut done: Vec<Option<(Mined, Vec<Formula>)>> = vec![None; summaries.len()];
    let mut waiting: Vec<usize> = (0..summaries.len()).collect();
    while !waiting.is_empty() {
        let is_ready = |&at: &usize| parents(at).all(|(_, parent)| done[parent].is_some());
        let (mut ready, mut later): (Vec<_>, Vec<_>) = waiting.into_iter().partition(is_ready);
        // Only merged summaries that contradict each other can form a cycle.
        if ready.is_empty() {
            std::mem::swap(&mut ready, &mut later);
        }
        let finish = |&at: &usize| {
            let own = &summaries[at];
            starting(own.point());
            let inherited = parents(at).flat_map(|(link, parent)| {
                let known = done[parent].iter().flat_map(|(_, known)| known);
                known.filter_map(|fact| renamed(fact, link))
            });
            let mut known: Vec<_> = inherited.collect();
            let is_repeated = |(link, parent): (&Parent, usize)| {
                summaries[parent].samples() == own.samples()
                    && link.variables.iter().flatten().count() == own.point().scope.len()
            };
            let mut mined = match parents(at).any(is_repeated) && !settings.keep_implied {
                true => Mined { samples: own.samples(), ..Mined::default() },
                false => own.finish(settings, &known, deadline),
            };
            known.extend(mined.facts.iter().map(|fact| fact.formula.clone()));
            known.extend(own.point().given.iter().cloned());
            mined.notes.extend(own.unreturned().note(&own.point().scope, &known));
            (mined, known)
        };
        let results: Vec<_> = ready.par_iter().with_max_len(1).map(finish).collect();
        ready.into_iter().zip(results).for_each(|(at, result)| done[at] = Some(result));
        waiting = later;
    }
    let (mut all, holding): (Vec<_>, Vec<_>) = done.into_iter().flatten().unzip();
    if !settings.keep_implied {
        let class = |name: &str| {
            numbers
                .get(&format!("{name}:::OBJECT")[..])
                .map(|&at| (summaries[at].point(), &all[at]))
        };
        let known: Vec<_> = summaries.iter().map(|own| of_fields(own.point(), class)).collect();
        all.iter_mut()
            .zip(known)
            .for_each(|(own, known)| own.facts.retain(|fact| !known.contains(&fact.formula)));
        for (at, own) in summaries.iter().map(Summary::point).enumerate() {
            if own.kind == PointKind::Throw
                && let Some(&entry) = numbers.get(&format!("{}:::ENTER", own.owner())[..])
            {
                leave_usual(&mut all[at], own, summaries[entry].point(), &holding[entry]);
            }
        }
        if settings.families.contains(Family::Conditional) {
            let is_exit = |&at: &usize| summaries[at].point().kind == PointKind::Exit;
            let links = (0..summaries.len()).flat_map(|at| parents(at).map(move |own| (own.1, at)));
            for (combined, numbered) in links.filter(|own| is_exit(&own.0)).into_group_map() {
                exits::combine(summaries, &mut all, combined, &numbered, holding[combined].clone());
            }
        }
    }
    all
}

/// Leaves out the facts at a `throw` that are just as true at the `entry` of the calls that return.
fn leave_usual(mined: &mut Mined, throw: &Point, entry: &Point, usual: &[Formula]) {
    let usual: FxHashSet<_> = usual.iter().map(|fact| entry.scope.text(fact)).collect();
    let bare: Scope = throw.scope.vars().map(|var| (bare(throw, var), var.sort)).collect();
    mined.facts.retain(|fact| !usual.contains(&bare.text(&fact.formula)));
}

/// The invariants of the objects that the fields at `point` refer to. `class` gives them by type.
fn of_fields<'a>(
    point: &Point,
    class: impl Fn(&str) -> Option<(&'a Point, &'a Mined)>,
) -> FxHashSet<Formula> {
    let key = |var| (point.details(var).is_orig, bare(point, var).to_owned());
    let named: FxHashMap<_, _> = point.scope.vars().map(|var| (key(var), var)).collect();
    let mut known = FxHashSet::default();
    for (var, details) in point.scope.vars().zip(&point.details) {
        let is_field = var.sort == Sort::Pointer && details.enclosing.is_some();
        let Some((object, mined)) =
            details.type_name.as_deref().filter(|_| is_field).and_then(&class)
        else {
            continue;
        };
        let counterpart = |own| {
            let path = object.scope.name(own).strip_prefix("this")?;
            named.get(&(details.is_orig, format!("{}{path}", bare(point, var)))).copied()
        };
        let link = Parent {
            name: object.name.clone(),
            variables: object.scope.vars().map(counterpart).collect(),
        };
        known.extend(mined.facts.iter().filter_map(|fact| renamed(&fact.formula, &link)));
    }
    known
}

/// A parent's `fact` over the child's variables, if it has them all.
pub(crate) fn renamed(fact: &Formula, link: &Parent) -> Option<Formula> {
    let image = |var: invaria_logic::Var| *link.variables.get(var.index())?;
    let is_mapped = fact.occurrences().all(|var| image(var).is_some());
    is_mapped.then(|| fact.substitute(|var| image(var).map(Into::into)))
}
