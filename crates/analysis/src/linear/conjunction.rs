//! Conjunctions that may have too many vertices to be kept as polyhedra.

use invaria_base::{Budget, Stop};
use invaria_math::polyhedra::{Constraint, Polyhedron, Relation};
use invaria_math::{Int, Rat, Simplex};

/// The steps that one change to the polyhedron may take before the simplex takes over.
const POLYHEDRON_STEPS: u64 = 20_000;

/// Decides what closed constraints imply over the rationals.
#[derive(Clone)]
pub struct Conjunction {
    constraints: Vec<Constraint>,
    solver: Solver,
}

#[derive(Clone)]
enum Solver {
    Vertices(Polyhedron),
    /// At a point that satisfies the constraints.
    Simplex(Simplex),
}

pub fn assert(simplex: &mut Simplex, constraint: &Constraint) {
    for half in constraint.inequalities() {
        let terms = half.terms().iter().map(|(x, c)| (*x, c.clone().into())).collect();
        simplex.add(terms, half.constant().clone().into(), half.relation() == Relation::Above);
    }
}

fn metered<T>(
    budget: &mut Budget,
    work: impl FnOnce(&mut Budget) -> Result<T, Stop>,
) -> Result<T, Stop> {
    let before = budget.left();
    let result = work(budget)?;
    budget.spend((before - budget.left()).saturating_mul(super::ROWS_PER_STEP)).map(|()| result)
}

impl Solver {
    fn simplex(
        mut simplex: Simplex,
        more: &[Constraint],
        budget: &mut Budget,
    ) -> Result<Solver, Stop> {
        more.iter().for_each(|constraint| assert(&mut simplex, constraint));
        Ok(match metered(budget, |budget| simplex.solve(budget))? {
            Some(_) => Solver::Vertices(Polyhedron::EMPTY),
            None => Solver::Simplex(simplex),
        })
    }

    fn implies(&self, constraint: &Constraint, budget: &mut Budget) -> Result<bool, Stop> {
        let simplex = match self {
            Solver::Simplex(simplex) => simplex,
            Solver::Vertices(polyhedron) => {
                budget.spend(8 + polyhedron.size() as u64 / 2)?;
                return Ok(polyhedron.entails(constraint));
            }
        };
        constraint.complements().iter().try_fold(true, |so_far, outside| {
            Ok(so_far
                && matches!(
                    Solver::simplex(simplex.clone(), std::slice::from_ref(outside), budget)?,
                    Solver::Vertices(_)
                ))
        })
    }

    /// Those of `inequalities` that do not follow from this and the rest, the first ones by choice.
    /// Halving lets each test start from a point that is nearly right.
    fn irredundant(
        &self,
        inequalities: &[Constraint],
        budget: &mut Budget,
    ) -> Result<Vec<Constraint>, Stop> {
        let (Solver::Simplex(simplex), [first, ..]) = (self, inequalities) else {
            return Ok(Vec::new());
        };
        if inequalities.len() == 1 {
            return Ok(if self.implies(first, budget)? { Vec::new() } else { vec![first.clone()] });
        }
        let (front, back) = inequalities.split_at(inequalities.len() / 2);
        let back = Solver::simplex(simplex.clone(), front, budget)?.irredundant(back, budget)?;
        let front = Solver::simplex(simplex.clone(), &back, budget)?.irredundant(front, budget)?;
        Ok([front, back].concat())
    }
}

impl Conjunction {
    pub fn new(constraints: &[Constraint], budget: &mut Budget) -> Result<Conjunction, Stop> {
        let solver = Solver::Vertices(Polyhedron::UNIVERSE);
        let mut conjunction = Conjunction { constraints: Vec::new(), solver };
        conjunction.add(constraints, budget).map(|()| conjunction)
    }

    pub fn add(&mut self, more: &[Constraint], budget: &mut Budget) -> Result<(), Stop> {
        self.constraints.extend_from_slice(more);
        self.solver = match &mut self.solver {
            Solver::Simplex(simplex) => Solver::simplex(std::mem::take(simplex), more, budget)?,
            Solver::Vertices(polyhedron) => {
                match budget.lend(POLYHEDRON_STEPS, |budget| polyhedron.meet(more, budget)) {
                    Ok(polyhedron) => Solver::Vertices(polyhedron),
                    Err(_) => Solver::simplex(Simplex::default(), &self.constraints, budget)?,
                }
            }
        };
        Ok(())
    }

    pub fn implies(&self, constraint: &Constraint, budget: &mut Budget) -> Result<bool, Stop> {
        self.solver.implies(constraint, budget)
    }

    /// Whether this implies each of `constraints`.
    pub fn implies_all(
        &self,
        constraints: &[Constraint],
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        constraints.iter().try_fold(true, |all, next| Ok(all && self.implies(next, budget)?))
    }

    /// The same set, described without redundancy and with its equalities explicit.
    pub fn minimal(self, budget: &mut Budget) -> Result<Vec<Constraint>, Stop> {
        if let Solver::Vertices(polyhedron) = &self.solver {
            return Ok(polyhedron.constraints());
        }
        let (mut equalities, mut inequalities) = (Vec::new(), Vec::new());
        for constraint in &self.constraints {
            match constraint.is_equality()
                || self.implies(&constraint.flipped(Relation::AtLeast), budget)?
            {
                true => equalities.push(constraint.with(Relation::Equal)),
                false => inequalities.push(constraint.clone()),
            }
        }
        let equalities = Polyhedron::new(&equalities, budget)?.constraints();
        inequalities.sort_by_cached_key(intricacy);
        let kept = Solver::simplex(Simplex::default(), &equalities, budget)?
            .irredundant(&inequalities, budget)?;
        Ok([equalities, kept].concat())
    }
}

/// How hard a constraint is to read: its number of terms, then the size of its coefficients.
pub fn intricacy(constraint: &Constraint) -> (usize, Int) {
    (constraint.terms().len(), constraint.terms().iter().map(|(_, c)| c.abs()).sum())
}

/// The same conjunction, with multiples of its equalities added wherever that shortens a
/// constraint.
pub fn readable(mut constraints: Vec<Constraint>) -> Vec<Constraint> {
    constraints.sort_by_key(|constraint| !constraint.is_equality());
    let equalities = constraints.iter().take_while(|constraint| constraint.is_equality()).count();
    for index in 0..constraints.len() {
        loop {
            let own = &constraints[index];
            let others = (0..equalities).filter(|&other| other != index).map(|at| &constraints[at]);
            let variants = others.flat_map(|equality| {
                equality.variables().filter_map(move |x| own.eliminated(x, equality))
            });
            match variants.min_by_key(intricacy) {
                Some(best) if intricacy(&best) < intricacy(own) => constraints[index] = best,
                _ => break,
            }
        }
    }
    constraints.sort_by_cached_key(|c| {
        (
            !c.is_equality(),
            c.terms().len(),
            c.variables().collect::<Vec<_>>(),
            c.flipped(c.relation()),
        )
    });
    constraints
}

/// A bound on one variable with at most twelve decimals, where rounding errors have made it long.
pub fn shortened(bound: Constraint, round: fn(&Rat) -> Int) -> Constraint {
    let scale = Int::new(10).pow(12);
    match bound.terms() {
        [(variable, coefficient)] if !bound.is_equality() && coefficient.abs() > scale => {
            let constant = round(&Rat::new(bound.constant() * &scale, coefficient.abs()));
            let term = (*variable, scale * Int::from(coefficient.signum()));
            Constraint::new([term], constant, bound.relation())
        }
        _ => bound,
    }
}
