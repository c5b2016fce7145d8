//! Formulas as the prover sees them: conjunctions and disjunctions of polynomial constraints.

use std::rc::Rc;

use invaria_math::Poly;

use crate::{Constraint, Sign};

/// A formula without negation.
#[derive(Clone, Debug, PartialEq)]
pub enum Prop {
    Atom(Rc<Constraint>),
    All(Rc<[Prop]>),
    Any(Rc<[Prop]>),
}

impl Prop {
    /// The constraint in normal form. `integers` says whether all its variables are.
    pub fn atom(poly: Poly, sign: Sign, integers: bool) -> Prop {
        let constraint = Constraint { poly, sign }.normalized(integers);
        match constraint.poly.as_constant() {
            Some(value) => Prop::join(constraint.sign.admits(&value), []),
            None => Prop::Atom(Rc::new(constraint)),
        }
    }

    /// The conjunction if `all`, else the disjunction, flattened.
    pub fn join(all: bool, parts: impl IntoIterator<Item = Prop>) -> Prop {
        let mut flat = Vec::new();
        for part in parts {
            match (&part, all) {
                (Prop::All(inner), true) | (Prop::Any(inner), false) => {
                    flat.extend_from_slice(inner)
                }
                (Prop::All(inner) | Prop::Any(inner), _) if inner.is_empty() => return part,
                _ => flat.push(part),
            }
        }
        match (flat.len(), all) {
            (1, _) => flat.remove(0),
            (_, true) => Prop::All(flat.into()),
            (_, false) => Prop::Any(flat.into()),
        }
    }

    pub fn is_false(&self) -> bool {
        matches!(self, Prop::Any(cases) if cases.is_empty())
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Prop::All(parts) if parts.is_empty())
    }

    /// The truth of this, given that of each constraint.
    pub fn holds(&self, test: &impl Fn(&Constraint) -> bool) -> bool {
        match self {
            Prop::Atom(constraint) => test(constraint),
            Prop::All(parts) => parts.iter().all(|part| part.holds(test)),
            Prop::Any(cases) => cases.iter().any(|case| case.holds(test)),
        }
    }

    /// Whether some constraint in this passes `test`.
    pub fn mentions(&self, test: &impl Fn(&Constraint) -> bool) -> bool {
        match self {
            Prop::Atom(constraint) => test(constraint),
            Prop::All(parts) | Prop::Any(parts) => parts.iter().any(|part| part.mentions(test)),
        }
    }

    /// This with each constraint replaced, where `image` has a replacement.
    pub fn map(&self, image: &mut impl FnMut(&Constraint) -> Option<Prop>) -> Prop {
        match self {
            Prop::Atom(constraint) => image(constraint).unwrap_or_else(|| self.clone()),
            Prop::All(parts) => Prop::join(true, parts.iter().map(|part| part.map(image))),
            Prop::Any(cases) => Prop::join(false, cases.iter().map(|case| case.map(image))),
        }
    }
}
