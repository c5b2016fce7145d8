//! Arrays behind pointers, as facts name them.

use invaria_logic::{Term, Var};

/// The elements from some pointer on. A fact says `a[i]`; its proof is about the memory that `a`
/// may point into.
#[derive(Clone, Debug)]
pub struct View {
    /// Stands for the array in a fact. No command mentions it.
    pub var: Var,
    /// The element at [`View::index`], in the program's variables.
    pub element: Term,
    /// The pointer.
    pub address: Term,
    /// What the address is counted from. Two views that differ in this do not overlap.
    pub object: Term,
}

impl View {
    /// The variable that stands for the index in [`View::element`].
    pub fn index() -> Var {
        Var::bound(u8::MAX)
    }

    /// The element at `index`.
    pub fn at(&self, index: &Term) -> Term {
        self.element.substitute(|var| (var == View::index()).then(|| index.clone()))
    }

    /// The program's variables that it rests on.
    pub fn behind(&self) -> impl Iterator<Item = Var> {
        [&self.element, &self.address, &self.object].into_iter().flat_map(Term::occurrences)
    }
}
