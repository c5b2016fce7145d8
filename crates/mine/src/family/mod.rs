//! The kinds of fact. Each is a module with a function `propose`, and a line in the list below.

mod array;
mod bounds;
mod congruence;
mod disequality;
mod equality;
mod flags;
mod function;
mod identity;
mod limit;
mod min_max;
mod near;
mod one_of;
mod pointer;
mod power;
mod sequence;
mod string;

use std::str::FromStr;

use itertools::Itertools;

use crate::evidence::Proposals;
use crate::view::View;

macro_rules! families {
    ($($(#[$doc:meta])* $variant:ident $name:literal [$($propose:path),*],)*) => {
        /// A kind of fact that can be switched on and off.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Family {
            $($(#[$doc])* $variant,)*
        }

        impl Family {
            /// Every family, in the order in which their facts are preferred.
            pub const ALL: &[Family] = &[$(Family::$variant),*];

            /// The name on the command line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Family::$variant => $name,)*
                }
            }

            fn propose(self, view: &View, found: &mut Proposals) {
                match self {
                    $(Family::$variant => { $($propose(view, found);)* })*
                }
            }
        }
    };
}

families! {
    /// Constants, equal variables and polynomial equalities.
    Equality "equalities" [identity::propose, equality::propose, flags::propose],
    /// `z == f(x, y)` for `min`, `max`, `abs`, `/`, `%`, `gcd` and the bit operations.
    Function "functions" [function::propose],
    /// Laws of reals that hold up to rounding.
    Near "approximations" [near::propose],
    /// `x == 2^n` and `x == y * 2^n`, for some `n`.
    Power "powers" [power::propose],
    /// Small sets of values.
    OneOf "sets" [one_of::propose],
    /// Intervals, octagons and wider templates.
    Inequality "inequalities" [limit::propose, bounds::propose],
    /// `z <= max(x, y)` and `z >= min(x, y)`.
    MinMax "min-max" [min_max::propose],
    /// `x % 8 == 0` and `(x - y) % 2 == 0`.
    Congruence "congruences" [congruence::propose],
    /// `x != y`.
    Disequality "disequalities" [disequality::propose],
    /// `A[i] == 2*B[i + 1] + i` and `A[i] == B[C[2*i + 1]]`, for every `i`.
    Array "arrays" [array::propose],
    /// `p != null`.
    Pointer "pointers" [pointer::propose],
    /// Strings that start with, end with, contain or precede others.
    String "strings" [string::propose],
    /// Elements, order, membership, sums, and how one sequence is made from another.
    Sequence "sequences" [sequence::propose],
    /// The facts of the other families under a condition.
    Conditional "conditionals" [],
}

impl FromStr for Family {
    type Err = String;

    fn from_str(name: &str) -> Result<Family, String> {
        Family::ALL.iter().copied().find(|family| family.name() == name).ok_or_else(|| {
            format!("the families are {}", Family::ALL.iter().map(|own| own.name()).join(", "))
        })
    }
}

/// A set of families.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Families(u64);

impl Families {
    /// Every family.
    pub fn all() -> Families {
        Families::only(Family::ALL.iter().copied())
    }

    /// Just these.
    pub fn only(families: impl IntoIterator<Item = Family>) -> Families {
        Families(families.into_iter().fold(0, |bits, family| bits | 1 << family as u8))
    }

    /// Those of `families` that are in this.
    pub fn among(self, families: impl IntoIterator<Item = Family>) -> Families {
        Families(self.0 & Families::only(families).0)
    }

    /// This without those.
    pub fn without(self, families: impl IntoIterator<Item = Family>) -> Families {
        Families(self.0 & !Families::only(families).0)
    }

    /// Whether `family` is in this.
    pub fn contains(self, family: Family) -> bool {
        self.0 & 1 << family as u8 != 0
    }

    /// Adds what each of these finds in `view`.
    pub(crate) fn propose(self, view: &View, found: &mut Proposals) {
        let chosen = Family::ALL.iter().filter(|&&family| self.contains(family));
        chosen
            .take_while(|_| view.table.job.deadline.check().is_ok())
            .for_each(|family| family.propose(view, found));
    }
}
