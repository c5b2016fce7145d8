//! Preconditions, in the report's words.

use std::path::PathBuf;

use clap::Args;
use invaria_analysis::linear::Pass;
use invaria_analysis::{self as analysis, Example, Listed, Termination};
use invaria_base::{Budget, Diagnostic};
use invaria_logic::{Formula, Op, Scope, Term, shortlist};
use invaria_program::{CheckKind, PointKind, Program};
use invaria_report::{
    Condition, Counterexample, Input, Invariant, Loop, Point, Precondition, Report, Status,
    Variable,
};
use itertools::Itertools;

use super::describe::{Describer, counterexample};
use super::requires::{Spelling, with_short_floats};
use super::{Checks, each_entry};
use crate::page::plotted;
use crate::{InputKind, Options};

/// How to find preconditions. Each field is also a command-line option.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Polyhedral passes")]
pub struct PreOptions {
    /// List an invariant and a convex sufficient condition at every point, as is always done for Banal's language
    #[arg(long)]
    pub listing: bool,
    /// Forwards: keep the first N turns of each loop apart [default: 0]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=64))]
    pub unroll: Option<u32>,
    /// Forwards: go round each loop N times before widening [default: 2]
    #[arg(long, value_name = "N")]
    pub widening_delay: Option<u32>,
    /// Forwards: make N decreasing iterations after widening [default: 2]
    #[arg(long, value_name = "N")]
    pub decreasing: Option<u32>,
    /// Backwards: keep the first N turns of each loop apart [default: 0]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=64))]
    pub backward_unroll: Option<u32>,
    /// Backwards: go round each loop N times before the lower widening [default: 4]
    #[arg(long, value_name = "N")]
    pub lower_widening_delay: Option<u32>,
    /// Backwards: make N increasing iterations after the lower widening [default: 2]
    #[arg(long, value_name = "N")]
    pub increasing: Option<u32>,
}

impl PreOptions {
    fn passes(&self) -> [Pass; 2] {
        let pass = |usual: Pass, [unroll, delay, refine]: [Option<u32>; 3]| Pass {
            unroll: unroll.unwrap_or(usual.unroll),
            delay: delay.unwrap_or(usual.delay),
            refine: refine.unwrap_or(usual.refine),
        };
        [
            pass(Pass::FORWARD, [self.unroll, self.widening_delay, self.decreasing]),
            pass(
                Pass::BACKWARD,
                [self.backward_unroll, self.lower_widening_delay, self.increasing],
            ),
        ]
    }
}

/// The inputs of each entry on which none of its `checks` can fail.
pub fn pre(
    inputs: &[PathBuf],
    checks: &Checks,
    asked: &PreOptions,
    options: &Options,
) -> Result<Report, Diagnostic> {
    let is_banal = InputKind::of_all(inputs, options.input)? == InputKind::Banal;
    let (program, _) = &super::read_with(inputs, options, true)?;
    let results = each_entry(program, options, |entry, settings| {
        let found = analysis::precondition(program, entry, &checks.check, asked.passes(), settings);
        let listed = (is_banal || asked.listing)
            .then(|| analysis::listing(program, entry, &checks.check, asked.passes(), settings));
        let sampled =
            (options.plots && listed.is_some()).then(|| analysis::sample(program, entry, settings));
        (found, listed.unwrap_or(Ok(Vec::new())), sampled.unwrap_or_default())
    })?;
    let mut describer = Describer::new(program, options);
    let mut points = Vec::new();
    for (found, listed, sampled) in &results {
        describer.add(&[], &found.solver_use, found.stop.or(listed.as_ref().err().copied()));
        for own in listed.iter().flatten() {
            let mut point = point(program, own, &mut describer);
            if let Some(findings) = sampled.iter().find(|findings| findings.point == own.point) {
                point.plotted = plotted(&point.variables, &point.scope(), &[&findings.samples]);
            }
            points.push(point);
        }
    }
    let mut report = describer.finish();
    report.points = points.into_iter().sorted_by(|a, b| a.position.cmp(&b.position)).collect();
    report.assumptions.retain(|own| !is_checked(own, checks));
    report.preconditions =
        results.iter().map(|(found, ..)| precondition(found, is_banal)).collect();
    if report.preconditions.iter().any(|own| !own.weakest && own.condition.text == "false") {
        report.cut_short("no input was proved safe");
    }
    report.precondition = report.preconditions.pop_if(|_| results.len() == 1);
    Ok(report)
}

/// Whether `assumption` is that a kind of failure does not happen which the condition rules out.
fn is_checked(assumption: &str, checks: &Checks) -> bool {
    let kind = match assumption {
        "no signed overflow" => CheckKind::Overflow,
        "no division by zero" => CheckKind::Division,
        "no invalid access" => CheckKind::Bounds,
        _ => return false,
    };
    checks.check.contains(&kind)
}

fn condition(formula: &Formula, scope: &Scope) -> Condition {
    let Invariant { text, smt, .. } = Invariant::new(formula, scope, Status::Proved);
    Condition { text: with_short_floats(text), smt }
}

fn point(program: &Program, listed: &Listed, describer: &mut Describer) -> Point {
    let proved = |own: &Formula| Invariant::new(own, &program.scope, Status::Proved);
    Point {
        invariants: listed.invariant.iter().map(proved).collect(),
        sufficient: listed.sufficient.as_ref().map(|own| condition(own, &program.scope)),
        ..describer.bare_point(listed.point)
    }
}

/// `found` as the report shows it. If `is_whole`, the condition restates what the inputs start as.
fn precondition(found: &analysis::Precondition, is_whole: bool) -> Precondition {
    let program = &found.program;
    let mut spelling = Spelling::new(program);
    let formula = if is_whole { with_ranges(found) } else { found.condition.clone() };
    let formula = spelling.in_source_terms(&formula);
    let undecided = found.undecided.as_ref().map(|own| spelling.in_source_terms(own));
    let symbols = undecided.iter().chain([&formula]).flat_map(Term::occurrences).sorted().dedup();
    let loops = found.loops.iter().map(|Termination { function, point, ranking }| {
        let point = point.map(|own| &program.points[own]).filter(|own| own.kind == PointKind::Loop);
        Loop {
            name: point.map_or(&program.functions[*function].name, |own| &own.name).clone(),
            terminates: ranking.is_some(),
            ranking: ranking.clone().unwrap_or_default(),
        }
    });
    Precondition {
        function: program.functions[program.entries[0].function].name.clone(),
        condition: condition(&formula, &spelling.scope),
        weakest: undecided.is_none(),
        undecided: undecided.as_ref().map(|own| condition(own, &spelling.scope)),
        variables: symbols.map(|var| Variable::new(spelling.scope.name(var), var.sort)).collect(),
        acsl: spelling.contract(&formula),
        c: spelling.assertions(&formula),
        counterexample: found.example.as_ref().map(|own| example(program, own)),
        terminates: found.loops.iter().all(|own| own.ranking.is_some()),
        loops: loops.collect(),
    }
}

/// The condition, and the bounds that the program itself sets on the inputs in it.
fn with_ranges(found: &analysis::Precondition) -> Formula {
    let mentioned = found.condition.variables();
    let ranges = mentioned.iter().filter_map(|&var| {
        let range = found.program.variable(var).usual.as_ref()?;
        Some(range.contains(&var.into()))
    });
    let given = found.given.iter().filter(|own| !own.variables().is_disjoint(&mentioned)).cloned();
    let all = Term::all([found.condition.clone()].into_iter().chain(ranges).chain(given));
    let parts = all.operands_of(Op::And);
    let kept =
        shortlist(&[], parts, &mut Budget::unlimited()).into_iter().map(|at| parts[at].clone());
    Term::all(
        kept.sorted_by_key(|own| (own.variables(), matches!(own, Term::App(Op::Le | Op::Lt, _)))),
    )
}

fn example(program: &Program, example: &Example) -> Counterexample {
    let mut found = match example {
        Example::Run(run) => counterexample(program, run),
        Example::Inputs(values) => {
            let input = |(var, value): &(_, invaria_logic::Value)| Input {
                name: program.scope.name(*var).into(),
                value: value.to_string(),
                line: 0,
            };
            Counterexample {
                inputs: values.iter().map(input).collect(),
                ..Counterexample::default()
            }
        }
    };
    // A run shows only those cells of an array that were solved for, and 0 is what the solver likes.
    let is_blank =
        |cells: &str| cells.split(", ").all(|own| own.is_empty() || own.ends_with("= 0"));
    let is_dull = |Input { name, value, .. }: &Input| match value.strip_prefix('{') {
        Some(cells) => is_blank(cells.trim_end_matches('}')),
        None => name.starts_with("offset(") && value == "0",
    };
    found.inputs.retain(|own| !is_dull(own));
    found
}
