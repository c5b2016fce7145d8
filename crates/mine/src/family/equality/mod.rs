//! Polynomial equalities, degree by degree.
//!
//! A variable that a law defines is left out from then on, which keeps the laws readable and lets
//! the degree rise. Where all the monomials of a degree are too many, for the time allowed or for
//! the number of rows, only laws with one or two of them are sought.

mod basis;
mod law;
mod span;

use std::cmp::Reverse;

use invaria_logic::{Atoms, Constraint, Formula, Sign, Sort, Term};
use invaria_math::{Monomial, Poly, modular};
use itertools::Itertools;

use self::law::Law;
use self::span::{Relation, Span};
use crate::evidence::{self, Proposals};
use crate::series::Series;
use crate::view::View;

/// The highest degree, unless the settings ask for another.
const MAX_DEGREE: usize = 7;
/// The most monomials that are searched in full, for a degree above 2.
const MAX_MONOMIALS: usize = 220;
/// The same for degree 2.
const MAX_QUADRATICS: usize = 500;
/// The same for a degree that the settings ask for.
const MAX_ASKED: usize = 2000;
/// The most monomials that are searched sparsely.
const MAX_SPARSE: usize = 50_000;
/// The most sets of related variables that are searched by themselves.
const MAX_CLASSES: usize = 32;

pub fn propose(view: &View, found: &mut Proposals) {
    let is_address = |own: &Series| own.sort == Sort::Pointer && view.is_guessing();
    let columns = view.varying().filter(|(own, _)| own.is_finite() || is_address(own));
    if !columns.clone().any(|(_, new)| new) || columns.clone().count() < 2 {
        return;
    }
    let space = Space::new(view, columns.map(|(own, _)| own).take(MAX_ASKED).collect());
    let mut search = Search {
        space: &space,
        free: (0..space.columns.len() as u32).collect(),
        laws: Vec::new(),
        // Guesses may be thin, but one that was merely fitted is no use to anyone.
        least: found.least.max(-2.0),
        firm: evidence::required(view.table.job.settings),
    };
    search.linear();
    found.notes.extend(search.nonlinear());
    for law in basis::generators(search.laws) {
        space.propose(&law, found);
    }
}

/// The columns that the variables of polynomials stand for.
struct Space<'a> {
    view: &'a View<'a>,
    columns: Vec<&'a Series>,
    residues: Vec<Vec<u32>>,
    atoms: Atoms,
}

impl<'a> Space<'a> {
    fn new(view: &'a View<'a>, columns: Vec<&'a Series>) -> Space<'a> {
        let residues = |own: &&Series| {
            let levels = own.levels.iter().map(|level| level.to_rat().unwrap_or_default());
            let levels: Vec<_> = levels.map(|level| modular::residue(&level)).collect();
            own.codes.iter().map(|&code| levels[code as usize]).collect()
        };
        let atoms = columns.iter().map(|own| own.term.clone()).collect();
        Space { view, residues: columns.iter().map(residues).collect(), atoms, columns }
    }

    fn equation(&self, poly: &Poly) -> Formula {
        self.atoms.formula(&Constraint { poly: poly.clone(), sign: Sign::Zero })
    }

    fn vanishes(&self, poly: &Poly) -> bool {
        let at = |row| poly.evaluate(|x| self.columns[x as usize].exact(row));
        at(0).is_zero()
            && at(self.view.len() - 1).is_zero()
            && self.view.holds(&self.equation(poly))
    }

    fn propose(&self, law: &Law, found: &mut Proposals) {
        let factors =
            if self.view.is_guessing() { Vec::new() } else { basis::factors(&law.poly, self) };
        if factors.len() < 2 {
            return found.add(law.evidence, || self.equation(&law.poly));
        }
        let cases: Vec<_> = factors.iter().dedup().map(|factor| self.equation(factor)).collect();
        // If the cases were independent, this many rows would fall under none of them.
        let rows = self.view.len() as f64;
        let strays =
            cases.iter().fold(rows, |strays, case| strays * self.view.breaking(case) as f64 / rows);
        // A choice is worth reading if it is between two laws, or among a few for one variable.
        let shared =
            law.poly.variables().any(|x| factors.iter().all(|own| own.variables().contains(&x)));
        let is_readable = match self.view.is_plain() {
            true => factors.len() == 2 || shared && factors.len() <= 4,
            false => factors.len() == 2 && shared && law.poly.degree() == 2,
        };
        let choice = Term::any(cases);
        let is_short = |own: &Poly| own.degree() == 1 || own.terms().len() <= 3;
        if is_readable && factors.iter().all(is_short) && self.view.holds(&choice) {
            found.add(law.evidence.min(strays - evidence::ln(self.columns.len())), || choice);
        }
    }
}

struct Search<'a> {
    space: &'a Space<'a>,
    /// The variables that no law defines.
    free: Vec<u32>,
    laws: Vec<Law>,
    /// The evidence that a law needs to be kept, and to define a variable.
    least: f64,
    firm: f64,
}

impl Search<'_> {
    fn linear(&mut self) {
        let mut span = Span::new(&self.space.residues);
        let variables: Vec<_> = self.free.iter().map(|&x| Monomial::variable(x)).collect();
        // With few rows, chance relations among many variables hide the real ones among few.
        if self.space.view.len() < 2 * variables.len() + 4 && self.space.view.len() >= 3 {
            let mut relations = span.sparse_relations(&variables);
            for (at, own) in variables.iter().enumerate().take(32) {
                span.offer(own.clone());
                let triples = span.sparse_relations(&variables[at + 1..]).into_iter();
                relations.extend(triples.filter(|relation| relation.iter().any(|t| t.0 == *own)));
                span.truncate(1);
            }
            self.accept(relations.into_iter().unique().collect());
        }
        // Variables that belong together come first, or an unrelated copy could stand in for one.
        let Space { view, columns, .. } = self.space;
        let related = |a: u32, b: u32| view.table.related(columns[a as usize], columns[b as usize]);
        let classes = self
            .free
            .iter()
            .map(|&a| self.free.iter().copied().filter(|&b| related(a, b)).collect_vec());
        let classes = classes.filter(|class| (2..self.free.len()).contains(&class.len())).unique();
        for class in classes.take(MAX_CLASSES).collect_vec() {
            let free = class.into_iter().filter(|x| self.free.contains(x));
            let relations = span.try_out(free.map(Monomial::variable));
            self.accept_sparsest(relations);
        }
        let relations = span.try_out(self.free.iter().map(|&x| Monomial::variable(x)));
        self.accept_sparsest(relations);
    }

    /// Searches the higher degrees, and says how far if that is not far.
    fn nonlinear(&mut self) -> Option<String> {
        let Space { view, columns, .. } = self.space;
        let asked = view.table.job.settings.degree;
        let highest = asked.unwrap_or(MAX_DEGREE).min(if view.conditional { 2 } else { 32 });
        self.free.retain(|&x| columns[x as usize].sort != Sort::Pointer);
        'restart: while self.free.len() >= 2 && highest >= 2 {
            let factors = self.factors();
            let mut span = Span::new(&self.space.residues);
            for &x in &self.free {
                span.offer(Monomial::variable(x));
            }
            let linear = span.basis().len();
            for degree in 2..=highest {
                if span.spare_rows() == 0 || view.table.job.deadline.check().is_err() {
                    break;
                }
                let border = span.border(degree, &factors);
                let limit = match (asked, degree) {
                    _ if view.conditional => 30,
                    (Some(_), _) => MAX_ASKED,
                    (None, 2) => MAX_QUADRATICS,
                    (None, _) => MAX_MONOMIALS,
                };
                let fits = span.basis().len() + border.len() <= limit;
                let in_full = fits && border.len() + 4 <= span.spare_rows();
                let relations = if in_full {
                    border.into_iter().filter_map(|own| span.offer(own)).collect()
                } else {
                    span.sparse_relations(&border[..border.len().min(MAX_SPARSE)])
                };
                if self.accept_sparsest(relations) {
                    continue 'restart;
                }
                if !in_full {
                    span.truncate(linear);
                    if self.powers(&mut span, highest) {
                        continue 'restart;
                    }
                    return (!fits && (degree == 2 || asked.is_some())).then(|| {
                        format!(
                            "equalities were searched in full up to degree {}, and at degree \
                             {degree} with at most two such terms",
                            degree - 1
                        )
                    });
                }
            }
            break;
        }
        None
    }

    /// The free variables that may be multiplied. A flag is only added, since what it switches is
    /// better said with a condition.
    fn factors(&self) -> Vec<u32> {
        let least = if self.space.view.is_guessing() { 2 } else { 3 };
        let is_quantity = |&x: &u32| self.space.columns[x as usize].levels.len() >= least;
        self.free.iter().copied().filter(is_quantity).collect()
    }

    /// Seeks laws that are linear in all variables but one, and says whether one defined a variable.
    fn powers(&mut self, span: &mut Span, highest: usize) -> bool {
        let mut relations = Vec::new();
        for x in self.factors() {
            let levels = self.space.columns[x as usize].levels.len();
            let highest = highest.min(levels - 1).min(span.spare_rows());
            let powers = (2..=highest).map(|n| std::iter::repeat_n(x, n).collect());
            relations.extend(span.try_out(powers).into_iter().next());
        }
        self.accept(relations)
    }

    fn accept_sparsest(&mut self, mut relations: Vec<Relation>) -> bool {
        // One with as many terms as there are rows was fitted to them.
        relations.retain(|own| own.len() <= self.space.view.len().min(200));
        relations.sort_by_key(Vec::len);
        relations.truncate(32 + self.free.len());
        span::sparsify(&mut relations);
        self.accept(relations)
    }

    /// Keeps the relations that are laws, and says whether one defined a variable.
    fn accept(&mut self, relations: Vec<Relation>) -> bool {
        let laws = relations.iter().filter_map(|own| Law::of(own, self.space, self.least));
        let laws: Vec<_> = laws.sorted_by_cached_key(Law::complexity).collect();
        let before = self.free.len();
        for law in laws {
            let is_free = |x: u32| self.free.contains(&x);
            if law.evidence >= self.firm && law.poly.variables().all(is_free) {
                let defined = law.poly.lone_variables().max_by_key(|&(x, c)| (Reverse(c.abs()), x));
                self.free.retain(|&x| Some(x) != defined.map(|(x, _)| x));
            }
            self.laws.push(law);
        }
        self.free.len() < before
    }
}
