//! Turns what a search has found into regions, for the checker to confirm that they are doomed.

use std::collections::BTreeSet;

use invaria_logic::{Formula, Term};
use invaria_program::PredicateId;
use invaria_proof::{Move, Ranks, Region};

use super::backward::{Bad, Piece};
use super::stride::{Route, Stride, Strides};

/// Regions, and which of them are claims about the inputs.
pub struct Certificate<'s, 'a> {
    strides: &'s mut Strides<'a>,
    gate: PredicateId,
    pub regions: Vec<Region>,
    /// The regions that are cubes of a search. They have no ghosts.
    cubes: Vec<usize>,
}

fn stay(to: usize) -> Move {
    Move { to: Some(to), ..Move::default() }
}

fn extended(rank: &[Term], more: impl IntoIterator<Item = Term>) -> Vec<Term> {
    rank.iter().cloned().chain(more).collect()
}

impl<'s, 'a> Certificate<'s, 'a> {
    pub fn new(strides: &'s mut Strides<'a>, gate: PredicateId) -> Certificate<'s, 'a> {
        Certificate { strides, gate, regions: Vec::new(), cubes: Vec::new() }
    }

    /// The inputs in those regions that are `confirmed`.
    pub fn inputs(&self, confirmed: &[bool]) -> impl Iterator<Item = Formula> {
        let regions = self.cubes.iter().filter(|&&at| confirmed[at]).map(|&at| &self.regions[at]);
        regions.filter(|own| own.predicate == self.gate).map(|own| own.holds.clone())
    }

    /// Adds the cubes of a search from below that bear on the inputs. Each leads to earlier ones.
    pub fn add_derived(&mut self, bad: &[Bad]) {
        let mut needed = BTreeSet::<usize>::new();
        for (at, own) in bad.iter().enumerate().rev() {
            if own.predicate == self.gate && !own.is_covered || needed.contains(&at) {
                needed.extend(own.absorbed.iter().chain(&own.piece.to).chain([&at]));
            }
        }
        let mut regions = vec![0; bad.len()];
        for at in needed {
            let rank = |nth: i64| vec![Term::int(0), Term::int(at as i64), Term::int(nth)];
            let first = self.piece(&bad[at].piece, &regions, &rank(0));
            let absorbed = bad[at].absorbed.iter().map(|&other| regions[other]);
            let moves =
                absorbed.chain([first]).collect::<BTreeSet<_>>().into_iter().map(stay).collect();
            regions[at] = self.cube(&bad[at], rank(1), moves);
        }
    }

    /// Adds the cubes of a search from above. They may lead to each other in any way on which
    /// `ranks` falls, or to those that were added before.
    pub fn add_closed(&mut self, bad: &[Bad], pieces: &[Piece], ranks: &Ranks) {
        let rank = |predicate, nth: i64| {
            extended(&[Term::int(1)], extended(&ranks[&predicate], [Term::int(nth)]))
        };
        let mut ways = self.cubes.clone();
        let regions: Vec<_> =
            bad.iter().map(|own| self.cube(own, rank(own.predicate, 1), Vec::new())).collect();
        for piece in pieces {
            ways.push(self.piece(piece, &regions, &rank(piece.stride.source, 0)));
        }
        for at in regions {
            let here = |way: &&usize| self.regions[**way].predicate == self.regions[at].predicate;
            self.regions[at].moves = ways.iter().filter(here).copied().map(stay).collect();
        }
    }

    fn push(&mut self, region: Region) -> usize {
        self.regions.push(region);
        self.regions.len() - 1
    }

    fn cube(&mut self, bad: &Bad, rank: Vec<Term>, moves: Vec<Move>) -> usize {
        self.cubes.push(self.regions.len());
        self.push(Region {
            predicate: bad.predicate,
            holds: Term::all(bad.cube.clone()),
            rank,
            moves,
        })
    }

    /// A region for `piece`, given those of the cubes. All its ranks start with `rank`.
    fn piece(&mut self, piece: &Piece, regions: &[usize], rank: &[Term]) -> usize {
        let onward = Move { to: piece.to.map(|to| regions[to]), ..Move::default() };
        let (predicate, holds) = (piece.stride.source, Term::all(piece.cube.clone()));
        let start = self.lay(&piece.stride, &onward, &extended(rank, [Term::int(0)]));
        let moves = vec![Move { ghosts: piece.witnesses.clone(), ..stay(start) }];
        self.push(Region { predicate, holds, rank: extended(rank, [Term::int(1)]), moves })
    }

    /// A region from which `stride` is taken and then `onward` made, with one more for each cut on
    /// the way. The choices of the stride are its ghosts, and all the ranks start with `rank`.
    fn lay(&mut self, stride: &Stride, onward: &Move, rank: &[Term]) -> usize {
        let goal = onward.to.map_or(Term::TRUE, |to| {
            let ghost =
                |var| onward.ghosts.iter().find(|own| own.0 == var).map(|own| own.1.clone());
            self.regions[to].holds.substitute(ghost)
        });
        let holds = stride.leading_to(&goal, self.strides.system);
        let holds =
            holds.and_then(|own| self.strides.algebra.cube([own])).map_or(Term::FALSE, Term::all);
        let (earlier, later) = (extended(rank, [Term::int(1)]), extended(rank, [Term::int(0)]));
        let region = |rank, moves| Region { predicate: stride.source, holds, rank, moves };
        match &stride.route {
            Route::Clause(number) => {
                self.push(region(earlier, vec![Move { clause: Some(*number), ..onward.clone() }]))
            }
            Route::Then(first, second) => {
                let middle = self.lay(second, onward, &later);
                self.lay(first, &stay(middle), &earlier)
            }
            Route::Choose(inner, var, value) => {
                let start = self.lay(inner, onward, &later);
                self.push(region(
                    earlier,
                    vec![Move { ghosts: vec![(*var, value.clone())], ..stay(start) }],
                ))
            }
            Route::Repeat(body, turns) => {
                let left = Term::from(*turns);
                let head =
                    self.push(region(extended(rank, [left.clone(), Term::int(1)]), Vec::new()));
                let again = Move { ghosts: vec![(*turns, left.clone() - 1)], ..stay(head) };
                let again = self.lay(body, &again, &extended(rank, [left, Term::int(0)]));
                let last = self.lay(body, onward, &later);
                self.regions[head].moves = vec![stay(again), stay(last)];
                head
            }
        }
    }
}
