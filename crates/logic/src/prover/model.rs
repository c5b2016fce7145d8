//! Values under which a goal fails.

use std::sync::Arc;

use invaria_math::Rat;
use rustc_hash::FxHashMap;

use super::encode::Encoder;
use crate::{Array, Formula, Op, Sort, Term, Value, Var};

/// Values of variables. Any number that is not mentioned is 0, and any truth value false.
#[derive(Clone, Debug, Default)]
pub struct Model(pub(crate) FxHashMap<Var, Value>);

impl Model {
    /// The model in which the variables of `encoder` have `values`.
    pub(super) fn of(encoder: &Encoder, values: &[Rat]) -> Model {
        let value = |sort, number: u32| match (
            sort,
            values.get(number as usize).cloned().unwrap_or_default(),
        ) {
            (Sort::Bool, value) => Value::Bool(value.is_positive()),
            (_, value) => value.into(),
        };
        let numbers = &encoder.numbers;
        let scalars = numbers.iter().filter_map(|(term, &number)| {
            let var = term.as_var().filter(|var| var.sort == Sort::Bool || var.sort.is_number())?;
            Some((var, value(var.sort, number)))
        });
        let mut model = Model(scalars.collect());
        let mut reads: Vec<_> =
            numbers.iter().filter(|(term, _)| matches!(term, Term::App(Op::Select, _))).collect();
        reads.sort_by_key(|(term, number)| (term.subterms().count(), **number));
        for (read, &number) in reads {
            if let Some((_, [Term::Var(array @ Var { sort: Sort::Array(_), .. }), index])) =
                read.as_app()
                && let Some(Value::Int(index)) = model.evaluate(index)
            {
                let blank =
                    || Value::Array(Array::repeating(vec![value(read.sort(), u32::MAX)]).into());
                if let Value::Array(cells) = model.0.entry(*array).or_insert_with(blank) {
                    Arc::make_mut(cells).set(index, value(read.sort(), number));
                }
            }
        }
        model
    }

    /// The value of `var`.
    pub fn value(&self, var: Var) -> Option<Value> {
        self.0.get(&var).cloned().or_else(|| match var.sort {
            Sort::Bool => Some(false.into()),
            sort => sort.is_number().then(|| 0.into()),
        })
    }

    /// The value of `term`.
    pub fn evaluate(&self, term: &Term) -> Option<Value> {
        term.evaluate(&|var| self.value(var))
    }

    /// Whether `formula` is known to be false here.
    pub fn breaks(&self, formula: &Formula) -> bool {
        self.evaluate(formula) == Some(false.into())
    }
}
