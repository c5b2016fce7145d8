//! Inequalities: intervals, octagons, and on request wider templates.
//!
//! Any sample has extremes. A bound is believed if rows pile up on it. One over several variables
//! must also be broken by shuffling one of them, or it says nothing about how they are related.

use invaria_logic::{Atoms, Constraint, Formula, Op, Sign, Sort, Term, Value};
use invaria_math::{Int, Poly, Rat};
use itertools::Itertools;

use super::{congruence, one_of};
use crate::evidence::{COIN, Proposals, ln};
use crate::kernels::{add_multiple, count_above, range};
use crate::series::Series;
use crate::view::{View, distinct_in};

/// The most templates beyond the octagons that are tried in one view.
const MAX_TEMPLATES: usize = 200_000;

pub fn propose(view: &View, found: &mut Proposals) {
    let settings = view.table.job.settings;
    let products = products(view, if view.conditional { 1 } else { settings.inequality_degree });
    for own in view.singles(Series::is_ordered).into_iter().chain(&products) {
        interval(view, own, Op::Ge, found);
        interval(view, own, Op::Le, found);
    }
    if settings.inequality_terms < 2 {
        return;
    }
    let pairs = view.pairs(Series::is_finite);
    let mut sums = Vec::new();
    for &(a, b) in &pairs {
        for sign in [-1, 1] {
            Form { view, parts: &[(1, a), (sign, b)] }.propose(ln(pairs.len()), &mut sums, found);
        }
    }
    // In a program, two pointers may point into the same array.
    for (a, b) in view.pairs(|own| own.sort == Sort::Pointer && view.is_guessing()) {
        Form { view, parts: &[(1, a), (-1, b)] }.propose(ln(pairs.len()), &mut sums, found);
    }
    if !view.conditional {
        wider_templates(view, &products, found);
    }
}

/// The series of the monomials from degree 2 to `degree`.
fn products(view: &View, degree: usize) -> Vec<Series> {
    let terms = view.varying().filter(|(own, _)| own.is_finite()).map(|(own, _)| own.term.clone());
    let terms: Vec<_> = terms.collect();
    let atoms: Atoms = terms.iter().cloned().collect();
    let monomials =
        (2..=degree).flat_map(|d| (0..terms.len() as u32).combinations_with_replacement(d));
    let product = |factors: Vec<u32>| Poly::term(factors.into_iter().collect(), Rat::ONE);
    let series = monomials.take(500).filter_map(|own| view.derive(atoms.term(&product(own))));
    series.filter(|own| own.levels.len() > 1 && own.is_finite()).collect()
}

/// The templates that the settings ask for beyond the octagons.
fn wider_templates(view: &View, products: &[Series], found: &mut Proposals) {
    let settings = view.table.job.settings;
    let largest = i64::from(settings.inequality_coefficients.max(1));
    if settings.inequality_terms == 2 && largest == 1 && products.is_empty() {
        return;
    }
    let plain: Vec<_> = view.varying().map(|(own, _)| own).filter(|own| own.is_finite()).collect();
    let columns: Vec<_> = plain.iter().copied().chain(products).collect();
    let choices = (2..=settings.inequality_terms.min(columns.len())).flat_map(|size| {
        let multipliers = |at| (if at == 0 { 1 } else { -largest }..=largest).filter(|&k| k != 0);
        let coprime = |factors: &Vec<i64>| {
            factors.iter().fold(Int::ZERO, |gcd, &k| gcd.gcd(&k.into())).is_one()
        };
        let factors = (0..size).map(multipliers).multi_cartesian_product().filter(coprime);
        (0..columns.len()).combinations(size).cartesian_product(factors)
    });
    let is_octagon = |chosen: &[usize], factors: &[i64]| {
        chosen.len() == 2 && chosen[1] < plain.len() && factors.iter().all(|k| k.abs() == 1)
    };
    let mut templates: Vec<Vec<_>> = choices
        .take(MAX_TEMPLATES + 1)
        .filter(|(chosen, factors)| !is_octagon(chosen, factors))
        .map(|(chosen, factors)| {
            factors.into_iter().zip(chosen.iter().map(|&at| columns[at])).collect()
        })
        .collect();
    if templates.len() + plain.len().pow(2) > MAX_TEMPLATES {
        found.notes.push(format!("only the first {MAX_TEMPLATES} forms of inequality were tried"));
    }
    templates.retain(|parts| {
        parts.iter().tuple_combinations().all(|(a, b)| view.table.related(a.1, b.1))
    });
    let mut sums = Vec::new();
    for parts in templates.iter().take_while(|_| view.table.job.deadline.check().is_ok()) {
        Form { view, parts }.propose(ln(templates.len()), &mut sums, found);
    }
}

/// Proposes `own >= least` for `Op::Ge`, and `own <= greatest` for `Op::Le`.
fn interval(view: &View, own: &Series, op: Op, found: &mut Proposals) {
    /// How many of the outermost values show the shape of the edge.
    const DEPTH: usize = 8;
    let count = own.levels.len();
    let inwards = (0..count.min(DEPTH)).map(|at| if op == Op::Ge { at } else { count - 1 - at });
    let edge: Vec<(f64, f64)> = inwards
        .map(|at| (own.levels[at].to_f64().unwrap_or_default(), own.counts[at].into()))
        .collect();
    let extreme = &own.levels[if op == Op::Ge { 0 } else { count - 1 }];
    let (value, pile) = edge[0];
    if extreme.to_rat().is_none() {
        return;
    }

    // A cliff: the values next to the extreme all occur, and it is no rarer than they are.
    let step =
        if own.is_whole() { congruence::step(own).to_f64() } else { (edge[1].0 - value).abs() };
    let is_next = |(at, (other, _)): &(usize, &(f64, f64))| {
        ((other - value).abs() - *at as f64 * step).abs() <= step * 1e-6
    };
    let run = 1 + edge.iter().enumerate().skip(1).take_while(is_next).count();
    let usual = edge[1..].iter().map(|(_, count)| count).sum::<f64>() / (edge.len() - 1) as f64;
    let width = (own.floats.iter().map(|other| (other - value).abs())).fold(0.0, f64::max);
    let no_holes = if pile >= 3.0 && width < count as f64 * step { ln(count) / 2.0 } else { 0.0 };
    let cliff = ((pile * COIN + no_holes) * (pile / usual).min(1.0)).min(1.3 * (run - 1) as f64);
    // A spike: the extreme is far more common than its neighbours, as when values are clamped.
    let busiest = edge[1..].iter().map(|&(_, count)| count).fold(1.0, f64::max);
    let spike = ((2.0 * pile / (busiest + usual) - 1.0) * COIN).min(count as f64 - 1.0);
    let mut evidence = (cliff.max(spike) * credit(view, value)).max(one_of::evidence(own));

    // Counts and sizes start at 0 or 1, and -1 marks none. A bound there was not fitted.
    let natural = if op == Op::Ge { [0.0, 1.0, -1.0].contains(&value) } else { value == 0.0 };
    let variety = (count as f64 + ln(own.codes.len())) * COIN;
    if natural {
        let tight = if value == 0.0 { variety } else { 2.0 + pile * COIN + (run - 1) as f64 / 2.0 };
        evidence = evidence.max(variety.min(tight));
    }
    found.add(evidence, || own.term.with(op, extreme.clone()));

    // Values that stay common right up to 0, but never cross it.
    let size = |depth: usize| {
        let level = &own.levels[if op == Op::Ge { depth } else { count - 1 - depth }];
        level.to_f64().unwrap_or_default().abs()
    };
    let is_close = size(0) * 16.0 <= size(count / 2) && size(count / 10) * 3.0 <= size(count / 2);
    if value != 0.0
        && (op == Op::Ge) == (value > 0.0)
        && (is_close || found.wants(f64::NEG_INFINITY))
    {
        let variety = if is_close { variety } else { 0.0 };
        found.add(variety - 2.0, || own.term.with(op, Value::from(0)));
    }
}

/// The share of its evidence that a bound with this constant keeps. The largest value that the
/// tests of a function use is common, and no limit of the function.
fn credit(view: &View, constant: f64) -> f64 {
    if view.is_plain() || constant.abs() <= 2.0 { 1.0 } else { 0.4 }
}

/// A sum of multiples of finite series.
struct Form<'a> {
    view: &'a View<'a>,
    parts: &'a [(i64, &'a Series)],
}

impl Form<'_> {
    /// Proposes the bounds on both sides. `tried` is what the number of such forms takes away from
    /// the evidence, and `sums` is room to work in.
    fn propose(&self, tried: f64, sums: &mut Vec<f64>, found: &mut Proposals) {
        self.sums(0, sums);
        let (least, greatest) = range(sums);
        if least < greatest && (greatest - least).is_finite() {
            self.side(1.0, greatest, tried, sums, found);
            self.side(-1.0, least, tried, sums, found);
        }
    }

    /// The value in each row, with the last series moved up by `shift` rows.
    fn sums(&self, shift: usize, sums: &mut Vec<f64>) {
        let [others @ .., (factor, last)] = self.parts else { return };
        let (start, end) = last.floats.split_at(shift);
        sums.clear();
        sums.resize(last.floats.len(), 0.0);
        add_multiple(sums, *factor as f64, end);
        add_multiple(&mut sums[end.len()..], *factor as f64, start);
        others.iter().for_each(|(factor, own)| add_multiple(sums, *factor as f64, &own.floats));
    }

    /// Proposes upper bounds on `sign` times this, whose greatest value is `sign * extreme`.
    fn side(&self, sign: f64, extreme: f64, tried: f64, sums: &[f64], found: &mut Proposals) {
        let guessing = found.wants(f64::NEG_INFINITY);
        let limit = sign * extreme;
        let end = |&(factor, own): &(i64, &Series)| {
            let factor = sign * factor as f64;
            let level = if factor > 0.0 { own.levels.last() } else { own.levels.first() };
            factor * level.and_then(Value::to_f64).unwrap_or_default()
        };
        let corner: f64 = self.parts.iter().map(end).sum();
        if limit >= corner && !guessing {
            return;
        }
        let error = self.rounding_error();
        let is_order = matches!(self.parts, [(1, _), (-1, _)]) && limit <= error;
        let pile = count_above(sums, sign, limit - 2.0 * error - f64::from(error == 0.0) / 2.0);
        if !is_order && !guessing && pile < 3 {
            return;
        }
        let edge = || sums.iter().positions(|&sum| sign * sum >= limit - 2.0 * error);
        let columns: Vec<_> = self.parts.iter().map(|&(_, own)| own).collect();
        let has_floats = columns.iter().any(|own| own.has_floats());
        let (bound, on_edge): (Rat, Vec<_>) = if error == 0.0 {
            (Rat::from(limit as i64), distinct_in(&columns, edge()).take(24).collect())
        } else {
            let near: Vec<_> =
                distinct_in(&columns, edge()).map(|row| (row, self.exact(sign, row))).collect();
            let Some(bound) = near.iter().map(|(_, value)| value).max().cloned() else { return };
            let rows = near.iter().filter(|(_, value)| *value == bound).map(|(row, _)| *row);
            let rows = rows.collect();
            (bound, rows)
        };
        let points = on_edge.len();
        let is_order = is_order && !bound.is_positive();
        let whole = columns.iter().all(|own| own.sort.is_integer());

        // Where the sums take every value, a round limit is seldom an accident of the sample.
        let is_dense = || self.view.is_plain() && error == 0.0 && sums.contains(&(extreme - sign));
        let unfitted = match [100.0, 50.0, 10.0].into_iter().find(|unit| limit % unit == 0.0) {
            _ if bound.abs() <= Rat::ONE => 2.0,
            Some(unit) if is_dense() => f64::ln(unit),
            _ => 0.0,
        };
        let piled =
            ((points - 1) as f64 * COIN + unfitted - tried / 2.0) * credit(self.view, limit);
        if !has_floats && found.wants(piled) {
            let related =
                if piled > 0.0 { self.broken_by_shuffling(sign, limit + error) } else { 0.0 };
            found.add(piled.min(related - tried), || self.at_most(sign, &bound, Sign::NonNegative));
        }
        if is_order {
            // One row with a difference of 1 is little reason to rule out a difference of 0.
            let strict = bound.is_negative() && (!whole || points >= 3 || bound < -Rat::ONE);
            let threshold = if strict && whole { -0.5 } else { 0.0 };
            let variety = distinct_in(&columns, 0..sums.len()).take(32).count() as f64;
            let evidence = self.broken_by_shuffling(sign, threshold).min(variety + tried) - tried;
            let sign_of_gap = if strict { Sign::Positive } else { Sign::NonNegative };
            found.add(evidence, || self.at_most(sign, &Rat::ZERO, sign_of_gap));
        }
    }

    /// A bound on how far the doubles of `sums` are from the exact values.
    fn rounding_error(&self) -> f64 {
        if self.parts.iter().all(|(factor, own)| own.small && factor.abs() <= 32)
            && self.parts.len() <= 8
        {
            return 0.0;
        }
        let size = |level: Option<&Value>| level.and_then(Value::to_f64).unwrap_or_default().abs();
        let largest = |&(factor, own): &(i64, &Series)| {
            factor.abs() as f64 * size(own.levels.first()).max(size(own.levels.last()))
        };
        self.parts.iter().map(largest).sum::<f64>() * 1e-14
    }

    fn exact(&self, sign: f64, row: usize) -> Rat {
        self.parts
            .iter()
            .map(|&(factor, own)| Rat::from(factor * sign as i64) * own.exact(row))
            .sum()
    }

    /// The evidence in no row exceeding `limit`, judged by how many do when the last series is
    /// shuffled. The rows are in random order, so a rotation is a shuffle.
    fn broken_by_shuffling(&self, sign: f64, limit: f64) -> f64 {
        let rows = self.parts[0].1.floats.len();
        let shuffles = (256 / rows).clamp(1, 8).min(rows - 1);
        let mut sums = Vec::new();
        let mut count = |shift| {
            self.sums(shift, &mut sums);
            count_above(&sums, sign, limit)
        };
        let share = (1..=shuffles).map(&mut count).sum::<usize>() as f64 / (shuffles * rows) as f64;
        -(1.0 - share.min(0.75)).ln() * rows as f64
    }

    /// The formula that says that `bound - sign * self` has the sign `gap`.
    fn at_most(&self, sign: f64, bound: &Rat, gap: Sign) -> Formula {
        // `x <= y - 4.9` reads better than `10*x <= 10*y - 49`.
        if !bound.is_integer()
            && let Some((op, [left, right])) = self.at_most(sign, &Rat::ZERO, gap).as_app()
        {
            let offset = if matches!(op, Op::Le | Op::Lt) { bound.clone() } else { -bound };
            return left.with(op, right.clone() + offset);
        }
        let terms = self.parts.iter().map(|(_, own)| own.term.clone()).collect::<Vec<Term>>();
        let multiple = |(at, &(factor, _)): (u32, &(i64, &Series))| {
            Poly::variable(at).scaled(&(factor * sign as i64).into())
        };
        let poly =
            Poly::constant(bound.clone()) - (0..).zip(self.parts).map(multiple).sum::<Poly>();
        Atoms::from_iter(terms).formula(&Constraint { poly, sign: gap })
    }
}
