//! Elements that are looked up through other sequences: `A[i] == B[C[2*i + 1]]`.
//!
//! This is the paper's reachability analysis. Two elements of `A` are traced back through the
//! lists to the indexes that they can come from, and each pair of those fixes a line to test.

use invaria_logic::{Atoms, Element, Op, Sort, Term, Value};
use itertools::Itertools;

use super::{Search, for_all, foretold, index, items, size, spread};
use crate::evidence::ln;
use crate::series::Series;

/// The most lists in a chain.
const MAX_DEPTH: usize = 3;
/// The most places of one value that are followed up.
const MAX_PLACES: usize = 16;
/// The rows among which the one to trace back is chosen.
const ROWS: usize = 16;

/// The search for the chains that give one list.
struct Tracer<'s, 'a> {
    search: &'s mut Search<'a>,
    subject: usize,
    /// The length of the subject's rows, if it is a matrix.
    width: Option<i64>,
    /// The row of the view that is traced back.
    row: usize,
    /// Each list that the subject was found in, with the places of its elements there in `row`.
    known: Vec<(usize, Vec<usize>)>,
}

/// The innermost index: `start + shift`, and a step for each coordinate of the subject's index.
struct Line<'l> {
    start: i64,
    steps: &'l [i64],
    shift: Option<&'l Series>,
}

pub fn search(search: &mut Search) {
    for subject in 0..search.lists.len() {
        let (view, list) = (search.view, search.lists[subject]);
        let variety = |&row: &usize| items(list.value(row)).iter().take(64).unique().count();
        let row = (0..view.len().min(ROWS)).rev().max_by_key(variety).unwrap_or(0);
        let scope = &view.table.job.point.scope;
        let widths = scope.find(&format!("{}.width", scope.text(&list.term))).map(Term::from);
        let width = view.columns.iter().find(|own| Some(&own.term) == widths.as_ref());
        let width = width.and_then(|own| own.levels.iter().exactly_one().ok()?.as_int()?.to_i64());
        let mut tracer = Tracer { search, subject, width: None, row, known: Vec::new() };
        tracer.run();
        tracer.width = width.filter(|&width| width > 1);
        if tracer.width.is_some() {
            tracer.run();
        }
    }
}

impl<'a> Tracer<'_, 'a> {
    fn items(&self, list: usize, row: usize) -> &'a [Value] {
        items(self.search.lists[list].value(row))
    }

    /// Tries every chain that the probed elements can be traced through, shortest first.
    fn run(&mut self) {
        let probes = [0].into_iter().chain(self.width.map(|width| width as usize)).chain([1]);
        let values = probes.map(|i| Some(vec![self.items(self.subject, self.row).get(i)?.clone()]));
        let Some(values) = values.collect::<Option<Vec<_>>>() else { return };
        let mut frontier = vec![(Vec::new(), values)];
        for _ in 0..MAX_DEPTH {
            let lists = 0..self.search.lists.len();
            let longer =
                frontier.iter().cartesian_product(lists).filter_map(|((chain, sought), list)| {
                    let places = |values: &Vec<Value>| {
                        let places =
                            self.items(list, self.row).iter().positions(|own| values.contains(own));
                        let places = places.take(MAX_PLACES).map(|place| Value::from(place as i64));
                        Some(places.collect_vec()).filter(|places| !places.is_empty())
                    };
                    let places =
                        self.may_extend(chain, list).then(|| sought.iter().map(places).collect());
                    Some(([&chain[..], &[list]].concat(), places.flatten()?))
                });
            frontier = longer.collect();
            frontier.iter().for_each(|(chain, places)| self.try_lines(chain, places));
        }
    }

    fn may_extend(&self, chain: &[usize], list: usize) -> bool {
        let (own, subject) = (self.search.lists[list], self.search.lists[self.subject]);
        let fits = match chain {
            [] => self.search.view.table.related(subject, own),
            _ => own.sort == Sort::Sequence(Element::Int),
        };
        fits && list != self.subject && !chain.contains(&list)
    }

    /// Tests the lines through `places`, which are the innermost indexes that each probe allows.
    fn try_lines(&mut self, chain: &[usize], places: &[Vec<Value>]) {
        if chain.len() == 1 && self.search.are_tied(&[self.subject, chain[0]]) {
            return;
        }
        let length = self.search.view.derive(size(self.search.lists[chain[chain.len() - 1]]));
        let scalars = self.search.scalars.iter().copied().chain(&length);
        let shifts =
            scalars.filter(|own| own.sort == Sort::Int && own.small && own.levels.len() > 1);
        let shifts = [None].into_iter().chain(shifts.map(Some)).collect_vec();
        let words =
            places.iter().map(|own| own.iter().filter_map(|place| place.as_int()?.to_i64()));
        for places in words.multi_cartesian_product() {
            let steps = places[1..].iter().map(|place| place - places[0]).collect_vec();
            for &shift in shifts.iter().filter(|_| steps.iter().any(|&step| step != 0)) {
                let start = places[0] - shift.map_or(0, |own| own.floats[self.row] as i64);
                if self.try_line(chain, &Line { start, steps: &steps, shift }) {
                    return;
                }
            }
        }
    }

    /// Where in the outermost list `chain` finds element `i` of `row`, if it is there.
    fn place(&self, chain: &[usize], line: &Line, row: usize, i: usize) -> Option<usize> {
        let at = i as i64;
        let coordinates = self.width.map_or([at, 0], |width| [at / width, at % width]);
        let along: i64 = line.steps.iter().zip(coordinates).map(|(step, at)| step * at).sum();
        let shift = line.shift.map_or(0, |own| own.floats[row] as i64);
        let look_up = |place: i64, &list: &usize| {
            self.items(list, row).get(usize::try_from(place).ok()?)?.as_int()?.to_i64()
        };
        let place = chain[1..].iter().rev().try_fold(line.start + shift + along, look_up)?;
        let place = usize::try_from(place).ok()?;
        (*self.items(chain[0], row).get(place)? == self.items(self.subject, row)[i])
            .then_some(place)
    }

    fn try_line(&mut self, chain: &[usize], line: &Line) -> bool {
        let places = |row| (0..self.items(self.subject, row).len()).map(move |i| (row, i));
        let everywhere = || (0..self.search.view.len()).flat_map(places);
        let place = |(row, i)| self.place(chain, line, row, i);
        let Some(probed) = places(self.row).map(place).collect::<Option<Vec<_>>>() else {
            return false;
        };
        // A detour to the same places says nothing new about the subject.
        let key = (chain[0], probed);
        if self.known.contains(&key) || !everywhere().all(|at| place(at).is_some()) {
            return false;
        }
        let [subject, outer, inner] =
            [self.subject, chain[0], chain[chain.len() - 1]].map(|list| self.search.lists[list]);
        let occasions = everywhere().map(|(row, i)| (i, &self.items(self.subject, row)[i]));
        let hits = foretold(occasions, spread(&[subject, outer]));
        // The lines that stay inside the innermost list.
        let (room, span) = (items(inner.value(self.row)).len(), key.1.len() - 1);
        let lines: usize =
            (1..).map(|step| room.saturating_sub(step * span)).take_while(|&n| n > 0).sum();
        let choices = ln(2 * lines) * line.steps.len() as f64
            + ln(self.search.lists.len() - 2) * chain.len() as f64
            + line.shift.map_or(0.0, |_| ln(self.search.scalars.len() + 1));
        let is_forced = hits.len() <= line.steps.len() + 1;
        let evidence = if is_forced { 0.0 } else { hits.iter().sum::<f64>() - choices };

        let select = |place, &list: &usize| self.search.lists[list].term.with(Op::Select, place);
        let looked_up = chain.iter().rev().fold(self.term(line), select);
        let body = subject.term.with(Op::Select, index()).with(Op::Eq, looked_up);
        let is_taken = self.search.offer(evidence, for_all(0.into(), size(subject), body));
        if is_taken {
            self.known.push(key);
            if let &[outer] = chain {
                self.search.tie(&[self.subject, outer]);
            }
        }
        is_taken
    }

    fn term(&self, line: &Line) -> Term {
        let coordinates = match self.width {
            Some(width) => vec![index().with(Op::Quot, width), index().with(Op::Rem, width)],
            None => vec![index()],
        };
        let along = coordinates.into_iter().zip(line.steps).map(|(at, &step)| at * step);
        let shift = line.shift.map(|own| own.term.clone());
        let mut atoms = Atoms::default();
        let sum = atoms.poly(&Term::app(Op::Add, along.chain(shift).chain([line.start.into()])));
        atoms.term(&sum)
    }
}
