//! From StInG's models to their linear invariants.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use invaria_analysis::linear::Model;
pub use invaria_analysis::linear::{Method, Solution};
use invaria_base::{Deadline, Diagnostic, Position, Stop};
use invaria_front::sting;
use invaria_logic::Term;
use invaria_program::horn::System;
use invaria_program::{PredicateId, Program, Task};
use invaria_proof::Proof;
use invaria_report::{Invariant, Point, Report, Status, Transition, Variable};
use itertools::Itertools;

use crate::Options;
use crate::input::read_text;
use crate::samples::blank_report;

/// The rounds before widening in a model without `propsteps`.
const DEFAULT_DELAY: u32 = 2;
/// How long the checker may take over what was found before the deadline.
const GRACE: Duration = Duration::from_secs(2);

/// How to find linear invariants.
#[derive(Clone, Debug, Default, Args)]
pub struct LinearOptions {
    /// How to find linear invariants; auto combines farkas, ch79 and bhrz03
    #[arg(long, help_heading = "Linear invariants", default_value_t, value_parser = method_parser())]
    pub method: Method,

    /// For a model: say at each location which of farkas, ch79 and bhrz03 is stronger
    #[arg(long, help_heading = "Linear invariants")]
    pub compare: bool,
}

fn method_parser() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(Method::ALL.map(Method::name))
        .map(|name| Method::ALL.into_iter().find(|own| own.name() == name).unwrap_or_default())
}

/// A model that has been read, and the engines for it.
pub struct Analysis<'a> {
    /// The model, with a point for each location.
    pub program: &'a Program,
    /// For each location, the index of its facts in a [`Solution`], unless no path leads to it.
    pub locations: Vec<Option<PredicateId>>,
    /// The engines.
    pub model: Model<'a>,
    transitions: Vec<Transition>,
    deadline: &'a Deadline,
}

impl<'a> Analysis<'a> {
    /// Reads the model at `path`, and hands it to `work`.
    pub fn of<T>(
        path: &Path,
        deadline: &Deadline,
        work: impl FnOnce(&Analysis) -> T,
    ) -> Result<T, Diagnostic> {
        let (name, text) = read_text(path)?;
        let sting::Model { program, transitions, delay } = &sting::read(&name, &text)?;
        let task = Task::new(program, &program.entries[0], &[]);
        let system = System::new(&task);
        let locations = (0..program.points.len()).map(|id| task.points.get(&id).copied()).collect();
        let model = Model::new(&system, delay.unwrap_or(DEFAULT_DELAY), deadline);
        let transition = |(own, ends, line): &(String, [usize; 2], u32)| {
            let [from, to] = ends.map(|end| program.points[end].name.clone());
            let position = Position::line(&*name, (*line).into());
            Transition { name: own.clone(), from, to, position }
        };
        let transitions = transitions.iter().map(transition).collect();
        Ok(work(&Analysis { program, locations, model, transitions, deadline }))
    }

    /// Leaves in `solution` only what is proved.
    pub fn check(&self, solution: &mut Solution) -> Proof<'a> {
        let found = solution.clone();
        let proof = self.model.check(solution, self.deadline);
        let Err(stop) = self.deadline.check() else { return proof };
        *solution = found;
        solution.unfinished.push((Method::Auto, stop));
        self.model.check(solution, &Deadline::after(GRACE))
    }

    fn add_to(&self, report: &mut Report, options: &LinearOptions) {
        let methods = if options.compare { &Method::CLASSIC[..] } else { &[] };
        let mut rivals = self.model.solve_each(methods);
        let mut solution = match methods.iter().position(|&own| own == options.method) {
            Some(index) => rivals[index].clone(),
            None if options.compare && options.method == Method::Auto => {
                self.model.combine(&rivals)
            }
            None => self.model.solve(options.method),
        };
        let proof = self.check(&mut solution);
        for rival in &mut rivals {
            self.check(rival);
        }

        let scope = &self.program.scope;
        for (point, &predicate) in self.program.points.iter().zip(&self.locations) {
            let facts = predicate.map_or(vec![Term::FALSE], |predicate| proof.facts(predicate));
            let variable = |&var| Variable::new(scope.name(var), var.sort);
            let verdict = |((a, first), (b, second)): ((_, &Solution), _)| match predicate
                .map_or(Some(Ordering::Equal), |own| first.compare(second, own))
            {
                Some(Ordering::Less) => format!("{a} is stronger than {b}"),
                Some(Ordering::Greater) => format!("{b} is stronger than {a}"),
                Some(Ordering::Equal) => format!("{a} and {b} are equally strong"),
                None => format!("{a} and {b} are incomparable"),
            };
            report.points.push(Point {
                name: point.name.clone(),
                position: point.position.clone(),
                variables: point.variables.iter().map(variable).collect(),
                invariants: facts
                    .iter()
                    .map(|fact| Invariant::new(fact, scope, Status::Proved))
                    .collect(),
                notes: methods.iter().zip(&rivals).tuple_combinations().map(verdict).collect(),
                ..Point::default()
            });
        }
        report.transitions.extend(self.transitions.iter().cloned());
        report.warnings.extend(self.program.warnings.iter().cloned());
        for &(method, stop) in rivals.iter().chain([&solution]).flat_map(|own| &own.unfinished) {
            let note = Diagnostic::new(format!(
                "{method} reached its limit of effort, so its result may be weaker"
            ));
            match stop {
                Stop::Steps if report.notes.contains(&note) => {}
                Stop::Steps => report.notes.push(note),
                _ => report.cut_short(stop),
            }
        }
    }
}

/// The invariants of the models at `inputs`.
pub(crate) fn infer(inputs: &[PathBuf], options: &Options) -> Result<Report, Diagnostic> {
    let mut report = blank_report(options, &Default::default());
    for path in inputs {
        options.progress.tell(&format!("analysing {}", path.display()));
        Analysis::of(path, &options.deadline, |analysis| {
            analysis.add_to(&mut report, &options.linear)
        })?;
    }
    Ok(report)
}
