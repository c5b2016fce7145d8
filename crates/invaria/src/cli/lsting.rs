//! `invaria lsting`: StInG's options and output.

use std::cmp::Ordering;
use std::io::{self, Write};
use std::path::Path;

use clap::{Args, ValueEnum};
use invaria::Diagnostic;
use invaria::model::{Analysis, Method, Solution};
use invaria_base::Stop;
use invaria_math::polyhedra::Constraint;
use itertools::Itertools;

use super::output::Output;
use super::{Exit, Session};

const RULE: &str = "--------------------------------------------------------";

#[derive(Args)]
pub struct Lsting {
    /// StInG's options, of which a later one overrides an earlier. The model is standard input
    #[arg(value_enum)]
    words: Vec<Word>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "lower")]
enum Word {
    /// A strategy of StInG's search; one search here serves both
    #[value(alias = "one")]
    Many,
    /// Also propagate with the standard widening (the default)
    #[value(alias = "ch")]
    Ch79,
    /// Do not
    #[value(alias = "noch")]
    NoCh79,
    /// Also propagate with the BHRZ03 widening (the default)
    Bhrz03,
    /// Do not
    NoBhrz03,
    /// Say that the results were checked; they always are
    InvCheck,
    /// Do not (the default)
    NoInvCheck,
}

impl Lsting {
    fn chooses(&self, yes: Word, no: Word) -> Option<bool> {
        self.words.iter().rfind(|&&word| word == yes || word == no).map(|&word| word == yes)
    }

    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        let mut methods = vec![Method::Farkas];
        methods
            .extend(self.chooses(Word::Ch79, Word::NoCh79).unwrap_or(true).then_some(Method::Ch79));
        methods.extend(
            self.chooses(Word::Bhrz03, Word::NoBhrz03).unwrap_or(true).then_some(Method::Bhrz03),
        );
        let checks = self.chooses(Word::InvCheck, Word::NoInvCheck).unwrap_or(false);
        Analysis::of(Path::new("-"), &session.deadline, |analysis| {
            let mut solutions = analysis.model.solve_each(&methods);
            for solution in &mut solutions {
                analysis.check(solution);
            }
            let output = Output::default();
            output.write(session, |out| write(analysis, &methods, &solutions, checks, out))?;
            let mut stops = solutions.iter().flat_map(|solution| &solution.unfinished);
            Ok(if stops.all(|&(_, stop)| stop == Stop::Steps) {
                Exit::Done
            } else {
                Exit::Incomplete
            })
        })?
    }
}

/// Writes the `solutions` of `methods`, of which the first is the constraint-based one.
fn write(
    analysis: &Analysis,
    methods: &[Method],
    solutions: &[Solution],
    checks: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let program = analysis.program;
    let locations = || program.points.iter().zip(analysis.locations.iter().copied());
    let text = |facts: &[Vec<Constraint>], predicate: Option<usize>| match predicate
        .map(|own| &facts[own][..])
    {
        Some([]) => "True\n".to_owned(),
        Some(own) if !own.contains(&Constraint::FALSE) => own
            .iter()
            .map(|fact| line(fact, |x| program.scope.name(program.scope.var(x as usize))))
            .collect(),
        _ => "false\n".to_owned(),
    };
    let initial = analysis.model.initial();
    for (&method, solution) in methods.iter().zip(solutions) {
        if method == Method::Farkas {
            writeln!(out, "The locations read in are:\n")?;
            for (point, predicate) in locations() {
                writeln!(out, "Location:{}\n# of variables{}", point.name, point.variables.len())?;
                match text(&initial, predicate).as_str() {
                    "false\n" => writeln!(out, " [ no initial condition set]")?,
                    condition => writeln!(out, " Initial Condition: [[ \n\n{condition}\n]]")?,
                }
                writeln!(out, " Invariant: [[ \n\n{}\n]]", text(&solution.facts, predicate))?;
            }
        } else {
            let (widening, name) =
                if method == Method::Ch79 { ("H79", "CH79") } else { ("BHRZ03", "BHRZ03") };
            writeln!(out, "---- Running Cousot-Halbwachs with {widening} widening ----")?;
            writeln!(out, " The computed invariant map is ")?;
            for (point, predicate) in locations().sorted_by_key(|(point, _)| &point.name) {
                writeln!(
                    out,
                    " Location:{}\n [[ \n{}\n]]",
                    point.name,
                    text(&solution.facts, predicate)
                )?;
            }
            writeln!(out, "\n The bake-off results vs. {name}")?;
            for (point, predicate) in locations() {
                let order = predicate
                    .map_or(Some(Ordering::Equal), |own| solutions[0].compare(solution, own));
                let verdict = order
                    .map_or("Disjoint", |order| [" + ", " == ", " - "][(order as i8 + 1) as usize]);
                writeln!(out, "Location :{} {verdict}", point.name)?;
            }
        }
        if let Some((_, stop)) = solution.unfinished.last() {
            writeln!(out, " The result may be weaker: {stop}")?;
        }
        if checks {
            writeln!(out, "Checking....\nDone!")?;
        }
        writeln!(out, "{RULE}")?;
    }
    Ok(())
}

/// A constraint as StInG spells it, spaces and all.
fn line<'a>(constraint: &Constraint, name: impl Fn(u32) -> &'a str) -> String {
    let mut text = String::new();
    for (variable, coefficient) in constraint.terms() {
        let sign = if coefficient.is_positive() && !text.is_empty() { "+" } else { "" };
        text += &format!("{sign}{coefficient}*{} ", name(*variable));
    }
    match constraint.constant() {
        constant if constant.is_positive() => text += &format!(" + {constant}"),
        constant if constant.is_negative() => text += &constant.to_string(),
        _ => {}
    }
    text + if constraint.is_equality() { "  = 0 \n" } else { " >= 0\n" }
}
