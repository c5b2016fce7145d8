//! Pairs of two-valued numbers that never take some combination, such as `x == 0 || y == 0`.

use invaria_logic::Term;
use itertools::Itertools;

use crate::evidence::{self, Proposals, ln};
use crate::view::View;

pub fn propose(view: &View, found: &mut Proposals) {
    if !view.is_plain() || view.conditional || view.is_guessing() {
        return;
    }
    let equations = found.equations();
    let pairs = view.pairs(|own| own.is_whole() && own.levels.len() == 2);
    for &(a, b) in &pairs {
        let both = &a.term.variables() | &b.term.variables();
        // There are only four distinct rows, so here repeated ones count in full.
        let mut cells = [[0u32; 2]; 2];
        for (at, &row) in view.rows.iter().enumerate() {
            let samples = view.table.rows.counts[row as usize].min(1000) as u32;
            cells[a.codes[at] as usize][b.codes[at] as usize] += samples;
        }
        let empty = (0..2).cartesian_product(0..2).filter(|&(i, j)| cells[i][j] == 0).exactly_one();
        if let Ok((i, j)) = empty
            && !equations.iter().any(|law| both.is_subset(law))
        {
            let evidence =
                evidence::of_avoiding(cells[i][1 - j], [cells[1 - i][1 - j], cells[1 - i][j]]);
            let choice = || Term::any([a.equals(&a.levels[1 - i]), b.equals(&b.levels[1 - j])]);
            found.add(evidence - ln(pairs.len()), choice);
        }
    }
}
