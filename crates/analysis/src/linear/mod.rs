//! Linear invariants of Horn clauses, by abstract interpretation and by Farkas' lemma.
//!
//! Everything here only proposes lemmas; the checker decides whether they are proved.

mod backward;
mod cases;
mod clauses;
mod conjunction;
mod domain;
mod engines;
mod farkas;
mod fixpoint;
mod graph;
mod model;
mod order;
mod products;

use std::fmt;

use invaria_base::Budget;
use invaria_math::Rat;
use invaria_math::polyhedra::Constraint;
use invaria_program::horn::{Clause, Head, System};
use invaria_proof::{Lemma, Proof};

pub use backward::{Conditions, Pass, Sufficient, cut_at, sufficient};
use clauses::Vocabulary;
use conjunction::{intricacy, readable, shortened};
use engines::Engines;
use fixpoint::Tuning;
use graph::{Facts, Graph};
pub use model::{Model, Solution};

/// The engines count operations on rows, of which this many take about as long as one step of the
/// other analyses.
const ROWS_PER_STEP: u64 = 32;
/// What it costs to turn one node of a formula into linear constraints.
const ROWS_PER_NODE: u64 = 16;

/// The most bits in the coefficients of a program's lemma.
const MAX_BITS: usize = 48;

/// A way to find linear invariants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// The others together, each strengthened by their results.
    #[default]
    Auto,
    /// The constraint-based method.
    Farkas,
    /// Polyhedra with the standard widening.
    Ch79,
    /// Polyhedra with the widening of Bagnara, Hill, Ricci and Zaffanella.
    Bhrz03,
    /// Octagons.
    Octagons,
    /// Intervals.
    Intervals,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Method {
    /// Every method.
    pub const ALL: [Method; 6] = [
        Method::Auto,
        Method::Farkas,
        Method::Ch79,
        Method::Bhrz03,
        Method::Octagons,
        Method::Intervals,
    ];
    /// The three that `Auto` starts from.
    pub const CLASSIC: [Method; 3] = [Method::Farkas, Method::Ch79, Method::Bhrz03];

    /// The name that users know it by.
    pub fn name(self) -> &'static str {
        ["auto", "farkas", "ch79", "bhrz03", "octagons", "intervals"][self as usize]
    }
}

fn is_step(clause: &&Clause) -> bool {
    matches!(clause.head, Head::Holds(_))
}

/// Runs `work` with `budget` counted in operations on rows.
fn in_rows<T>(budget: &mut Budget, work: impl FnOnce(&mut Budget) -> T) -> T {
    let rows = budget.left().saturating_mul(ROWS_PER_STEP);
    let mut fine = budget.deadline().budget(rows);
    let result = work(&mut fine);
    // The caller finds out by itself that its budget is spent.
    let _ = budget.spend((rows - fine.left()) / ROWS_PER_STEP);
    result
}

/// The linear part of what `proof` has established, for each location.
fn known(proof: &Proof) -> Facts {
    let predicates = proof.system().predicates.iter().enumerate();
    let facts =
        predicates.map(|(id, own)| Vocabulary::of(&own.parameters).constraints(&proof.facts(id)));
    facts.chain([Vec::new()]).collect()
}

/// One lemma for each of `facts`, in order.
fn lemmas(system: &System, facts: &Facts) -> Vec<Lemma> {
    let located =
        system.predicates.iter().map(|own| Vocabulary::of(&own.parameters)).zip(facts).enumerate();
    let lemmas = located.flat_map(|(id, (vocabulary, facts))| {
        facts.iter().map(move |fact| Lemma::new(id, vocabulary.formula(fact)))
    });
    lemmas.collect()
}

/// Linear lemmas to offer on top of `proof`. It is meant for programs, and for
/// little effort: a loop that polyhedra cannot do within `budget` gets octagons or intervals.
pub fn invariants(proof: &Proof, method: Method, budget: &mut Budget) -> Vec<Lemma> {
    let system = proof.system();
    in_rows(budget, |budget| {
        let known = known(proof);
        // Where even reading the clauses would use up the budget, there is nothing to gain.
        let clauses = system.clauses.iter().filter(is_step);
        let nodes = clauses
            .clone()
            .flat_map(|clause| &clause.constraints)
            .flat_map(invaria_logic::Term::subterms);
        if budget.spend(ROWS_PER_NODE * nodes.count() as u64).is_err() {
            return Vec::new();
        }
        let deadline = budget.deadline().clone();
        let graph =
            Graph::of(system, clauses.take_while(|_| deadline.check().is_ok()), &known, budget);
        let mut engines = Engines::new(&graph, known);
        if method != Method::Farkas {
            let _ = engines.propagate(method, Tuning::delayed(1), budget);
        }
        let _ = match method {
            Method::Farkas => engines.farkas(true, budget),
            Method::Auto => budget.lend(budget.left() / 4, |loan| engines.farkas(false, loan)),
            _ => Ok(()),
        };
        // Rounding errors make constraints that nobody could read. A rounded bound is usually
        // inductive too, and the checker drops what rests on the others.
        let legible = |facts: Vec<Constraint>| {
            let facts = facts.into_iter().map(|fact| shortened(fact, Rat::ceil));
            readable(facts.filter(|fact| intricacy(fact).1.bits() <= MAX_BITS).collect())
        };
        lemmas(system, &engines.facts.into_iter().map(legible).collect())
    })
}
