//! Between a fact that reads memory, which can be proved, and one that says `a[i]`, which can be read.

use invaria_logic::{Atoms, Formula, Op, Sort, Term, Var};
use invaria_math::{Int, Poly};
use invaria_program::{Task, View};
use itertools::Itertools;

use crate::states::States;

/// The rows that decide which of several pointers an address is counted from.
const ROWS: usize = 9;

/// The views of one predicate.
pub struct Views<'a> {
    pub task: &'a Task<'a>,
    pub views: &'a [View],
    pub states: &'a States,
}

impl Views<'_> {
    /// What `fact` says of the program's variables. This is its meaning: proofs rest on it.
    pub fn unfolded(&self, fact: &Formula) -> Formula {
        fact.rewrite(&mut |term| match term.as_app()? {
            (Op::Select, [Term::Var(array), index]) => {
                let view = self.views.iter().find(|view| view.var == *array)?;
                Some(view.at(&self.unfolded(index)))
            }
            (Op::Separated, [p, q, count]) => {
                let (one, other) = (self.at_address(p)?, self.at_address(q)?);
                let apart = Term::app(Op::Separated, [p.clone(), q.clone(), self.unfolded(count)]);
                let differ =
                    (one.object != other.object).then(|| one.object.with(Op::Ne, &other.object));
                Some(Term::any(differ.into_iter().chain([apart])))
            }
            _ => None,
        })
    }

    fn at_address(&self, address: &Term) -> Option<&View> {
        self.views.iter().find(|view| view.address == *address)
    }

    /// Whether `fact` is about the given `names` alone, and means the same wherever objects lie.
    pub fn is_stated_in(&self, fact: &Formula, names: &[Var]) -> bool {
        let is_meaningful = |term: &Term| match term.as_app() {
            Some((Op::Separated, [p, q, _])) => {
                [p, q].iter().all(|own| self.at_address(own).is_some())
            }
            Some((Op::Select, [_, index])) => is_relative(self.task, index),
            Some((Op::Forall, [_, low, high, _])) => {
                [low, high].iter().all(|own| is_relative(self.task, own))
            }
            _ => true,
        };
        fact.occurrences().all(|var| names.contains(&var)) && fact.subterms().all(is_meaningful)
    }

    /// A guess at how the source would say `fact`.
    pub fn folded(&self, fact: &Formula) -> Formula {
        fact.rewrite(&mut |term| {
            let (Op::Select, [Term::Var(array), address]) = term.as_app()? else { return None };
            let readings = self.views.iter().filter_map(|view| {
                let mut atoms = Atoms::from_iter([View::index().into(), Var::bound(0).into()]);
                let own = view.element.subterms().find_map(|part| match part.as_app()? {
                    (Op::Select, [Term::Var(own), at]) if own == array => Some(at),
                    _ => None,
                });
                let index = atoms.poly(address) - atoms.poly(own?) + Poly::variable(0);
                let index = atoms.term(&index);
                let is_free = index.subterms().all(|part| *part != View::index().into());
                (is_free && is_relative(self.task, &index)).then_some((view.var, index))
            });
            let (view, index) = readings.min_by_key(|(_, index)| self.usual_size(index))?;
            Some(Term::from(view).with(Op::Select, self.folded(&index)))
        })
    }

    /// How far `index` is from 0 in most rows, by its pointers.
    fn usual_size(&self, index: &Term) -> (Option<Int>, usize) {
        let pointers = index.substitute(|var| (var.sort != Sort::Pointer).then(|| Term::int(0)));

        let size = |row: &Vec<_>| Some(self.states.evaluate(&pointers, row)?.as_int()?.abs());
        let sizes = self.states.spread(ROWS).filter_map(size).sorted().collect_vec();
        (sizes.get(sizes.len() / 2).cloned(), index.occurrences().count())
    }
}

/// Whether the number `term` stays the same if objects move: its pointers are only subtracted.
pub fn is_relative(task: &Task, term: &Term) -> bool {
    let (mut atoms, mut sums) = (Atoms::default(), Vec::new());
    let poly = atoms.poly(term);
    for (monomial, coefficient) in poly.variable_terms() {
        let factors = || monomial.factors().iter().map(|&x| &atoms.terms()[x as usize]);
        let is_pointer = |var: Var| var.sort == Sort::Pointer;
        match factors().exactly_one() {
            Ok(&Term::Var(var)) if is_pointer(var) => {
                let region = task.program.variables.get(var.index()).and_then(|own| own.region);
                sums.push((region.ok_or(var), coefficient.clone()));
            }
            _ => {
                let mut operands =
                    factors().flat_map(|own| own.as_app().map_or(&[][..], |own| own.1));
                let is_plain =
                    |own: &Term| !own.occurrences().any(is_pointer) || is_relative(task, own);
                if factors().filter_map(Term::as_var).any(is_pointer) || !operands.all(is_plain) {
                    return false;
                }
            }
        }
    }
    let totals = sums.into_iter().into_grouping_map().sum();
    totals.values().all(|total| total.is_zero())
}
