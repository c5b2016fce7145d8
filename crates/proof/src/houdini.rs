//! The largest inductive subset of the candidates.

use std::collections::BTreeSet;

use invaria_logic::{Answer, Formula, Model, Term};
use invaria_program::horn::{Application, Clause, Head};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::context::{Context, cases};
use crate::slice::is_plain;
use crate::{Effort, Lemma, Proof};

/// The nodes in the harder tests of a path from which slicing pays.
const LONG_PATH: usize = 250;

/// A candidate that could not be proved.
#[derive(Clone, Debug)]
pub struct Rejection<'s> {
    /// The candidate.
    pub lemma: Lemma,
    /// The clause that does not keep it.
    pub clause: &'s Clause,
    /// Values of the clause's variables that show so, given the candidates that were left then.
    pub model: Option<Model>,
}

/// The clauses that leave one source, in one of its cases.
struct Group<'s> {
    clauses: &'s [Clause],
    case: Vec<Formula>,
    /// Whether each goal gets only the hypotheses that bear on it.
    slices: bool,
    /// For each clause and candidate of its head, the lemmas that the last proof used.
    proofs: FxHashMap<(usize, usize), Vec<usize>>,
}

struct Houdini<'s, 'a> {
    proof: &'a Proof<'s>,
    alive: Vec<bool>,
    /// The numbers of each predicate's candidates.
    candidates: Vec<Vec<usize>>,
    rejections: Vec<Rejection<'s>>,
}

impl<'s> Proof<'s> {
    /// Adds all those `candidates` that are inductive together with each other and what is already
    /// proved. Gives back the rest.
    pub fn extend(
        &mut self,
        candidates: impl IntoIterator<Item = Lemma>,
        effort: &mut Effort,
    ) -> Vec<Rejection<'s>> {
        self.houdini(candidates, usize::MAX, effort)
    }

    /// The same, but much faster and a little weaker where paths are long. The model of a rejection
    /// may then break the tests that its candidate has nothing to do with.
    pub fn extend_roughly(
        &mut self,
        candidates: impl IntoIterator<Item = Lemma>,
        effort: &mut Effort,
    ) -> Vec<Rejection<'s>> {
        self.houdini(candidates, LONG_PATH, effort)
    }

    /// Slices the hypotheses of the clauses beside one that has over `most` nodes that are not plain.
    fn houdini(
        &mut self,
        candidates: impl IntoIterator<Item = Lemma>,
        most: usize,
        effort: &mut Effort,
    ) -> Vec<Rejection<'s>> {
        let mut draft = self.clone();
        let mut seen: FxHashSet<_> = self.lemmas.iter().cloned().collect();
        let mut numbers = vec![Vec::new(); self.system.predicates.len()];
        for lemma in candidates.into_iter().filter(|lemma| seen.insert(lemma.clone())) {
            // Any other variable would mean something else in each clause.
            let parameters = &self.system.predicates[lemma.predicate].parameters;
            assert!(
                lemma.formula().occurrences().all(|var| parameters.contains(&var)),
                "{lemma:?}"
            );
            numbers[lemma.predicate].push(draft.lemmas.len());
            draft.lemmas.push(lemma);
        }
        let sources = self.system.clauses.chunk_by(|a, b| a.source == b.source);
        let groups = sources.flat_map(|clauses| {
            let is_long = |clause: &Clause| {
                let hard = clause.constraints.iter().filter(|own| !is_plain(own));
                clause.target().is_some() && hard.flat_map(Term::subterms).nth(most).is_some()
            };
            let slices = clauses.iter().any(is_long);
            cases(clauses[0].source, &draft.lemmas).into_iter().map(move |case| Group {
                clauses,
                case,
                slices,
                proofs: FxHashMap::default(),
            })
        });
        let mut groups: Vec<_> = groups.collect();

        let alive = vec![true; draft.lemmas.len()];
        let mut houdini =
            Houdini { proof: &draft, alive, candidates: numbers, rejections: Vec::new() };
        // This ends only after a round that rejects nothing, in which every proof is seen to be intact.
        while groups
            .iter_mut()
            .fold(false, |changed, group| houdini.settle(group, effort) | changed)
        {}

        let Houdini { alive, rejections, .. } = houdini;
        draft.support.resize(draft.lemmas.len(), BTreeSet::new());
        for ((_, lemma), used) in groups.iter().flat_map(|group| &group.proofs) {
            draft.support[*lemma].extend(used);
        }
        *self = draft.restricted((0..alive.len()).filter(|&at| alive[at]));
        rejections
    }
}

impl<'s> Houdini<'s, '_> {
    /// Rejects candidates until the group's clauses keep all the others. Says whether it rejected any.
    fn settle(&mut self, group: &mut Group<'s>, effort: &mut Effort) -> bool {
        let before = self.rejections.len();
        loop {
            let (rejected, mut source) = (self.rejections.len(), None);
            for (number, clause) in group.clauses.iter().enumerate() {
                let Head::Holds(head) = &clause.head else { continue };
                let intact = |at: usize| {
                    group
                        .proofs
                        .get(&(number, at))
                        .is_some_and(|used| used.iter().all(|&at| self.alive[at]))
                };
                let mut open: Vec<_> = self.candidates[head.predicate]
                    .iter()
                    .copied()
                    .filter(|&at| self.alive[at] && !intact(at))
                    .collect();
                if open.is_empty() {
                    continue;
                }
                let assumable = (&self.proof.lemmas[..], &self.alive[..]);
                let source = source.get_or_insert_with(|| {
                    Context::source((clause.source, &group.case), assumable, group.slices, effort)
                });
                // Most candidates are about what the path leaves alone.
                open.retain(|&at| {
                    let goal = self.proof.system.instantiate(&self.proof.lemmas[at].fact, head);
                    source
                        .stating(&goal)
                        .map(|lemma| group.proofs.insert((number, at), vec![lemma]))
                        .is_none()
                });
                if open.is_empty() {
                    continue;
                }
                let path = source.along(clause, self.proof.system, assumable, effort);
                for (at, answer) in self.answers(&open, head, path, effort) {
                    let model = match answer {
                        Answer::Proved(used) => {
                            group.proofs.insert((number, at), used);
                            continue;
                        }
                        Answer::Refuted(model) => Some(model),
                        Answer::Unknown => None,
                    };
                    self.alive[at] = false;
                    self.rejections.push(Rejection {
                        lemma: self.proof.lemmas[at].clone(),
                        clause,
                        model,
                    });
                }
            }
            if self.rejections.len() == rejected {
                return rejected > before;
            }
        }
    }

    /// Whether each of the `open` candidates holds of `head` at the end of `path`.
    fn answers(
        &self,
        open: &[usize],
        head: &Application,
        path: Context,
        effort: &mut Effort,
    ) -> Vec<(usize, Answer)> {
        let Proof { system, lemmas, .. } = self.proof;
        let mut answers = Vec::new();
        for same_case in open.chunk_by(|&a, &b| lemmas[a].when == lemmas[b].when) {
            let tests =
                lemmas[same_case[0]].when.iter().map(|test| (system.instantiate(test, head), None));
            let mut case = path.with(tests, effort);
            if let Some(absurd) = case.contradiction(effort) {
                answers.extend(same_case.iter().map(|&at| (at, absurd.clone())));
                continue;
            }
            answers.extend(
                same_case.iter().map(|&at| {
                    (at, case.prove(&system.instantiate(&lemmas[at].fact, head), effort))
                }),
            );
        }
        answers
    }
}
