//! Which of a point's variables are worth a search.
//!
//! Most variables at an exit repeat another: they did not change, or they are the fields of an
//! object that is also known by another name. Each such group is searched once.

use invaria_logic::{Formula, Op, Sort, Term, Var};
use invaria_trace::{Batch, Column, Point, PointKind, Role, Values};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::evidence::{COIN, Proposals};

pub struct Focus {
    hidden: Vec<bool>,
    /// The variables that have their values on entry, at an exit that has all the entry's samples.
    settled: Vec<bool>,
    /// Each variable that equals its `orig`, with it.
    unchanged: Vec<(Var, Var)>,
    /// For each `orig` that is hidden because it repeats its variable, that variable.
    stand_ins: FxHashMap<Var, Var>,
}

impl Focus {
    pub fn new(point: &Point, batch: &Batch) -> Focus {
        let width = point.scope.len();
        let mut focus = Focus {
            hidden: point.scope.vars().map(|var| point.details(var).is_folded).collect(),
            settled: vec![false; width],
            unchanged: Vec::new(),
            stand_ins: FxHashMap::default(),
        };
        if !point.details.is_empty() {
            focus.hide_aliases(point, batch);
        }
        if matches!(point.kind, PointKind::Exit | PointKind::Throw) {
            focus.hide_unchanged(point, batch);
        }
        if !point.parents.iter().any(|parent| parent.name.ends_with(":::ENTER")) {
            focus.settled.fill(false);
        }
        focus
    }

    pub fn shows(&self, var: Var) -> bool {
        !self.hidden[var.index()]
    }

    /// Whether `term` has a variable that the search at the entry did not see.
    pub fn is_news(&self, term: &Term) -> bool {
        term.occurrences().any(|var| !self.settled[var.index()])
    }

    /// `fact` in terms of the variables that are searched.
    pub fn restate(&self, fact: &Formula) -> Formula {
        fact.substitute(|var| self.stand_ins.get(&var).map(|&now| now.into()))
    }

    /// Proposes `x == orig(x)`. A function leaves most things alone, so a few calls suffice.
    pub fn propose(&self, batch: &Batch, samples: u64, found: &mut Proposals) {
        for &(now, before) in &self.unchanged {
            let share = 1.0 - batch.columns[now.index()].missing.len() as f64 / batch.rows as f64;
            let evidence =
                2.0 + (share * batch.rows as f64 + (share * samples as f64).log2()) * COIN;
            found.add(evidence, || Formula::from(now).with(Op::Eq, before));
        }
    }

    /// Where `p == q`, hides each `q.f` that repeats `p.f`.
    fn hide_aliases(&mut self, point: &Point, batch: &Batch) {
        // For each variable, the one that stands for the same thing.
        let mut chief: Vec<usize> = (0..point.scope.len()).collect();
        let mut references: Vec<usize> = Vec::new();
        let mut fields: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        let present: Vec<_> = batch.columns.iter().map(presence).collect();
        let repeats = |own: usize, other: usize| {
            let (a, b) = (&batch.columns[own], &batch.columns[other]);
            a.missing.len() >= b.missing.len()
                && present[own]
                    .iter()
                    .all(|&row| b.get(row).zip(a.get(row)).is_some_and(|(a, b)| a == b))
        };
        // A name that the entry has too is preferred, so that it can be compared with its `orig`.
        let variables =
            point.scope.vars().zip(&point.details).sorted_by_key(|(_, own)| own.twin.is_none());
        for (var, details) in variables.filter(|(var, _)| !present[var.index()].is_empty()) {
            let at = var.index();
            if let Some((outer, field)) = field(point, var) {
                // An object's type is the same on entry and on exit. Its fields need not be.
                let is_earlier = details.is_orig && details.role != Role::ClassName;
                let namesakes =
                    fields.entry((chief[outer.index()], field, is_earlier)).or_default();
                match namesakes.iter().find(|&&other| repeats(at, other)) {
                    Some(&other) => (chief[at], self.hidden[at]) = (chief[other], true),
                    None => namesakes.push(at),
                }
            }
            if var.sort == Sort::Pointer && chief[at] == at {
                match references.iter().find(|&&other| repeats(at, other)) {
                    Some(&other) => chief[at] = other,
                    None => references.push(at),
                }
            }
        }
    }

    fn hide_unchanged(&mut self, point: &Point, batch: &Batch) {
        let mut is_kept = vec![false; point.scope.len()];
        for (var, details) in point.scope.vars().zip(&point.details) {
            let at = var.index();
            self.settled[at] |= details.is_orig || details.constant.is_some();
            let Some(before) = details.twin.filter(|_| !details.is_orig) else { continue };
            let before = point.scope.var(before as usize);
            let column = &batch.columns[at];
            is_kept[at] = are_equal(column, &batch.columns[before.index()]);
            if details.role == Role::ClassName && var.sort.element().is_some() {
                // What types a collection holds is for its object and the entry to say.
                (self.hidden[at], self.hidden[before.index()]) = (true, true);
            } else if is_kept[at] {
                // A caller never sees a parameter change, nor the text of a string.
                let is_fixed = details.is_fixed || details.role == Role::Text;
                let goes_without_saying = matches!(details.role, Role::Parameter | Role::ClassName)
                    || is_fixed && details.enclosing.is_none_or(|outer| is_kept[outer as usize]);
                if !goes_without_saying && !self.hidden[at] && column.missing.len() < batch.rows {
                    self.unchanged.push((var, before));
                }
                self.settled[at] = true;
                if !self.hidden[at] {
                    self.hidden[before.index()] = true;
                    self.stand_ins.insert(before, var);
                }
            } else {
                self.hidden[at] |= details.role == Role::Parameter;
            }
        }
    }
}

/// Whether `fact` is `x == orig(x)`.
pub fn is_frame(point: &Point, fact: &Formula) -> bool {
    matches!(fact.as_app(), Some((Op::Eq, [Term::Var(now), Term::Var(before)]))
        if point.details(*now).twin == Some(before.id))
}

/// `fact`, with `n == orig(n) - 1` for `orig(n) == n + 1`.
pub fn forwards(point: &Point, fact: &Formula) -> Formula {
    match fact.as_app() {
        Some((Op::Eq, [before @ Term::Var(var), Term::App(Op::Add, sum)]))
            if let [now @ Term::Var(other), step] = &sum[..]
                && point.details(*var).is_orig
                && !point.details(*other).is_orig =>
        {
            now.with(Op::Eq, before.clone() - step)
        }
        Some((op @ (Op::Eq | Op::Implies), [premise, then])) if then.sort() == Sort::Bool => {
            premise.with(op, forwards(point, then))
        }
        _ => fact.clone(),
    }
}

/// The name of `var`, without `orig(…)` around it.
pub fn bare(point: &Point, var: Var) -> &str {
    let name = point.scope.name(var);
    let inner = || name.strip_prefix("orig(")?.strip_suffix(')');
    if point.details(var).is_orig { inner().unwrap_or(name) } else { name }
}

/// The variable that encloses `var`, and what the name of `var` has before and after its name:
/// `p.f` and `len(p)` are both fields of `p`.
pub fn field(point: &Point, var: Var) -> Option<(Var, [&str; 2])> {
    let outer = point.scope.var(point.details(var).enclosing? as usize);
    let name = bare(point, var);
    let mut starts = [0].into_iter().chain(name.match_indices('(').map(|(at, _)| at + 1));
    starts.find_map(|at| Some((outer, [&name[..at], name[at..].strip_prefix(bare(point, outer))?])))
}

/// The rows that have a value.
fn presence(column: &Column) -> Vec<usize> {
    let mut missing = column.missing.iter().peekable();
    (0..column.len()).filter(|&row| missing.next_if_eq(&&(row as u32)).is_none()).collect()
}

/// Whether the same rows have values, and `==` holds in each.
fn are_equal(a: &Column, b: &Column) -> bool {
    a.missing == b.missing
        && match (&a.values, &b.values) {
            (Values::General(a), Values::General(b)) => {
                a.iter().zip(b).all(|(a, b)| a.compare(b).is_some_and(|order| order.is_eq()))
            }
            (a, b) => a == b,
        }
}
