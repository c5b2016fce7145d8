//! Linear Horn clauses, in SMT-LIB or in Z3's rules and queries, and SyGuS invariant problems.
//!
//! Each predicate becomes a location with variables of its own, each clause a relation between two
//! of them, and each query a relation that leads to a failing assertion.

use invaria_base::{Diagnostic, Position};
use invaria_logic::{Formula, Op, Sexp, SexpError, SmtReader, Sort, Term, Var};
use invaria_program::{
    Check, CheckKind, Command, Entry, Function, Location, Point, PointKind, Program, Variable,
};
use itertools::Itertools;

/// The commands that do not change the problem.
const IGNORED: [&str; 6] =
    ["set-logic", "set-info", "set-option", "set-feature", "get-model", "get-proof"];

/// The three ways to state a problem, which also differ in how it is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// `assert` and `check-sat`, where `sat` means safe.
    Horn,
    /// `rule` and `query`, where `unsat` means safe.
    Rules,
    /// `synth-inv` and `check-synth`.
    Sygus,
}

type Read<T = ()> = Result<T, SexpError>;

/// Reads `text` as the file `name`. The program's points are the predicates, as they are declared.
pub fn read(name: &str, text: &str) -> Result<(Program, Dialect), Diagnostic> {
    let located =
        |error: SexpError| Diagnostic::at(Position::line(name, error.line), error.message);
    let commands = Sexp::parse_all(text.trim_start_matches('\u{feff}')).map_err(located)?;
    let (program, graph) = (Program::default(), Function::new(name));
    let mut reader = Reader {
        name,
        terms: SmtReader::default(),
        program,
        graph,
        ends: Vec::new(),
        dialect: Dialect::Horn,
    };
    let is = |verbs: &[&str], command: &Sexp| {
        command.application().is_some_and(|(verb, _)| verbs.contains(&verb))
    };
    // As in a solver, the answer is to what comes before the question.
    let commands = commands
        .iter()
        .take_while(|own| !is(&["exit", "check-sat", "check-synth"], own))
        .collect_vec();
    if let Some(axiom) = commands.iter().find(|own| is(&["assert"], own))
        && commands.iter().any(|own| is(&["rule", "query"], own))
    {
        return Err(located(axiom.error("`assert` is not supported beside rules and queries")));
    }
    let mut later = commands.iter().skip_while(|own| !is(&["query"], own));
    if let Some(rule) = later.find(|own| is(&["rule"], own)) {
        return Err(located(rule.error("a rule after a query is not supported")));
    }
    commands.iter().try_for_each(|command| reader.command(command)).map_err(located)?;
    let Reader { mut program, graph, dialect, .. } = reader;
    if !graph.edges.iter().any(|edge| matches!(edge.command, Command::Relation { .. })) {
        return Err(Diagnostic::file(name, "there is no clause or constraint"));
    }
    program.functions.push(graph);
    program.entries.push(Entry { start: 0, function: 0, alone: false });
    Ok((program, dialect))
}

struct Reader<'a> {
    name: &'a str,
    terms: SmtReader<'a>,
    program: Program,
    graph: Function,
    /// For each predicate, the location that clauses lead to, and the one that they leave from.
    ends: Vec<[Location; 2]>,
    dialect: Dialect,
}

impl<'a> Reader<'a> {
    fn command(&mut self, command: &Sexp<'a>) -> Read {
        let (verb, operands) =
            command.application().ok_or_else(|| command.error("expected a command"))?;
        match (verb, operands) {
            _ if IGNORED.contains(&verb) => Ok(()),
            ("define-fun", _) => self.terms.define(command).map(drop),
            ("declare-rel", [name, sorts, ..]) | ("declare-fun", [name, sorts, _]) => {
                if verb == "declare-fun" && SmtReader::sort(&operands[2])? != Sort::Bool {
                    return Err(command.error("in Horn clauses, only predicates may be declared"));
                }
                let sorts: Vec<_> = sorts.list()?.iter().map(SmtReader::sort).try_collect()?;
                let names = (0..sorts.len()).map(|at| format!("x{at}")).collect_vec();
                self.predicate(name, names.iter().map(String::as_str).zip(sorts).collect())
            }
            ("synth-inv" | "synth-fun", [name, parameters, rest @ ..]) => {
                self.dialect = Dialect::Sygus;
                match (verb, rest) {
                    ("synth-inv", []) => {}
                    ("synth-fun", [sort]) if SmtReader::sort(sort)? == Sort::Bool => {}
                    _ => {
                        return Err(
                            command.error("only an invariant without a grammar can be synthesised")
                        );
                    }
                }
                self.predicate(name, SmtReader::sorted_names(parameters)?)
            }
            ("declare-var" | "declare-primed-var", [name, sort]) => {
                self.variable(name.word()?, SmtReader::sort(sort)?);
                Ok(())
            }
            ("assert" | "constraint" | "rule", [clause, ..]) => {
                let clause = self.universal(clause, true)?;
                self.clause(&clause, command)
            }
            ("query", [goal, ..]) => {
                self.dialect = Dialect::Rules;
                let reached = match goal.word().ok().and_then(|name| self.terms.relation(name)) {
                    Some(predicate) => {
                        let anything = self.copies(predicate);
                        self.terms.apply_relation(predicate, anything)
                    }
                    None => self.universal(goal, false)?,
                };
                self.clause(&!reached, command)
            }
            ("inv-constraint", [invariant, pre, trans, post]) => {
                self.invariant_problem(invariant, [pre, trans, post])
            }
            _ => Err(command
                .error(format!("`{verb}` is not supported, or does not take these operands"))),
        }
    }

    fn variable(&mut self, name: &'a str, sort: Sort) {
        let var = self.program.declare(name, sort, Variable::default());
        self.terms.bind(name, var.into());
    }

    /// New variables like those of `predicate`.
    fn copies(&mut self, predicate: usize) -> Vec<Term> {
        let originals = self.program.points[predicate].variables.clone();
        originals
            .iter()
            .map(|var| self.program.declare("any", var.sort, Variable::default()).into())
            .collect()
    }

    fn predicate(&mut self, name: &Sexp<'a>, parameters: Vec<(&str, Sort)>) -> Read {
        if !self.terms.declare_relation(name.word()?, parameters.iter().map(|own| own.1).collect())
        {
            return Err(name.error("this predicate is declared twice"));
        }
        let variables = parameters
            .iter()
            .map(|&(name, sort)| self.program.declare(name, sort, Variable::default()))
            .collect();
        let before = self.graph.location();
        self.ends.push([before, self.graph.append(before, Command::Observe(self.ends.len()), 0)]);
        let position = Some(Position::line(self.name, name.line));
        self.program.points.push(Point {
            name: name.word()?.into(),
            kind: PointKind::Location,
            function: 0,
            position,
            variables,
            views: Vec::new(),
        });
        Ok(())
    }

    /// `formula` without its leading quantifiers: universal ones if it is `asserted`, else existential.
    fn universal(&mut self, formula: &Sexp<'a>, asserted: bool) -> Read<Formula> {
        match formula.application() {
            Some((word @ ("forall" | "exists"), [bound, body]))
                if (word == "forall") == asserted =>
            {
                let bound = SmtReader::sorted_names(bound)?;
                bound.iter().for_each(|&(name, sort)| self.variable(name, sort));
                let body = self.universal(body, asserted);
                bound.iter().for_each(|(name, _)| self.terms.unbind(name));
                body
            }
            Some(("not", [inner])) => Ok(!self.universal(inner, !asserted)?),
            Some(("!", [inner, ..])) => self.universal(inner, asserted),
            Some(("=>", [body, head])) if asserted => {
                Ok(self.universal(body, false)?.with(Op::Implies, self.universal(head, true)?))
            }
            _ => self.terms.term_of(formula, Sort::Bool),
        }
    }

    fn invariant_problem(&mut self, invariant: &Sexp<'a>, parts: [&Sexp<'a>; 3]) -> Read {
        let predicate = self
            .terms
            .relation(invariant.word()?)
            .ok_or_else(|| invariant.error("no `synth-inv` declares this"))?;
        let (now, next) = (self.copies(predicate), self.copies(predicate));
        let both = [&now[..], &next].concat();
        let apply = |part: &Sexp, arguments: &[Term]| {
            let function = self.terms.definitions.get(part.word()?).filter(|function| {
                function.body.sort() == Sort::Bool
                    && function
                        .parameters
                        .iter()
                        .map(|var| var.sort)
                        .eq(arguments.iter().map(Term::sort))
            });
            function.map(|function| function.apply(arguments)).ok_or_else(|| {
                part.error("this is not defined, or does not fit the invariant's parameters")
            })
        };
        let [pre, trans, post] =
            [apply(parts[0], &now)?, apply(parts[1], &both)?, apply(parts[2], &now)?];
        let [before, after] =
            [now, next].map(|arguments| self.terms.apply_relation(predicate, arguments));
        let clauses = [
            pre.with(Op::Implies, &before),
            Term::all([before.clone(), trans]).with(Op::Implies, after),
            before.with(Op::Implies, post),
        ];
        clauses.iter().zip(parts).try_for_each(|(clause, part)| self.clause(clause, part))
    }

    fn clause(&mut self, clause: &Formula, source: &Sexp) -> Read {
        let (mut tests, mut premises, mut heads) = (Vec::new(), Vec::new(), Vec::new());
        for (part, truth) in conjuncts(clause, false) {
            match self.terms.application(part) {
                Some(application) => {
                    if truth { &mut premises } else { &mut heads }.push(application)
                }
                None if part.subterms().any(|own| self.terms.application(own).is_some()) => {
                    return Err(source.error(
                        "this is no Horn clause: a predicate stands inside a larger formula",
                    ));
                }
                None => tests.push(if truth { part.clone() } else { !part.clone() }),
            }
        }
        if premises.len() > 1 || heads.len() > 1 {
            return Err(source.error("only linear Horn clauses are supported: one predicate in the body, and one in the head"));
        }
        let parameters =
            |predicate: usize| self.program.points[predicate].variables.iter().copied();
        let updates: Vec<_> = heads
            .iter()
            .flat_map(|(predicate, arguments)| parameters(*predicate).zip(arguments.clone()))
            .collect();
        let matched = premises
            .iter()
            .flat_map(|(predicate, arguments)| arguments.iter().zip(parameters(*predicate)));
        let mentioned = tests
            .iter()
            .chain(updates.iter().map(|own| &own.1))
            .chain(premises.iter().flat_map(|own| &own.1));
        let chosen: Vec<Var> = mentioned.flat_map(Term::occurrences).unique().collect();
        let holds =
            Term::all(matched.map(|(argument, var)| argument.with(Op::Eq, var)).chain(tests));

        let line = source.line as u32;
        let from =
            premises.first().map_or(Function::ENTRY, |(predicate, _)| self.ends[*predicate][1]);
        let to = heads
            .first()
            .map_or_else(|| self.graph.location(), |(predicate, _)| self.ends[*predicate][0]);
        self.graph.connect(from, to, Command::Relation { chosen, holds, updates }, line);
        if heads.is_empty() {
            self.graph.connect(
                to,
                Function::EXIT,
                Command::Check(self.program.checks.len(), Term::FALSE),
                line,
            );
            let position = Position::line(self.name, source.line);
            self.program.checks.push(Check {
                kind: CheckKind::Assert,
                function: 0,
                position,
                text: "the query".into(),
            });
        }
        Ok(())
    }
}

/// The formulas, each with its truth, that together say that `formula` has `truth`.
fn conjuncts(formula: &Formula, truth: bool) -> Vec<(&Formula, bool)> {
    match (formula.as_app(), truth) {
        (Some((Op::Not, [inner])), _) => conjuncts(inner, !truth),
        (Some((Op::And, parts)), true) | (Some((Op::Or, parts)), false) => {
            parts.iter().flat_map(|part| conjuncts(part, truth)).collect()
        }
        (Some((Op::Implies, [body, head])), false) => {
            [conjuncts(body, true), conjuncts(head, false)].concat()
        }
        _ => vec![(formula, truth)],
    }
}
