//! A linear transition system: the form that every engine here works on.

use invaria_math::polyhedra::Constraint;

use super::cases::Condition;

/// For each location, a conjunction over its variables, which are numbered from 0.
pub type Facts = Vec<Vec<Constraint>>;

/// One convex case of a clause.
#[derive(Clone, Debug)]
pub struct Transition {
    /// The locations that it starts from: none for an initial condition, several for a call.
    pub from: Vec<usize>,
    pub to: usize,
    /// Over the variables of each source in turn, and then its own.
    pub condition: Condition,
    /// For each of those variables, the variable of the target that takes its value, if any.
    pub names: Vec<Option<u32>>,
}

impl Transition {
    pub fn name(&self, variable: u32) -> Option<u32> {
        *self.names.get(variable as usize)?
    }

    /// The variable whose value `output` takes.
    pub fn source(&self, output: u32) -> u32 {
        let place = self.names.iter().position(|&name| name == Some(output));
        place.expect("each variable of the target has a source") as u32
    }
}

pub struct Graph {
    /// For each location, whether each of its variables is an integer.
    pub integers: Vec<Vec<bool>>,
    pub transitions: Vec<Transition>,
    /// Whether bounds on the variables could make some transition more precise.
    pub has_products: bool,
    entering: Vec<Vec<usize>>,
    leaving: Vec<Vec<usize>>,
}

impl Graph {
    pub fn new(integers: Vec<Vec<bool>>, transitions: Vec<Transition>) -> Graph {
        let mut entering = vec![Vec::new(); integers.len()];
        let mut leaving = entering.clone();
        for (index, transition) in transitions.iter().enumerate() {
            entering[transition.to].push(index);
            transition.from.iter().for_each(|&from| leaving[from].push(index));
        }
        Graph { integers, transitions, has_products: false, entering, leaving }
    }

    /// The number of locations.
    pub fn len(&self) -> usize {
        self.integers.len()
    }

    /// The number of variables at `location`.
    pub fn arity(&self, location: usize) -> u32 {
        self.integers[location].len() as u32
    }

    /// The transitions into `location`, with their indexes.
    pub fn entering(&self, location: usize) -> impl Iterator<Item = (usize, &Transition)> {
        self.entering[location].iter().map(|&index| (index, &self.transitions[index]))
    }

    /// The transitions out of `location`, with their indexes.
    pub fn leaving(&self, location: usize) -> impl Iterator<Item = (usize, &Transition)> {
        self.leaving[location].iter().map(|&index| (index, &self.transitions[index]))
    }

    pub fn successors(&self, location: usize) -> impl Iterator<Item = usize> {
        self.leaving(location).map(|(_, transition)| transition.to)
    }

    /// The convex part of `transition`, with the `facts` about each source, given by its place
    /// among them and its location.
    pub fn guarded(
        &self,
        transition: &Transition,
        facts: impl Fn(usize, usize) -> Vec<Constraint>,
    ) -> Vec<Constraint> {
        let (mut constraints, mut offset) = (transition.condition.constraints.clone(), 0);
        for (place, &from) in transition.from.iter().enumerate() {
            constraints.extend(facts(place, from).iter().map(|fact| fact.renamed(|x| x + offset)));
            offset += self.arity(from);
        }
        constraints
    }

    /// `constraint`, rounded if all its variables are integers at `location`.
    pub fn tightened(&self, location: usize, constraint: Constraint) -> Constraint {
        let integers = constraint.variables().all(|x| self.integers[location][x as usize]);
        if integers { constraint.tightened() } else { constraint }
    }
}
