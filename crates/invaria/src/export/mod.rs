//! A report on a C program, in the forms that other tools take it in.

mod acsl;
mod expression;
mod harness;
mod witness;

use std::path::PathBuf;

use invaria_base::{Deadline, Diagnostic, Position};
use invaria_front::c;
use invaria_front::c::outline::{Anchor, Function, Loop, Outline};
use invaria_logic::{Atoms, Formula, shortlist};
use invaria_program::{PointKind, Program};
use invaria_report::Status;
use itertools::Itertools;

use crate::{InputKind, Options, Report};

const STEPS_TO_SHORTEN: u64 = 200_000;

/// The C program that a report is about.
pub struct Source {
    program: Program,
    outline: Outline,
    inputs: Vec<PathBuf>,
    /// The compiler's options for headers and macros.
    flags: Vec<String>,
    /// The first input, and its text.
    name: String,
    text: String,
}

impl Source {
    /// Reads the `inputs` of an analysis with the same `options`. The exports are about the first.
    pub fn read(inputs: &[PathBuf], options: &Options) -> Result<Source, Diagnostic> {
        let is_c = InputKind::of_all(inputs, options.input)? == InputKind::C;
        let path = &inputs[0];
        if !is_c
            || path.extension().is_some_and(|own| own == "json")
            || path.exists() != path.is_file()
            || path == "-"
        {
            return Err(Diagnostic::file(
                path,
                "ACSL, witnesses and harnesses are made of a C file",
            ));
        }
        let (program, outline) = c::read_outlined(inputs, &(&options.c).into())?;
        let text = std::fs::read_to_string(path).map_err(|error| Diagnostic::file(path, error))?;
        let includes = options.c.include.iter().map(|own| format!("-I{}", own.display()));
        let flags = includes.chain(options.c.define.iter().map(|own| format!("-D{own}"))).collect();
        Ok(Source {
            program,
            outline,
            inputs: inputs.into(),
            flags,
            name: path.display().to_string(),
            text,
        })
    }

    /// The functions that the first input defines.
    fn functions(&self) -> impl Iterator<Item = &Function> {
        self.outline.functions.iter().filter(|own| *own.start.position.file == self.name)
    }

    /// The points of `function` of one kind.
    fn points(
        &self,
        function: &Function,
        kind: PointKind,
    ) -> impl Iterator<Item = &invaria_program::Point> {
        self.program.points.iter().filter(move |point| {
            let is_here = point.position.as_ref().is_some_and(|own| *own.file == self.name);
            is_here
                && point.kind == kind
                && self.program.functions[point.function].name == function.name
        })
    }

    /// The loops of `function` that start with a keyword in the text: where, and at which point.
    fn loops<'s>(
        &'s self,
        function: &'s Function,
    ) -> impl Iterator<Item = (usize, &'s Loop, &'s invaria_program::Point)> {
        let loops = function.loops.iter().zip(self.points(function, PointKind::Loop));
        let loops = loops.filter(|(own, point)| {
            matches!(&*own.start.word, "for" | "while" | "do")
                && point.position.as_ref() == Some(&own.start.position)
        });
        loops.filter_map(|(own, point)| Some((self.find(&own.start)?, own, point)))
    }

    /// All that `report` has proved at `point` and that `spell` can state, without what the rest implies.
    fn proved(
        &self,
        report: &Report,
        point: &invaria_program::Point,
        spell: impl Fn(&Formula) -> Option<String>,
    ) -> Vec<String> {
        let found = || report.points.iter().filter(|own| own.name == point.name);
        let listed =
            found().flat_map(|own| &own.invariants).filter(|own| own.status == Status::Proved);
        let texts = listed.map(|own| &own.text).chain(found().flat_map(|own| &own.proof));
        let facts =
            texts.filter_map(|text| self.program.scope.parse_among(text, point.names()).ok());
        let (facts, spelled): (Vec<_>, Vec<_>) =
            facts.filter_map(|fact| spell(&fact).map(|text| (fact, text))).unzip();
        // The other tool may not see what takes products to see, so each kind is shortened by itself.
        let is_linear = |at: &usize| {
            Atoms::default().constraint(&facts[*at]).is_some_and(|own| own.poly.degree() <= 1)
        };
        let numbers = point.variables.iter().filter(|var| var.sort.is_number());
        let types = numbers
            .filter_map(|&var| {
                Some(self.program.variable(var).range.as_ref()?.contains(&var.into()))
            })
            .collect_vec();
        let (linear, others): (Vec<_>, Vec<_>) = (0..facts.len()).partition(is_linear);
        let kept = [linear, others].into_iter().flat_map(|group| {
            let facts = group.iter().map(|&at| facts[at].clone()).collect_vec();
            shortlist(&types, &facts, &mut Deadline::default().budget(STEPS_TO_SHORTEN))
                .into_iter()
                .map(move |at| group[at])
        });
        kept.sorted().map(|at| spelled[at].clone()).collect()
    }

    /// The offset of the first character on a line that is not blank, and the rest of that line.
    fn line(&self, position: &Position) -> Option<(usize, &str)> {
        let mut lines = self.text.split_inclusive('\n');
        let before: usize =
            lines.by_ref().take(position.line.checked_sub(1)? as usize).map(str::len).sum();
        let line = lines.next()?;
        let rest = line.trim_start_matches([' ', '\t', '\u{feff}']);
        Some((before + line.len() - rest.len(), rest))
    }

    /// The offset of `anchor` in the text. There is none if a macro has made it.
    fn find(&self, anchor: &Anchor) -> Option<usize> {
        let (start, line) = self.line(&anchor.position)?;
        Some(start + words(line, &anchor.word).nth(anchor.ordinal)?)
    }
}

/// Where `word` stands in `line`, other than inside a longer name.
fn words(line: &str, word: &str) -> impl Iterator<Item = usize> {
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    let found = line.match_indices(word).map(|(at, _)| at);
    found.filter(move |&at| {
        !line[..at].ends_with(in_name) && !line[at + word.len()..].starts_with(in_name)
    })
}

/// `text` with each string inserted at its offset.
fn with_insertions(text: &str, mut insertions: Vec<(usize, String)>) -> String {
    insertions.sort_by_key(|(at, _)| *at);
    let (mut result, mut done) = (String::new(), 0);
    for (at, insertion) in &insertions {
        result.extend([&text[done..*at], insertion]);
        done = *at;
    }
    result + &text[done..]
}
