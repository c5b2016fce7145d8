//! Evaluates saved facts on samples as they stream by.

use std::sync::Arc;

use invaria_base::{Diagnostic, Position, Stop};
use invaria_logic::{Formula, Op, Scope, Sort, SyntaxError, Term, Var};
use invaria_mine::{Scan, Truth};
use invaria_report::{self as report, Checked, Invariant, Report, Status, Variable, Witness};
use invaria_trace::{Batch, Point, PointId, Reading, Sink};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Baseline;
use super::habit::Place;
use super::meaning::parse;
use super::points::{Signatures, fits, is_inside_function, pair, stem};
use crate::Options;

/// A sink that counts the samples that break each fact of a baseline.
pub struct Checker<'a> {
    baseline: &'a Baseline,
    options: &'a Options,
    /// The points of the baseline and of the samples, by their stems.
    kin: FxHashMap<String, Kin>,
    /// The points of the baseline whose names stand for many.
    patterns: Vec<usize>,
    signatures: Signatures<'a>,
    ids: FxHashMap<String, PointId>,
    seen: Vec<Seen>,
    /// Where the rows of the next batch stand.
    place: Option<(Arc<str>, Vec<u64>)>,
}

/// Points that differ only in their lines. Each is its line and its number.
#[derive(Default)]
struct Kin {
    saved: Vec<(i64, usize)>,
    seen: Vec<(i64, usize)>,
}

struct Seen {
    point: Point,
    samples: u64,
    /// The saved points that this may be, by number, each with a tally for each fact. Which one it
    /// is may be clear only at the end, since a source need not declare all its points at once.
    trials: Vec<(usize, Vec<Tally>)>,
}

struct Tally {
    formula: Result<Formula, SyntaxError>,
    checked: u64,
    violations: u64,
    witness: Option<Witness>,
}

impl<'a> Checker<'a> {
    /// A checker that has seen no samples.
    pub fn new(baseline: &'a Baseline, options: &'a Options) -> Checker<'a> {
        let mut kin = FxHashMap::<_, Kin>::default();
        let points = baseline.report.points.iter().enumerate();
        for (number, point) in points.filter(|(_, point)| !baseline.is_pattern(point)) {
            let (stem, line) = stem(&point.name);
            kin.entry(stem).or_default().saved.push((line, number));
        }
        let signatures = Signatures::of(&baseline.report);
        let patterns =
            baseline.report.points.iter().positions(|own| baseline.is_pattern(own)).collect();
        Checker {
            baseline,
            options,
            kin,
            patterns,
            signatures,
            ids: FxHashMap::default(),
            seen: Vec::new(),
            place: None,
        }
    }

    /// The numbers of the saved points that the point `id` may be.
    fn candidates(&self, id: PointId) -> Vec<usize> {
        let name = &self.seen[id].point.name;
        let (stem, line) = stem(name);
        let Kin { saved, seen } = &self.kin[&stem];
        let lines = |points: &[(i64, usize)]| points.iter().map(|own| own.0).sorted().collect_vec();
        let is_unmoved = lines(saved) == lines(seen);
        let kin = saved.iter().filter(|own| !is_unmoved || own.0 == line).map(|own| own.1);
        let is_meant = |&at: &usize| fits(&self.baseline.report.points[at].name, "*", name);
        kin.chain(self.patterns.iter().copied().filter(is_meant)).collect()
    }

    /// Checks samples without taking them.
    pub(crate) fn watch(&mut self, id: PointId, batch: &Batch) {
        if self.seen[id].samples == 0 {
            let trial = |number: usize| {
                let formulas = formulas(&self.baseline.report.points[number], &self.seen[id].point);
                let tally = |formula| Tally { formula, checked: 0, violations: 0, witness: None };
                (number, formulas.into_iter().map(tally).collect())
            };
            self.seen[id].trials = self.candidates(id).into_iter().map(trial).collect();
        }
        let Seen { point, samples, trials } = &mut self.seen[id];
        let (scan, place) = (Scan::new(batch), self.place.take());
        for tally in trials.iter_mut().flat_map(|(_, tallies)| tallies) {
            let Ok(formula) = &tally.formula else { continue };
            let truths = scan.truth(formula);
            let count = |wanted| truths.iter().map(|&own| u32::from(own == wanted)).sum::<u32>();
            tally.checked += batch.rows as u64 - u64::from(count(Truth::Undefined));
            tally.violations += u64::from(count(Truth::False));
            if tally.witness.is_none()
                && tally.violations > 0
                && let Some(row) = truths.iter().position(|&own| own == Truth::False)
            {
                let value = |var: Var| {
                    let value = batch.columns[var.index()].get(row)?;
                    Some((point.scope.name(var).into(), value.to_string()))
                };
                tally.witness = Some(Witness {
                    sample: *samples + row as u64 + 1,
                    position: place
                        .as_ref()
                        .map(|(file, at)| Position::line(file.clone(), at[row])),
                    values: formula.occurrences().filter_map(value).collect(),
                });
            }
        }
        *samples += batch.rows as u64;
    }

    /// The baseline's report, with what the samples say of each fact.
    pub fn finish(self, reading: &Reading) -> Result<Report, Diagnostic> {
        let mut report = crate::samples::blank_report(self.options, reading);
        let misfit = |saved, id: usize| {
            let tallies = self.seen[id].tallies(saved).unwrap_or_default();
            tallies.iter().filter(|own| own.formula.is_err() || own.violations > 0).count()
        };
        let pairs = self.kin.values().flat_map(|kin| pair(&kin.saved, &kin.seen, misfit));
        let partners: FxHashMap<_, _> = pairs.collect();
        for (number, saved) in self.baseline.report.points.iter().enumerate() {
            let is_pattern = self.baseline.is_pattern(saved);
            let ids = partners.get(&number).map_or(0..0, |&id| id..id + 1);
            let ids = if is_pattern { 0..self.seen.len() } else { ids };
            let trials: Vec<_> =
                self.seen[ids].iter().filter_map(|own| Some((own, own.tallies(number)?))).collect();
            if trials.is_empty() {
                let unchecked = |fact| outcome(fact, None, &Scope::default());
                let invariants = saved.invariants.iter().map(unchecked).collect();
                report.points.push(report::Point { samples: 0, invariants, ..saved.clone() });
                continue;
            }
            // A fact under a pattern is meant for those points that have its variables.
            let has_home = |at: usize| trials.iter().any(|(_, own)| own[at].formula.is_ok());
            let has_home: Vec<_> = (0..saved.invariants.len()).map(has_home).collect();
            for at in has_home.iter().positions(|has_home| !has_home) {
                let errors = trials.iter().filter_map(|(_, own)| own[at].formula.as_ref().err());
                let furthest = errors.max_by_key(|error| error.column).map(ToString::to_string);
                self.baseline
                    .fault(number, at, furthest.unwrap_or_default())
                    .map_or(Ok(()), Err)?;
            }
            for (seen, tallies) in trials {
                let facts = saved.invariants.iter().zip(tallies);
                let facts = facts.filter(|(_, tally)| !is_pattern || tally.formula.is_ok());
                let point = self.checked_point(saved, seen, facts, &mut report);
                report
                    .points
                    .extend((!is_pattern || !point.invariants.is_empty()).then_some(point));
            }
        }
        let checked = Checked::of(&report);
        if checked.guarding == 0 {
            report.cut_short(match checked.facts {
                0 => "nothing was checked, since no sample meets a fact of the baseline",
                _ => "no fact that was checked can fail; --all lets the excused ones",
            });
        }
        report.checked = Some(checked);
        Ok(report)
    }

    fn checked_point<'f>(
        &self,
        saved: &report::Point,
        seen: &Seen,
        facts: impl Iterator<Item = (&'f Invariant, &'f Tally)>,
        report: &mut Report,
    ) -> report::Point {
        let Point { name, scope, .. } = &seen.point;
        let mut point =
            report::Point { name: name.clone(), samples: seen.samples, ..saved.clone() };
        point.invariants.clear();
        for (fact, tally) in facts {
            // A variable that was sometimes missing may be missing altogether.
            let was_total = fact.support.is_none_or(|support| support == saved.samples);
            if let Err(error) = &tally.formula
                && was_total
                && !may_lapse(saved, fact, scope)
                && fact.excuse.is_none()
            {
                report
                    .cut_short(format!("cannot check {} at {name}: {}", fact.text, error.message));
            }
            point.invariants.push(outcome(fact, Some(tally), scope));
        }
        if self.baseline.written.is_some() {
            point.variables = scope.vars().map(|v| Variable::new(scope.name(v), v.sort)).collect();
        }
        point
    }
}

impl Seen {
    fn tallies(&self, saved: usize) -> Option<&[Tally]> {
        self.trials.iter().find(|(number, _)| *number == saved).map(|(_, tallies)| &tallies[..])
    }
}

/// Whether `fact` may go unchecked for want of a variable in `scope`. In a traced program the
/// locals of a loop come and go with any edit, and sequences and types with what a run happens to hold.
fn may_lapse(saved: &report::Point, fact: &Invariant, scope: &Scope) -> bool {
    let then = saved.scope();
    let Ok(formula) = parse(&then, &fact.text) else { return false };
    let is_excused =
        |var: Var| var.sort.element().is_some() || scope.find(then.name(var)).is_some();
    Place::of(&saved.name).is_some()
        && (is_inside_function(&saved.name) || formula.occurrences().all(is_excused))
}

/// `fact`, with what its `tally` says, if there were samples.
fn outcome(fact: &Invariant, tally: Option<&Tally>, scope: &Scope) -> Invariant {
    let mut fact = fact.clone();
    if let Some(Tally { formula: Ok(formula), .. }) = tally
        && fact.smt.is_none()
    {
        let Invariant { smt, kind, .. } = Invariant::new(formula, scope, Status::Likely);
        (fact.smt, fact.kind) = (smt, kind);
    }
    Invariant {
        checked: Some(tally.map_or(0, |tally| tally.checked)),
        violations: Some(tally.map_or(0, |tally| tally.violations)),
        witness: tally.and_then(|tally| tally.witness.clone()),
        remark: tally.filter(|tally| tally.checked == 0).map(|tally| match &tally.formula {
            Ok(_) => "it has a value in no sample".into(),
            Err(error) => error.message.clone(),
        }),
        ..fact
    }
}

/// The facts of `saved`, over the columns of `point`.
///
/// Numbers keep the types that they were saved with, since `/` and `%` depend on them.
fn formulas(saved: &report::Point, point: &Point) -> Vec<Result<Formula, SyntaxError>> {
    let (old, now) = (saved.scope(), &point.scope);
    let then: FxHashMap<_, _> = old.vars().map(|var| (old.name(var), var.sort)).collect();
    // An address compares with a number, but means nothing as one. A result that has become
    // one, such as a `None`, is a fault to show.
    let is_retyped = |name: &str, sort: Sort| {
        name != "return"
            && then.get(name).is_some_and(|&old| (old == Sort::Pointer) != (sort == Sort::Pointer))
    };
    // What has become of the variables of a fact, which says more than where its text stops making sense.
    let lapse = |text: &str| {
        let message = parse(&old, text).ok()?.occurrences().find_map(|var| {
            match (old.name(var), now.find(old.name(var))) {
                (name, None) => Some(format!("no variable is called `{name}`")),
                (name, Some(own)) => {
                    (own.sort != var.sort).then(|| format!("`{name}` has another type now"))
                }
            }
        })?;
        Some(SyntaxError { message, column: 1, unknown: None })
    };
    let sort = |var: Var| match (then.get(now.name(var)), var.sort) {
        (Some(&old @ (Sort::Int | Sort::Real)), Sort::Int | Sort::Real) => old,
        (_, sort) => sort,
    };
    let scope: Scope = now.vars().map(|var| (now.name(var), sort(var))).collect();
    let formula = |fact: &Invariant| {
        let formula =
            parse(&scope, &fact.text).map_err(|error| lapse(&fact.text).unwrap_or(error))?;
        if formula.occurrences().any(|var| is_retyped(now.name(var), var.sort))
            && let Some(error) = lapse(&fact.text)
        {
            return Err(error);
        }
        // A fraction gives `x % 2 == 0` no value, and must not pass for that.
        let needs_integers = formula.subterms().filter_map(Term::as_app).any(|(op, _)| {
            use Op::*;
            matches!(op, Quot | Rem | Mod | EuclidDiv | Gcd | BitAnd | BitOr | BitXor | PowerOf)
        });
        let widened = formula.variables().into_iter().filter(|var| {
            needs_integers && (var.sort, now.var(var.index()).sort) == (Sort::Int, Sort::Real)
        });
        let is_whole = |var: Var| Term::app(Op::Floor, [var.into()]).with(Op::Eq, var);
        Ok(Term::all(widened.map(is_whole).chain([formula.clone()])))
    };
    saved.invariants.iter().map(formula).collect()
}

impl Sink for Checker<'_> {
    fn declare(&mut self, mut point: Point) -> PointId {
        let name = point.name.clone();
        self.signatures.restore(&mut point);
        if let Some(&id) = self.ids.get(&name) {
            for (number, tallies) in &mut self.seen[id].trials {
                let formulas = formulas(&self.baseline.report.points[*number], &point);
                tallies.iter_mut().zip(formulas).for_each(|(own, formula)| own.formula = formula);
            }
            self.seen[id].point = point;
            return id;
        }
        let (id, (stem, line)) = (self.seen.len(), stem(&point.name));
        self.kin.entry(stem).or_default().seen.push((line, id));
        self.ids.insert(name, id);
        self.seen.push(Seen { point, samples: 0, trials: Vec::new() });
        id
    }

    fn samples(&mut self, point: PointId, batch: Batch) -> Result<(), Stop> {
        self.watch(point, &batch);
        self.options.deadline.check()
    }

    fn locate(&mut self, file: &Arc<str>, lines: &[u64]) {
        self.place = Some((file.clone(), lines.to_vec()));
    }
}
