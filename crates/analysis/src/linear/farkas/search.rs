//! The search over multipliers, for the inequalities at one location.
//!
//! A node is the cone that the multipliers chosen so far allow. Each of its generators is a
//! candidate: it says nothing new, or is inductive and so is learned, or is broken by some
//! transitions. Only a transition that breaks a new candidate is given a multiplier, so most never
//! are, and a node without such a candidate is a leaf.

use std::rc::Rc;

use invaria_base::{Budget, Stop};
use invaria_math::polyhedra::{Constraint, Frame, Row, Span};
use rustc_hash::FxHashMap;

use super::passage::Consecution;
use super::{Template, inequality};
use crate::linear::conjunction::Conjunction;

/// The most entries in the rows that one search remembers.
const MAX_REMEMBERED: usize = 1 << 22;

/// Roughly the most facts per variable. Strong guards can admit thousands, which help nobody.
const FACTS_PER_VARIABLE: usize = 12;

pub struct Search<'a> {
    template: &'a Template,
    target: usize,
    /// What is known at the target, and how many times that has grown.
    invariant: Conjunction,
    version: usize,
    /// For an inequality at the target: `None` if it is implied, or the last version it was not.
    novelty: FxHashMap<Row, Option<usize>>,
    /// For a candidate, the passages that break it.
    breakers: FxHashMap<Row, Rc<[usize]>>,
    /// Whether each passage has a multiplier on the way to this node.
    decided: Vec<bool>,
    /// The cases before those on the way here. What also obeys one of them has been searched.
    searched: Vec<&'a Span>,
    found: &'a mut Vec<(usize, Constraint)>,
    budget: &'a mut Budget,
}

impl<'a> Search<'a> {
    /// Adds to `found` the inequalities at `target` that `known` does not imply, each with those
    /// at other locations that it rests on.
    pub fn run(
        template: &'a Template,
        target: usize,
        known: &[Constraint],
        found: &'a mut Vec<(usize, Constraint)>,
        budget: &'a mut Budget,
    ) -> Result<(), Stop> {
        let mut search = Search {
            template,
            target,
            invariant: Conjunction::new(known, budget)?,
            version: 0,
            novelty: FxHashMap::default(),
            breakers: FxHashMap::default(),
            decided: vec![false; template.passages.len()],
            searched: Vec::new(),
            found,
            budget,
        };
        search.visit(&template.entered)
    }

    fn visit(&mut self, cone: &Frame) -> Result<(), Stop> {
        let Some(index) = self.choose(cone.generators())? else { return Ok(()) };
        let depth = self.searched.len();
        self.decided[index] = true;
        for case in &self.template.passages[index].cases {
            let mut part = cone.clone();
            for (row, equality) in case.rows() {
                part.cut(row, equality, self.budget)?;
            }
            let within =
                |case: &&Span| case.rows().all(|(row, line)| part.generators().obeys(row, line));
            self.budget.spend(16 * self.searched.len() as u64)?;
            if !self.searched.iter().any(within) {
                self.visit(&part)?;
            }
            self.searched.push(case);
        }
        self.decided[index] = false;
        self.searched.truncate(depth);
        Ok(())
    }

    /// Learns the inductive ones among `candidates`, and picks the passage that breaks the most
    /// new ones.
    fn choose(&mut self, candidates: &Span) -> Result<Option<usize>, Stop> {
        let opposites: Vec<Row> = candidates.lines.iter().map(Row::negated).collect();
        let mut votes = vec![0; self.decided.len()];
        for candidate in candidates.lines.iter().chain(&opposites).chain(&candidates.rays) {
            if self.is_new(candidate)? {
                self.judge(candidate)?.iter().for_each(|&index| votes[index] += 1);
            }
        }
        let open = (0..votes.len()).filter(|&index| votes[index] > 0 && !self.decided[index]);
        Ok(open.rev().max_by_key(|&index| votes[index]))
    }

    fn part(&self, candidate: &Row, location: usize) -> Row {
        candidate.select(&self.template.columns[location])
    }

    fn is_new(&mut self, candidate: &Row) -> Result<bool, Stop> {
        self.budget.spend(4)?;
        let row = self.part(candidate, self.target).primitive();
        match self.novelty.get(&row) {
            Some(None) => return Ok(false),
            Some(Some(version)) if *version == self.version => return Ok(true),
            _ => {}
        }
        let new = !self.invariant.implies(&inequality(&row), self.budget)?;
        if self.novelty.len() * row.width() > MAX_REMEMBERED {
            self.novelty.clear();
        }
        self.novelty.insert(row, new.then_some(self.version));
        Ok(new)
    }

    /// The passages that break `candidate`, where the target rests on it. If none does, learns it.
    fn judge(&mut self, candidate: &Row) -> Result<Rc<[usize]>, Stop> {
        if let Some(breakers) = self.breakers.get(candidate) {
            return Ok(breakers.clone());
        }
        let locations = 0..self.template.columns.len();
        let parts: Vec<Row> = locations.map(|location| self.part(candidate, location)).collect();
        let (mut needed, mut breakers, mut steps) = (vec![self.target], Vec::new(), 8);
        for next in 0.. {
            let Some(&to) = needed.get(next) else { break };
            for (index, passage) in self.template.passages.iter().enumerate() {
                if passage.to == to {
                    match passage.consecution(&parts[passage.from], &parts[to], &mut steps) {
                        Consecution::Fails => breakers.push(index),
                        Consecution::Inductive if !needed.contains(&passage.from) => {
                            needed.push(passage.from);
                        }
                        _ => {}
                    }
                }
            }
        }
        if breakers.is_empty() {
            self.found
                .extend(needed.iter().map(|&location| (location, inequality(&parts[location]))));
            self.invariant.add(&[inequality(&parts[self.target])], self.budget)?;
            self.version += 1;
            let most = FACTS_PER_VARIABLE * (parts[self.target].width() + 3);
            if self.version.is_multiple_of(most)
                && self.invariant.clone().minimal(self.budget)?.len() > most * 3 / 4
            {
                return Err(Stop::Steps);
            }
        }
        self.budget.spend(steps)?;
        if self.breakers.len() * candidate.width() > MAX_REMEMBERED {
            self.breakers.clear();
        }
        Ok(self.breakers.entry(candidate.clone()).or_insert(breakers.into()).clone())
    }
}
