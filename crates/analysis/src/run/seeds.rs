//! Random runs behind a narrow gate, such as a check that a struct is in a valid state.
//!
//! Solving finds one dull way through. Its choices are left to chance again, half by half as in
//! Zeller and Hildebrandt's delta debugging, until only those that open the gate are fixed.

use invaria_base::Budget;
use invaria_program::Site;

use super::{Explorer, Script};

/// How many runs in a row must pass without a choice for it to count as free.
const TRIALS: usize = 3;

impl Explorer<'_> {
    /// Follows `script`, and goes on for at most `legs` more. If it takes an edge that no run has,
    /// later runs start like it.
    pub fn pioneer(&mut self, script: &Script, legs: u64, budget: &mut Budget) {
        let before = self.world.taken.clone();
        self.run(script, 0, budget);
        let mut routines = self.world.taken.iter().zip(&before).enumerate();
        let gate = routines
            .find_map(|(at, (now, before))| Some((at, now.difference(before).next_back()?)));
        self.run(script, legs, budget);
        let (Some(gate), mut seed) = (gate, script.clone()) else { return };
        if self.passes(&seed, gate, budget) {
            let sites: Vec<_> = seed.0.iter().flat_map(|(leg, _)| leg).map(|own| own.0).collect();
            self.loosen(&mut seed, &sites, gate, budget);
            self.seeds.push(seed);
        }
    }

    /// Takes out of `seed` the choices at those `sites` that it passes `gate` without.
    fn loosen(&mut self, seed: &mut Script, sites: &[Site], gate: Site, budget: &mut Budget) {
        let mut looser = seed.clone();
        looser.0.iter_mut().for_each(|(leg, _)| leg.retain(|own| !sites.contains(&own.0)));
        if (0..TRIALS).all(|_| self.passes(&looser, gate, budget)) {
            *seed = looser;
        } else if sites.len() > 1 && budget.left() > 0 {
            let (first, second) = sites.split_at(sites.len() / 2);
            self.loosen(seed, first, gate, budget);
            self.loosen(seed, second, gate, budget);
        }
    }

    fn passes(&mut self, seed: &Script, (routine, edge): Site, budget: &mut Budget) -> bool {
        self.world.taken[routine].remove(edge);
        self.run_like(seed, 0, budget);
        self.world.taken[routine].put(edge)
    }

    /// Follows `seed`, with random values for the choices and array elements that it leaves open.
    pub(super) fn run_like(&mut self, seed: &Script, legs: u64, budget: &mut Budget) {
        self.world.fills_arrays = true;
        self.run(seed, legs, budget);
        self.world.fills_arrays = false;
    }
}
