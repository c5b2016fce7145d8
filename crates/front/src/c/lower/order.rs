//! Operands that C lets a compiler evaluate in any order.
//!
//! Where the order matters, an approximated choice takes each operand first in turn. That covers
//! two steps that meet. If more do, they may interleave, and the cells in question are forgotten.

use invaria_logic::{Sort, Term};
use invaria_math::Int;

use super::place::Place;
use super::value::Value;
use super::{Lowering, between};
use crate::c::memory::{CellId, Race, Site, Target, Usage};
use crate::c::tree::{Expr, ExprKind};

/// The most copies that are made of one operand.
const MAX_COPIES: usize = 8;

/// Lowers the operand with this number.
type Operand<'f, L> = &'f mut dyn FnMut(&mut L, usize) -> Value;

/// What is known of the operands around the code at hand.
#[derive(Default)]
pub struct Order {
    /// The steps of the outermost operand so far, while there is one.
    steps: Option<Vec<Usage>>,
    /// The cells that other operands may change at any moment.
    pub contested: Vec<CellId>,
    /// How many times it is lowered, if more than once.
    pub copies: Option<usize>,
}

fn has_statements(expr: &Expr) -> bool {
    let is_own = matches!(expr.kind, ExprKind::Block(..));
    let inner = match &expr.kind {
        ExprKind::Temporary(_, declaration) => declaration.expressions(),
        _ => expr.operands(),
    };
    is_own || !expr.pure && inner.into_iter().any(has_statements)
}

impl Lowering<'_, '_> {
    /// Notes a step of the function at hand.
    pub(super) fn note(&mut self, describe: impl Fn(&mut Usage)) {
        if let Some(routine) = self.body.routine {
            describe(&mut self.memory.usage[routine]);
        }
        if let Some(steps) = &mut self.body.order.steps {
            let mut step = Usage::default();
            describe(&mut step);
            steps.push(step);
        }
    }

    /// Runs `lower`, whose steps are those of a called function.
    pub(super) fn called<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.interleave();
        let start = self.body.order.steps.as_ref().map_or(0, Vec::len);
        let result = lower(self);
        if let Some(steps) = &mut self.body.order.steps {
            let mut all = Usage { is_called: true, ..Usage::default() };
            steps.drain(start..).for_each(|step| all.add(&step));
            steps.push(all);
        }
        result
    }

    /// Forgets what other operands may have changed by now.
    fn interleave(&mut self) {
        let cells = self.body.order.contested.iter().map(|&cell| Target::Cell(cell)).collect();
        self.forget(cells);
    }

    /// `term` in a form that the effects of a later operand do not change.
    pub(super) fn settled(&mut self, term: Term) -> Term {
        if !term.occurrences().any(|var| self.variables.exposed.contains(&var)) {
            term
        } else if term.sort() == Sort::Bool {
            Value::Number(self.snapshot(Value::truth(term).term())).is_true()
        } else {
            self.snapshot(term)
        }
    }

    /// The values of `operands`, which are usually evaluated in the order given.
    pub(super) fn values(&mut self, operands: &[&Expr]) -> Vec<Value> {
        self.unordered(operands, &mut |own, at| own.value(operands[at]))
    }

    /// The place of one of two `operands`, which is the one numbered `target`, and the value of the other.
    pub(super) fn place_and_value(
        &mut self,
        operands: [&Expr; 2],
        target: usize,
    ) -> (Place, Value) {
        if operands.iter().all(|own| own.pure)
            || matches!(operands[target].kind, ExprKind::Object(_))
        {
            let value = (target == 1).then(|| self.value(operands[0]));
            let place = self.place(operands[target]);
            return (place, value.unwrap_or_else(|| self.value(operands[1])));
        }
        let mut place = Place::opaque(operands[target].ty.clone());
        let mut values = self.unordered(&operands, &mut |own, at| {
            if at != target {
                return own.value(operands[at]);
            }
            place = own.place(operands[at]);
            let terms = place.choices.iter().flat_map(|choice| {
                [Value::truth(choice.when.clone()), Value::Number(choice.index.clone())]
            });
            Value::Record(terms.collect())
        });
        if let Value::Record(terms) = values.remove(target) {
            for (choice, terms) in place.choices.iter_mut().zip(terms.chunks(2)) {
                (choice.when, choice.index) = (terms[0].is_true(), terms[1].term());
            }
        }
        (place, values.remove(0))
    }

    fn unordered(&mut self, operands: &[&Expr], lower: Operand<Self>) -> Vec<Value> {
        let is_plain = operands.len() < 2 || operands.iter().all(|own| own.pure);
        let Some(routine) = self.body.routine.filter(|_| !is_plain) else {
            return (0..operands.len()).map(|at| lower(self, at)).collect();
        };
        // The tree stays where it is from pass to pass.
        let key = std::ptr::from_ref(operands[0]).addr();
        let Race { operands: racing, cells, stops, is_tangled } =
            self.memory.race(key).cloned().unwrap_or_default();
        let has_statements = operands.iter().any(|own| has_statements(own));
        let copies = self.body.order.copies.unwrap_or(1) * racing.len();
        let can_copy = !has_statements && copies <= MAX_COPIES;
        let is_exact = can_copy && !is_tangled && racing.len() == 2;
        let firsts = if can_copy && (is_exact || stops) { Vec::from_iter(racing) } else { vec![0] };
        if stops && !can_copy {
            self.assumptions.insert("an operand that may stop the run is evaluated in its turn");
        }

        let (outer, outer_copies) = (self.body.order.contested.len(), self.body.order.copies);
        self.body.order.contested.extend(cells.into_iter().filter(|_| !is_exact));
        if firsts.len() > 1 {
            self.body.order.copies = Some(copies);
        }
        let is_outermost = self.body.order.steps.is_none();
        let start = self.body.order.steps.get_or_insert_default().len();
        let choice = (firsts.len() > 1).then(|| self.some_integer(between(0, firsts.len() - 1)));
        let (fork, mut joined) = (self.body.here, None);
        for (number, &first) in firsts.iter().enumerate() {
            let others = std::mem::replace(&mut self.body.here, fork);
            if let Some(choice) = &choice {
                self.assume(choice.with(invaria_logic::Op::Eq, Int::from(number)));
            }
            self.body.order.steps.get_or_insert_default().truncate(start);
            let (values, steps) = self.in_turn(operands, first, lower);
            self.memory.watch(key, Site { routine, operands: steps, has_statements });
            let values = Value::Record(values);
            joined = Some(match joined {
                Some(theirs) => self.merge(others, theirs, values),
                None => values,
            });
        }
        if self.body.order.contested.len() > outer {
            self.interleave();
        }
        self.body.order.contested.truncate(outer);
        self.body.order.copies = outer_copies;
        self.body.order.steps.take_if(|_| is_outermost);
        if let Some(Value::Record(values)) = joined { values } else { Vec::new() }
    }

    /// The value and the steps of each operand, when they take turns from `first` on.
    fn in_turn(
        &mut self,
        operands: &[&Expr],
        first: usize,
        lower: Operand<Self>,
    ) -> (Vec<Value>, Vec<Vec<Usage>>) {
        let turns = (first..operands.len()).chain(0..first);
        let mut acting = operands.iter().filter(|own| !own.pure).count();
        let (mut values, mut steps) = (Vec::new(), Vec::new());
        for at in turns {
            let start = self.body.order.steps.as_ref().map_or(0, Vec::len);
            let value = lower(self, at);
            acting -= usize::from(!operands[at].pure);
            values.push(if acting == 0 {
                value
            } else {
                value.map(&mut |term| self.settled(term))
            });
            steps
                .push(self.body.order.steps.as_ref().map_or(Vec::new(), |all| all[start..].into()));
        }
        values.rotate_right(first);
        steps.rotate_right(first);
        (values, steps)
    }
}
