//! The results of the analyses, in the report's words.

use std::collections::BTreeMap;
use std::sync::Arc;

use invaria_analysis::{self as analysis, Evidence, Findings, SolverUse};
use invaria_base::{Diagnostic, Position, Stop};
use invaria_logic::{Formula, Scope, Smt, SolverFault, Term, Var};
use invaria_program::{CheckId, CheckKind, PointKind, Program};
use invaria_report::{
    Check, Counterexample, Input, Invariant, Outcome, Point, Report, Status, Variable,
};

use super::options::KINDS;
use crate::Options;
use crate::page::plotted;
use crate::samples::blank_report;

/// Builds the report on a program.
pub struct Describer<'a> {
    program: &'a Program,
    options: &'a Options,
    report: Report,
    /// The failures that were met, one for each line and kind.
    noted: BTreeMap<(Position, CheckKind), String>,
    /// The lines of the source files that were quoted.
    sources: BTreeMap<Arc<str>, Vec<String>>,
}

impl<'a> Describer<'a> {
    pub fn new(program: &'a Program, options: &'a Options) -> Describer<'a> {
        let (assumptions, warnings) = (program.assumptions.clone(), program.warnings.clone());
        let report = Report { assumptions, warnings, ..blank_report(options, &Default::default()) };
        Describer { program, options, report, noted: BTreeMap::new(), sources: BTreeMap::new() }
    }

    /// Adds what was found for one entry.
    pub fn add(&mut self, points: &[Findings], solver: &SolverUse, stop: Option<Stop>) {
        for findings in points {
            let mut point = self.point(findings);
            if self.options.plots {
                point.plotted = plotted(&point.variables, &point.scope(), &[&findings.samples]);
            }
            self.report.points.push(point);
        }
        let asked = self.options.program.solver.as_deref().filter(|name| *name != "auto");
        if solver.answered {
            self.report.provenance.solver = asked.unwrap_or("z3").into();
        }
        // Under `auto`, Z3 is optional.
        let fault = solver
            .fault
            .iter()
            .filter(|own| asked.is_some() || !matches!(own, SolverFault::Missing(_)));
        for warning in fault.map(|own| Diagnostic::new(own.to_string())) {
            if !self.report.warnings.contains(&warning) {
                self.report.warnings.push(warning);
            }
        }
        stop.into_iter().for_each(|stop| self.report.cut_short(stop));
    }

    fn point(&mut self, findings: &Findings) -> Point {
        let scope = &self.program.scope;
        let invariant = |(formula, evidence): &(Formula, Evidence)| match *evidence {
            Evidence::Proved => Invariant::new(formula, scope, Status::Proved),
            Evidence::Bounded(depth) => {
                Invariant { depth: Some(depth), ..Invariant::new(formula, scope, Status::Bounded) }
            }
            Evidence::Likely => Invariant::new(formula, scope, Status::Likely),
        };
        let mut invariants: Vec<_> = findings.facts.iter().map(invariant).collect();
        invariants.sort_by_key(|own| (std::cmp::Reverse(own.status), own.kind));
        Point {
            samples: findings.samples.rows as u64,
            invariants,
            proof: findings.proof.iter().map(|fact| scope.text(fact)).collect(),
            definition: definition(scope, &self.program.points[findings.point], &findings.proof),
            ..self.bare_point(findings.point)
        }
    }

    /// The name, the place and the variables of a point.
    pub fn bare_point(&mut self, point: invaria_program::PointId) -> Point {
        let (scope, point) = (&self.program.scope, &self.program.points[point]);
        Point {
            name: point.name.clone(),
            function: (point.kind != PointKind::Location)
                .then(|| self.program.functions[point.function].name.clone()),
            position: point.position.clone(),
            source: point.position.as_ref().and_then(|position| self.source_line(position)),
            variables: point.names().map(|var| Variable::new(scope.name(var), var.sort)).collect(),

            ..Point::default()
        }
    }

    fn source_line(&mut self, Position { file, line, .. }: &Position) -> Option<String> {
        let lines = self.sources.entry(file.clone()).or_insert_with(|| {
            let path = std::path::Path::new(&**file);
            let bytes =
                if path.is_file() { std::fs::read(path).unwrap_or_default() } else { Vec::new() };
            String::from_utf8_lossy(&bytes).lines().map(|line| line.trim().to_owned()).collect()
        });
        lines.get(line.checked_sub(1)? as usize).cloned()
    }

    /// Notes a failure that a run came across.
    pub fn note(&mut self, failure: &analysis::Counterexample) {
        let check = &self.program.checks[failure.check];
        let what = match check.kind {
            CheckKind::Assert => "fails",
            CheckKind::Division => "divides by zero",
            CheckKind::Bounds => "is an invalid access",
            CheckKind::Overflow => "overflows",
        };
        let place = (Position { column: 0, ..check.position.clone() }, check.kind);
        let mut run = counterexample(self.program, failure);
        run.inputs.retain(|input| !(input.name.starts_with("\\offset(") && input.value == "0"));
        // Memory is long, and the rest would be cut off behind it.
        run.inputs.sort_by_key(|input| input.value.starts_with('{'));
        let message = format!("`{}` {what} with {}", check.text, run.describe());
        self.noted.entry(place).or_insert(message);
    }

    /// Adds the verdict on one check.
    pub fn judge(&mut self, check: CheckId, verdict: &analysis::Verdict) {
        let outcome = match verdict {
            analysis::Verdict::Proved(facts) => Outcome::Proved { facts: facts.clone() },
            analysis::Verdict::Broken(failure) => {
                Outcome::Broken { counterexample: counterexample(self.program, failure) }
            }
            analysis::Verdict::Unknown(reason) => Outcome::Unknown { reason: reason.clone() },
        };
        let check = &self.program.checks[check];
        let kind =
            KINDS.iter().filter(|(_, kind)| *kind == check.kind).map(|(name, _)| *name).collect();
        self.report.checks.push(Check {
            kind,
            text: check.text.clone(),
            position: check.position.clone(),
            outcome,
        });
    }

    pub fn finish(mut self) -> Report {
        let notes = self
            .noted
            .into_iter()
            .map(|((position, _), message)| Diagnostic::at(position, message));
        self.report.notes.extend(notes);
        self.report.points.sort_by(|a, b| a.position.cmp(&b.position));
        self.report.checks.sort_by(|a, b| a.position.cmp(&b.position));
        self.report
    }
}

/// The `define-fun` that gives a predicate the meaning `facts`.
fn definition(scope: &Scope, point: &invaria_program::Point, facts: &[Formula]) -> Option<String> {
    (point.kind == PointKind::Location).then_some(())?;
    let symbol = |term: &Term| {
        Smt::quote(scope.name(term.as_var().filter(|var| var.bound_depth().is_none())?))
    };
    let parameter =
        |&var: &Var| Some(format!("({} {})", symbol(&var.into())?, Smt::sort(var.sort)?));
    let parameters: Vec<_> = point.variables.iter().map(parameter).collect::<Option<_>>()?;
    let body = Smt { symbol: &symbol, for_solver: true }.term(&Term::all(facts.to_vec()))?;
    Some(format!(
        "(define-fun {} ({}) Bool {body})",
        Smt::quote(&point.name)?,
        parameters.join(" ")
    ))
}

/// `failure` as the report shows it.
pub fn counterexample(program: &Program, failure: &analysis::Counterexample) -> Counterexample {
    let input = |own: &analysis::Input| Input {
        name: own.name.clone(),
        value: own.value.to_string(),
        line: own.line,
    };
    let line = program.checks[failure.check].position.line;
    Counterexample {
        inputs: failure.inputs.iter().map(input).collect(),
        line,
        path: failure.path.clone(),
    }
}
