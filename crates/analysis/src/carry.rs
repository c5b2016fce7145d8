//! Facts that samples alone do not suggest, carried from where they arise to where they are
//! reported: those about the elements of arrays, and those that hold on only some ways to a point.

use invaria_logic::{Atoms, Constraint, Formula, Op, Sign, Term, Var};
use invaria_mine::Family;
use invaria_program::{PointKind, PredicateId};
use invaria_proof::Lemma;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::engine::Engine;
use crate::guess::arrays::{Walk, is_supported, walks};
use crate::guess::outcomes::outcomes;
use crate::guess::{project, tidy};
use crate::states::States;
use crate::step::{Step, reads_array, says_type};
use crate::views::Views;

/// The rows that candidates are tried on.
const ROWS: usize = 200;
/// The most ways into one predicate that are followed.
const MAX_WAYS: usize = 12;
/// The most candidates that are carried to one predicate.
const MAX_CARRIED: usize = 32;

/// A fact as the steps say it, which is easy to push through them, and the lemma that stands for it.
#[derive(Clone)]
struct Claim {
    fact: Formula,
    /// What it says when its loop ends.
    finals: Vec<Formula>,
    lemma: Lemma,
}

/// Proves what it can at the cuts, and if `to_points`, at the points. Gives the wording of each
/// lemma that a point can show.
pub fn carry(engine: &mut Engine, to_points: bool) -> FxHashMap<Lemma, Formula> {
    let families = engine.settings.mining.families;
    let states = engine.states().iter().map(|own| own.thinned(ROWS)).collect();
    let mut carrier = Carrier { states, claims: Vec::new(), worded: FxHashMap::default() };
    if families.contains(Family::Array) {
        engine.tell("proving facts about arrays");
        for cut in engine.cuts().take_while(|_| engine.settings.deadline.check().is_ok()) {
            carrier.guess_at_cut(engine, cut);
        }
        carrier.prove(engine);
    }
    let points =
        engine.task.points.values().filter(|&&id| engine.system.predicates[id].cut.is_none());
    for &point in points.take_while(|_| to_points && engine.settings.deadline.check().is_ok()) {
        carrier.guess_at_point(engine, point);
    }
    carrier.prove(engine);
    carrier.worded
}

struct Carrier {
    states: Vec<States>,
    claims: Vec<Claim>,
    worded: FxHashMap<Lemma, Formula>,
}

impl Carrier {
    /// Keeps the claims that can be proved, but not those with a condition that proved needless.
    fn prove(&mut self, engine: &mut Engine) {
        engine.offer_hard(self.claims.iter().map(|own| own.lemma.clone()).collect());
        self.claims.retain(|own| engine.proof.lemmas().contains(&own.lemma));
        let all =
            self.claims.iter().map(|own| (own.lemma.predicate, own.fact.clone())).collect_vec();
        self.claims.retain(|own| match own.fact.as_app() {
            Some((Op::Implies, [_, then])) => !all.contains(&(own.lemma.predicate, then.clone())),
            _ => true,
        });
    }

    fn add(
        &mut self,
        engine: &Engine,
        predicate: PredicateId,
        fact: Formula,
        finals: Vec<Formula>,
    ) {
        let (own, task) = (&engine.system.predicates[predicate], engine.task);
        let views = Views { task, views: &own.views, states: &self.states[predicate] };
        let words = views.folded(&fact);
        let lemma = Lemma::new(predicate, views.unfolded(&words));
        let names = own.point.map(|point| task.program.points[point].names().collect_vec());
        let is_stated = names.is_some_and(|names| views.is_stated_in(&words, &names));
        if (is_stated || own.cut.is_some()) && self.claims.iter().all(|own| own.lemma != lemma) {
            self.worded.extend(is_stated.then(|| (lemma.clone(), words)));
            self.claims.push(Claim { fact, finals, lemma });
        }
    }

    /// What is known at the end of `step`.
    fn after(&self, engine: &Engine, step: &Step, target: PredicateId) -> Vec<Formula> {
        let source = step.clause.source;
        let claims = self.claims.iter().filter(|own| Some(own.lemma.predicate) == source);
        let claims = claims.flat_map(|own| [&own.fact].into_iter().chain(&own.finals).cloned());
        let proved = source.map(|source| engine.proof.facts(source)).unwrap_or_default();
        let (proved, mut atoms) = (proved.iter().filter(|own| !reads_array(own)), Atoms::default());
        let tests = step.tests.iter().filter_map(|test| atoms.constraint(test)).collect_vec();
        // A loop ends where its test has just failed, which is the very edge of its invariant.
        let equations = proved.filter_map(|fact| {
            let own = atoms.constraint(fact)?;
            let is_tight =
                tests.iter().any(|test| test.sign != Sign::Zero && test.poly == -&own.poly);
            (own.sign == Sign::Zero || is_tight)
                .then(|| atoms.formula(&Constraint { sign: Sign::Zero, ..own }))
        });
        let known = equations.chain(claims.filter(|_| !step.is_loop())).collect_vec();
        let found = project(step, &known, &self.states[target].parameters).into_iter();
        let ignores_index = |part: &Term| matches!(part.as_app(), Some((Op::Forall, [index, .., body])) if !body.subterms().contains(index));
        let found = found.filter(|own| !says_type(engine.task, own)).map(|own| tidy(&own));
        found.filter(|own| !own.subterms().any(ignores_index)).unique().collect()
    }

    fn guess_at_cut(&mut self, engine: &Engine, cut: PredicateId) {
        let states = &self.states[cut];
        if states.parameters.iter().all(|var| var.sort.element().is_none()) {
            return;
        }
        let (turns, entries) = engine.turns_and_entries(cut);
        let mut found = Vec::new();
        for Walk { fact, finals, separation } in walks(engine.task, &turns, &entries, states) {
            for condition in [Term::TRUE].into_iter().chain(separation) {
                let under = |fact: &Formula| condition.with(Op::Implies, fact);
                found.push((under(&fact), finals.iter().map(under).collect()));
            }
        }
        let steps = entries.iter().chain(&turns).take(MAX_WAYS);
        let ways = steps.map(|step| self.after(engine, step, cut)).collect_vec();
        let is_quantified =
            |own: &&Formula| own.subterms().any(|part| matches!(part, Term::App(Op::Forall, _)));
        let brought =
            ways.iter().flatten().filter(is_quantified).filter(|own| is_supported(own, states));
        let mut more = brought.take(MAX_CARRIED).cloned().collect_vec();
        // A loop that jumps about, as a binary search does, still knows the elements at its edges.
        if found.is_empty() && engine.settings.mining.families.contains(Family::Conditional) {
            more.extend(outcomes(&ways, states, &|_| false));
        }
        for (fact, finals) in found.into_iter().chain(more.into_iter().map(|own| (own, Vec::new())))
        {
            self.add(engine, cut, fact, finals);
        }
    }

    fn guess_at_point(&mut self, engine: &Engine, predicate: PredicateId) {
        let (program, states) = (engine.task.program, &self.states[predicate]);
        let Some(point) = engine.system.predicates[predicate].point else { return };
        let (point, families) = (&program.points[point], engine.settings.mining.families);
        let views = Views { task: engine.task, views: &point.views, states };
        let names = point.names().collect_vec();
        let is_wanted = |own: &Formula| {
            (families.contains(Family::Array) || !reads_array(own))
                && views.is_stated_in(&views.folded(own), &names)
        };
        let after =
            |step| self.after(engine, step, predicate).into_iter().filter(is_wanted).collect_vec();
        let ways = engine.steps_into(predicate).take(MAX_WAYS).map(after).unique().collect_vec();
        let always =
            ways.iter().flatten().filter(|own| reads_array(own) && is_supported(own, states));
        let mut found = always.take(MAX_CARRIED).cloned().collect_vec();
        if point.kind == PointKind::Exit && families.contains(Family::Conditional) {
            let has_copy = |var| {
                point.variables.iter().any(|&own| program.variable(own).entry_value_of == Some(var))
            };
            let is_result = |var: Var| {
                program.functions[point.function].results.contains(&var) || has_copy(var)
            };
            found.extend(outcomes(&ways, states, &is_result));
        }
        found.into_iter().for_each(|fact| self.add(engine, predicate, fact, Vec::new()));
    }
}
