//! A proof's clauses in SMT-LIB: to confirm it, or to ask a Horn engine for more lemmas.

use std::fmt::Write;

use invaria_logic::{Formula, Script, Smt, Term};
use invaria_program::horn::{Application, Clause, Head};
use invaria_program::{CheckId, PredicateId};
use itertools::Itertools;

use crate::Proof;

impl Proof<'_> {
    /// The name of a predicate in these problems.
    pub fn symbol(predicate: PredicateId) -> String {
        format!("inv{predicate}")
    }

    /// A problem in which any solver answers `unsat` to every `check-sat`, which confirms that the
    /// lemmas are inductive and that `checks` pass. Its definitions are local, so that several may
    /// follow each other.
    pub fn certificate(&self, checks: &[CheckId]) -> Option<String> {
        let mut text = String::from("(push 1)\n");
        let mut spelled_out = Vec::new();
        for (id, predicate) in self.cuts() {
            // What SMT-LIB has no operation for cannot stand in a definition.
            let (plain, foreign): (Vec<_>, Vec<_>) =
                self.facts(id).into_iter().partition(Script::is_native);
            for fact in plain.iter().chain(&foreign) {
                writeln!(text, "; {}", self.system.scope.text(fact).replace(char::is_control, " "))
                    .ok()?;
            }
            let mut script = Script::default();
            let parameters: Vec<_> = predicate
                .iter()
                .map(|&var| {
                    Some(format!("({} {})", script.term(&var.into())?, Smt::sort(var.sort)?))
                })
                .collect::<Option<_>>()?;
            let body = script.term(&Term::all(plain))?;
            writeln!(
                text,
                "(define-fun {} ({}) Bool {body})",
                Proof::symbol(id),
                parameters.join(" ")
            )
            .ok()?;
            spelled_out.push((id, Term::all(foreign)));
        }
        for clause in self.clauses(checks) {
            let (script, head) = self.write(clause, &spelled_out, true)?;
            writeln!(text, "(push 1)\n{script}(assert (not {head}))\n(check-sat)\n(pop 1)").ok()?;
        }
        Some(text + "(pop 1)\n")
    }

    /// Horn clauses whose solution, together with the lemmas, shows that `checks` pass.
    pub fn horn_problem(&self, checks: &[CheckId]) -> Option<String> {
        let mut text = String::new();
        for (id, parameters) in self.cuts() {
            let sorts: Vec<_> =
                parameters.iter().map(|var| Smt::sort(var.sort)).collect::<Option<_>>()?;
            writeln!(text, "(declare-fun {} ({}) Bool)", Proof::symbol(id), sorts.join(" "))
                .ok()?;
        }
        let is_linear = |fact: &Formula| {
            Script::is_native(fact)
                && invaria_logic::Atoms::default()
                    .constraint(fact)
                    .is_some_and(|own| own.poly.degree() == 1)
        };
        let known = self
            .cuts()
            .map(|(id, _)| (id, Term::all(self.facts(id).into_iter().filter(is_linear))))
            .collect_vec();
        for clause in self.clauses(checks) {
            let (script, head) = self.write(clause, &known, false)?;
            writeln!(text, "(assert {})", script.implying(&head)).ok()?;
        }
        Some(text)
    }

    fn cuts(&self) -> impl Iterator<Item = (PredicateId, &[invaria_logic::Var])> {
        let predicates = self.system.predicates.iter().enumerate();
        predicates.filter(|(_, own)| own.cut.is_some()).map(|(id, own)| (id, &own.parameters[..]))
    }

    fn clauses(&self, checks: &[CheckId]) -> impl Iterator<Item = &Clause> {
        self.system.clauses.iter().filter(|clause| match &clause.head {
            Head::Holds(head) => self.system.predicates[head.predicate].cut.is_some(),
            Head::Passes(check, _) => checks.contains(check),
        })
    }

    /// The body of `clause`, and its head. Each predicate of the body stands with its `extra`
    /// formula, and so does that of the head if `in_head`.
    fn write(
        &self,
        clause: &Clause,
        extra: &[(PredicateId, Formula)],
        in_head: bool,
    ) -> Option<(Script, String)> {
        let mut script = Script::default();
        let apply = |script: &mut Script, application: &Application, with_extra: bool| {
            let parameters = &self.system.predicates[application.predicate].parameters;
            let arguments = application
                .arguments
                .iter()
                .zip(parameters)
                .map(|(term, var)| script.term_as(term, var.sort));
            let (symbol, arguments) =
                (Proof::symbol(application.predicate), arguments.collect::<Option<Vec<_>>>()?);
            let call = if arguments.is_empty() {
                symbol
            } else {
                format!("({symbol} {})", arguments.join(" "))
            };
            match extra.iter().find(|(id, formula)| {
                with_extra && *id == application.predicate && *formula != Term::TRUE
            }) {
                Some((_, formula)) => Some(format!(
                    "(and {call} {})",
                    script.term(&self.system.instantiate(formula, application))?
                )),
                None => Some(call),
            }
        };
        let source = clause.source.map(|predicate| Application {
            predicate,
            arguments: self.system.predicates[predicate]
                .parameters
                .iter()
                .map(|&var| var.into())
                .collect(),
        });
        for premise in source.iter().chain(&clause.calls) {
            let premise = apply(&mut script, premise, true)?;
            script.assert_text(premise);
        }
        for constraint in &clause.constraints {
            script.assert(constraint);
        }
        let head = match &clause.head {
            Head::Holds(head) => apply(&mut script, head, in_head)?,
            Head::Passes(_, goal) => {
                script.assert(&!goal.clone());
                "false".into()
            }
        };
        Some((script, head))
    }
}
