//! The part of many hypotheses that bears on one goal.
//!
//! A path through real code tests masks, shifts and pointers that most goals have nothing to do
//! with, and each costs the prover case splits. Leaving them out can lose a proof, never forge one.

use fixedbitset::FixedBitSet;
use invaria_logic::{Formula, Op, Term};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Formulas, indexed by the variables and array elements that their literals mention.
pub struct Slicer {
    formulas: Vec<Part>,
    atoms: FxHashMap<Term, usize>,
    /// For each equation `x == term`, the number of `x` and those of the atoms of `term`.
    definitions: Vec<(usize, Vec<usize>)>,
}

enum Part {
    Literal(Formula, Vec<usize>),
    /// A conjunction or a disjunction.
    Join(Op, Vec<Part>),
}

/// Whether `formula` is so cheap that it is always assumed: a linear constraint on variables.
pub fn is_plain(formula: &Formula) -> bool {
    let is_linear = |term: &Term| match term.as_app() {
        Some((Op::Mul, factors)) => {
            factors.iter().filter(|own| own.as_number().is_none()).count() <= 1
        }
        Some((op, _)) => matches!(op, Op::Add | Op::Sub | Op::Neg),
        None => true,
    };
    let is_convex = formula.as_app().is_none_or(|(op, _)| op.is_comparison() && op != Op::Ne);
    is_convex && formula.subterms().skip(1).all(is_linear)
}

/// Calls `found` with each variable and element in `term`, but not with those that are only indexes.
fn atoms(term: &Term, found: &mut impl FnMut(&Term)) {
    match term {
        Term::Const(_) => {}
        Term::Var(_) => found(term),
        Term::App(Op::Select, parts) => {
            found(term);
            // Only a read of the bare array is known to be no other element.
            if parts[0].as_var().is_none() || term.has_bound_variable() {
                atoms(&parts[0], found);
            }
        }
        Term::App(_, parts) => parts.iter().for_each(|part| atoms(part, found)),
    }
}

fn is_bound(term: &Term) -> bool {
    term.as_var().is_some_and(|var| var.bound_depth().is_some())
}

impl Slicer {
    pub fn new<'a>(formulas: impl IntoIterator<Item = &'a Formula>) -> Slicer {
        let mut slicer =
            Slicer { formulas: Vec::new(), atoms: FxHashMap::default(), definitions: Vec::new() };
        slicer.formulas = formulas.into_iter().map(|formula| slicer.part(formula)).collect();
        slicer
    }

    fn part(&mut self, formula: &Formula) -> Part {
        if let Some((op @ (Op::And | Op::Or), parts)) = formula.as_app() {
            return Part::Join(op, parts.iter().map(|part| self.part(part)).collect());
        }
        let mut numbers = Vec::new();
        atoms(formula, &mut |atom| {
            let next = self.atoms.len();
            numbers
                .extend((!is_bound(atom)).then(|| *self.atoms.entry(atom.clone()).or_insert(next)));
        });
        if let Some((Op::Eq, [Term::Var(_), _])) = formula.as_app() {
            self.definitions.push((numbers[0], numbers[1..].to_vec()));
        }
        Part::Literal(formula.clone(), numbers)
    }

    /// The atoms of `goal`, and those that they are defined by.
    pub fn topic(&self, goal: &Formula) -> FixedBitSet {
        let mut topic = FixedBitSet::with_capacity(self.atoms.len());
        atoms(goal, &mut |atom| topic.extend(self.atoms.get(atom).copied()));
        // A path defines each name before it uses it.
        for (name, parts) in self.definitions.iter().rev() {
            if topic.contains(*name) {
                topic.extend(parts.iter().copied());
            }
        }
        topic
    }

    /// A consequence of each formula, which has only the literals that touch `topic`.
    pub fn slice(&self, topic: &FixedBitSet) -> impl Iterator<Item = Formula> {
        self.formulas.iter().map(|part| part.weakened(topic))
    }
}

impl Part {
    fn weakened(&self, topic: &FixedBitSet) -> Formula {
        match self {
            Part::Literal(formula, atoms) if atoms.iter().any(|&atom| topic.contains(atom)) => {
                formula.clone()
            }
            Part::Literal(..) => Term::TRUE,
            Part::Join(op, parts) => {
                Term::app(*op, parts.iter().map(|part| part.weakened(topic)).unique())
            }
        }
    }
}
