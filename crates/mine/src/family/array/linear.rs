//! Linear laws across elements: `A[i] == 2*B[i + 1] + i + k`.
//!
//! The step from one index to the next is free of constants and scalars. So the coefficients of the
//! elements are fitted to the steps, and what is left over in each row is fitted to the scalars.

use std::ops::Range;

use invaria_logic::{Atoms, Element, Formula, Op, Sort, Term, Value};
use invaria_math::{Int, Poly, Rat};
use invaria_trace::PointKind;
use itertools::Itertools;

use super::fit::{Number, fit};
use super::{MAX_ODDS, Search, for_all, foretold, index, items, size, spread};
use crate::evidence::ln;
use crate::series::Series;

/// The rows, and the steps in each, to which coefficients are fitted.
const ROWS: usize = 24;
const STEPS: usize = 12;
/// The most scalars that are tried as the end of a filled part.
const MAX_ENDS: usize = 3;

/// `list[stride*i + offset]`. With a negative stride, it counts from the end.
#[derive(Clone, Copy, PartialEq)]
struct Access {
    list: usize,
    stride: i64,
    offset: i64,
}

impl Access {
    fn new(list: usize, stride: i64, offset: i64) -> Access {
        Access { list, stride, offset }
    }

    fn term(self, list: &Series) -> Term {
        let place = match self.stride {
            ..0 => size(list) - 1 - index(),
            stride => plus(Term::from(stride) * index(), self.offset),
        };
        list.term.with(Op::Select, place)
    }

    /// The first `i` past the end of a list of `length` elements.
    fn end(self, length: usize) -> i64 {
        (length as i64 - self.offset + self.stride.abs() - 1) / self.stride.abs()
    }

    fn end_term(self, list: &Series) -> Term {
        let room = plus(size(list), self.stride.abs() - 1 - self.offset);
        if self.stride > 1 { room.with(Op::Quot, self.stride) } else { room }
    }
}

/// The evidence of those `hits` that so many `coefficients` could not be bent to make.
fn beyond(coefficients: usize, hits: Vec<f64>) -> f64 {
    hits.into_iter().sorted_by(|a, b| b.total_cmp(a)).skip(coefficients).sum()
}

fn plus(term: Term, amount: i64) -> Term {
    if amount < 0 { term - -amount } else { term + amount }
}

/// The elements in a law, of which the last is given by the others, and where it holds.
struct Shape<'s, 'a> {
    search: &'s Search<'a>,
    accesses: Vec<Access>,
    /// The scalar that the index stays below, if the law is about a filled part only.
    end: Option<&'a Series>,
}

struct Law {
    /// None if all the elements are the same, which is for another family to say.
    formula: Option<Formula>,
    evidence: f64,
    /// Among the ways to state a law, the least is the plainest.
    ugliness: (bool, usize),
}

pub fn search(search: &mut Search) {
    let is_numeric = |&list: &usize| {
        matches!(search.lists[list].sort, Sort::Sequence(Element::Int | Element::Real))
    };
    let lists = (0..search.lists.len()).filter(is_numeric).collect_vec();
    let is_table = search.view.table.job.point.kind == PointKind::Plain;
    let ends = search.scalars.iter().filter(|own| is_table && own.is_whole()).take(MAX_ENDS);
    for end in [None].into_iter().chain(ends.map(|&own| Some(own))).collect_vec() {
        for count in 0..=3 {
            let mut laws = Vec::new();
            for &subject in &lists {
                let choices = choices(search, &lists, subject, count, is_table && end.is_none());
                let tried = choices.len() * lists.len();
                for mut accesses in choices {
                    accesses.push(Access::new(subject, 1, 0));
                    let mut tied = accesses.iter().map(|own| own.list).unique().collect_vec();
                    tied.extend((tied.len() == 1).then_some(Search::GROUND));
                    if !search.are_tied(&tied) {
                        let law = Shape { search, accesses, end }.law(tried);
                        laws.extend(law.map(|law| (law, tied)));
                    }
                }
            }
            for (law, tied) in laws.into_iter().sorted_by_key(|(law, _)| law.ugliness) {
                if !search.are_tied(&tied)
                    && law.formula.is_none_or(|own| search.offer(law.evidence, own))
                {
                    search.tie(&tied);
                }
            }
        }
    }
}

/// The sets of `count` elements by which to give `subject[i]`. The more there are, the nearer to `i`.
fn choices(
    search: &Search,
    lists: &[usize],
    subject: usize,
    count: usize,
    wide: bool,
) -> Vec<Vec<Access>> {
    let places = match (count, wide && lists.len() <= 6) {
        (1, true) => (1..=4).cartesian_product(-4..=8).chain([(-1, 0)]).collect(),
        (2, true) => vec![(1, 0), (1, -1), (1, 1), (2, 0), (2, 1)],
        (1, false) => vec![(1, 0), (1, -1), (1, 1)],
        (3, false) => vec![],
        _ => vec![(1, 0)],
    };
    let is_related =
        |list: usize| search.view.table.related(search.lists[list], search.lists[subject]);
    let others = lists.iter().filter(|&&list| list != subject && is_related(list));
    let others = others.cartesian_product(&places).map(|(&list, &(p, q))| Access::new(list, p, q));
    let earlier = [-1, -2].map(|offset| Access::new(subject, 1, offset));
    others.chain(earlier).combinations(count).collect()
}

impl<'a> Shape<'_, 'a> {
    fn list(&self, access: Access) -> &'a Series {
        self.search.lists[access.list]
    }

    /// The first index at which no access is before the start.
    fn start(&self) -> i64 {
        let start = |own: &Access| (own.stride.abs() - 1 - own.offset.min(0)) / own.stride.abs();
        self.accesses.iter().map(start).max().unwrap_or(0)
    }

    /// The indexes at which every access has an element in `row`.
    fn range(&self, row: usize) -> Range<i64> {
        let ends = self.accesses.iter().map(|&own| own.end(items(self.list(own).value(row)).len()));
        let filled = self.end.map(|end| end.floats[row] as i64);
        self.start()..ends.chain(filled).min().unwrap_or(0)
    }

    fn element(&self, access: Access, row: usize, i: i64) -> &'a Value {
        let items = items(self.list(access).value(row));
        let origin = if access.stride < 0 { items.len() as i64 - 1 } else { access.offset };
        &items[(origin + access.stride * i) as usize]
    }

    /// The coefficients of `i`, and then of each access but the last.
    fn slopes<N: Number>(&self) -> Option<Vec<N>> {
        let one = N::of(&1.into());
        let rows = (0..self.search.view.len()).take(16 * ROWS).map(|row| (row, self.range(row)));
        let rows = rows.filter(|(_, range)| range.end > range.start + 1).take(ROWS);
        let places = rows.flat_map(|(row, range)| range.skip(1).take(STEPS).map(move |i| (row, i)));
        let steps = places.map(|(row, i)| {
            let at = |own, i| N::of(self.element(own, row, i));
            let steps = self.accesses.iter().map(|&own| at(own, i).less(&one, &at(own, i - 1)));
            [one.clone()].into_iter().chain(steps).collect()
        });
        fit(steps, self.accesses.len()).filter(|slopes| !slopes[1..].iter().any(N::is_nothing))
    }

    /// The law of this shape, if there is one. It is one of so many that were `tried`.
    fn law(&self, tried: usize) -> Option<Law> {
        self.slopes::<f64>()?;
        let slopes = self.slopes::<Rat>()?;
        let (&subject, others) = self.accesses.split_last()?;
        if others.is_empty() && slopes[0].is_zero() {
            return Some(Law { formula: None, evidence: 0.0, ugliness: (false, 0) });
        }
        let (rest, rest_evidence) = self.rest(&slopes)?;
        let terms = others.iter().map(|&own| own.term(self.list(own))).chain([index()]);
        let parts = terms.zip(slopes[1..].iter().chain(&slopes[..1]).cloned()).chain(rest);
        let parts = parts.filter(|(_, factor)| !factor.is_zero()).collect_vec();
        let scale = parts.iter().fold(Int::ONE, |scale, (_, own)| scale.lcm(own.denominator()));
        let mut atoms = Atoms::default();
        let sum: Poly = parts.iter().map(|(term, factor)| atoms.poly(term).scaled(factor)).sum();
        let right = atoms.term(&sum.scaled(&scale.clone().into()));
        let left = Term::int(scale.clone()) * subject.term(self.list(subject));

        let rows = 0..self.search.view.len();
        let places = rows.flat_map(|row| self.range(row).map(move |i| (row, i)));
        let occasions = places.map(|(row, i)| {
            let given = others.iter().map(|&own| self.element(own, row, i)).collect_vec();
            ((given, (!slopes[0].is_zero()).then_some(i)), self.element(subject, row, i))
        });
        let hits = foretold(occasions, spread(&[self.list(subject)]));
        Some(Law {
            formula: Some(for_all(self.start().into(), self.end_term(), left.with(Op::Eq, right))),
            evidence: (beyond(parts.len(), hits) - ln(tried)).min(rest_evidence),
            ugliness: (!scale.is_one(), parts.iter().filter(|(_, own)| own.is_negative()).count()),
        })
    }

    /// What `slopes` leave over in each row, as multiples of 1 and of scalars, and its evidence.
    fn rest(&self, slopes: &[Rat]) -> Option<(Vec<(Term, Rat)>, f64)> {
        let (&subject, others) = self.accesses.split_last()?;
        let (view, start) = (self.search.view, self.start());
        let rows = (0..view.len()).filter(|&row| !self.range(row).is_empty()).take(ROWS);
        let left_over = |row| {
            let at = |own| Rat::of(self.element(own, row, start));
            let given = others.iter().zip(&slopes[1..]).map(|(&own, slope)| at(own) * slope);
            (row, given.fold(at(subject) - &slopes[0] * Rat::from(start), |rest, own| rest - own))
        };
        let rests = rows.map(left_over).collect_vec();
        if let Ok(constant) = rests.iter().map(|(_, rest)| rest).all_equal_value() {
            return Some((vec![(1.into(), constant.clone())], f64::INFINITY));
        }
        let values = rests.iter().map(|(_, rest)| Value::from(rest.clone())).collect_vec();
        let occasions = rests.iter().map(|&(row, _)| self.list(subject).codes[row]);
        let hits = foretold(occasions.zip(&values), MAX_ODDS);
        let length = view.derive(size(self.list(subject)));
        let scalars = self.search.scalars.iter().copied().chain(&length).collect_vec();
        (1..=3).flat_map(|count| scalars.iter().combinations(count)).find_map(|some| {
            let row = |(row, rest): &(usize, Rat)| {
                some.iter().map(|own| own.exact(*row)).chain([Rat::ONE, rest.clone()]).collect_vec()
            };
            let factors = fit(rests.iter().map(row), some.len() + 1)?;
            let terms = some.iter().map(|own| own.term.clone()).chain([1.into()]);
            let evidence =
                beyond(some.len() + 1, hits.clone()) - ln(scalars.len().pow(some.len() as u32));
            Some((terms.zip(factors).collect(), evidence))
        })
    }

    /// The end of the range, without the limits that another always undercuts.
    fn end_term(&self) -> Term {
        let rows = || 0..self.search.view.len();
        let of_access = self.accesses.iter().rev().map(|&own| {
            let end = |row| own.end(items(self.list(own).value(row)).len());
            (own.end_term(self.list(own)), rows().map(end).collect_vec())
        });
        let filled = self
            .end
            .map(|end| (end.term.clone(), rows().map(|row| end.floats[row] as i64).collect()));
        let mut limits: Vec<(Term, Vec<i64>)> = Vec::new();
        for (term, ends) in filled.into_iter().chain(of_access) {
            let undercuts = |a: &[i64], b: &[i64]| a.iter().zip(b).all(|(a, b)| a <= b);
            if !limits.iter().any(|(_, other)| undercuts(other, &ends)) {
                limits.retain(|(_, other)| !undercuts(&ends, other));
                limits.push((term, ends));
            }
        }
        let terms = limits.into_iter().map(|(term, _)| term);
        terms.reduce(|a, b| a.with(Op::Min, b)).unwrap_or(0.into())
    }
}
