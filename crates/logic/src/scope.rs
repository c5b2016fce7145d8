//! The names of variables.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Sort, Var};

/// Variables, numbered from 0, with their names. Names need not be distinct.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope(Vec<(Arc<str>, Sort)>);

impl Scope {
    /// Adds a variable.
    pub fn declare(&mut self, name: impl Into<Arc<str>>, sort: Sort) -> Var {
        self.0.push((name.into(), sort));
        self.var(self.0.len() - 1)
    }

    /// The variable numbered `index`.
    pub fn var(&self, index: usize) -> Var {
        Var { id: index as u32, sort: self.0[index].1 }
    }

    /// All the variables, in order.
    pub fn vars(&self) -> impl ExactSizeIterator<Item = Var> + DoubleEndedIterator + Clone {
        (0..self.0.len()).map(|index| self.var(index))
    }

    /// The name of `var`.
    pub fn name(&self, var: Var) -> &str {
        &self.0[var.index()].0
    }

    /// The first variable called `name`.
    pub fn find(&self, name: &str) -> Option<Var> {
        self.vars().find(|&var| self.name(var) == name)
    }

    /// The number of variables.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<N: Into<Arc<str>>> FromIterator<(N, Sort)> for Scope {
    fn from_iter<I: IntoIterator<Item = (N, Sort)>>(variables: I) -> Scope {
        Scope(variables.into_iter().map(|(name, sort)| (name.into(), sort)).collect())
    }
}
