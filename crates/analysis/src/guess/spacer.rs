//! Candidates from Z3's Horn engine. Its models are sometimes wrong, so they are only guesses too.

use invaria_logic::{Op, Sexp, SmtReader, Solver, Term};
use invaria_program::CheckId;
use invaria_proof::{Lemma, Proof};

/// Global guidance helps on loops, and the other settings keep every predicate in the model.
const PREAMBLE: &str = "(set-logic HORN)
(set-option :fp.spacer.global true)
(set-option :fp.xform.slice false)
(set-option :fp.xform.inline_linear false)
(set-option :fp.xform.inline_eager false)
(set-option :rlimit 6000000)
";

/// Lemmas that the engine claims to prove `checks` with.
pub fn lemmas(checks: &[CheckId], proof: &Proof, solver: &mut Solver) -> Option<Vec<Lemma>> {
    let reply = solver
        .run(&format!("{PREAMBLE}{}(check-sat)\n(get-model)", proof.horn_problem(checks)?))?;
    let items = Sexp::parse_all(&reply).ok()?;
    let model = items.iter().skip_while(|item| item.word() != Ok("sat")).nth(1)?.list().ok()?;
    let mut reader = SmtReader::default();
    // A definition with a quantifier is left out; the rest may be enough.
    model.iter().for_each(|definition| drop(reader.define(definition)));
    let lemmas = proof.system().predicates.iter().enumerate().filter_map(|(id, predicate)| {
        let arguments: Vec<Term> = predicate.parameters.iter().map(|&var| var.into()).collect();
        let definition = reader
            .definitions
            .get(Proof::symbol(id).as_str())
            .filter(|own| own.parameters.len() == arguments.len())?;
        let facts = definition.apply(&arguments).operands_of(Op::And).to_vec();
        Some(facts.into_iter().map(move |fact| Lemma::new(id, fact)))
    });
    Some(lemmas.flatten().collect())
}
