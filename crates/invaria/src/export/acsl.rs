//! The source with its proof as ACSL annotations, for Frama-C's WP.

use invaria_front::c::outline::{Function, Helper, Role};
use invaria_logic::Formula;
use invaria_program::{Point, PointKind};
use itertools::Itertools;

use super::expression::{Dialect, Speller};
use super::{Source, with_insertions};
use crate::{Diagnostic, Options, Report};

impl Source {
    /// Adds the facts for contracts to a report of `verify`. That proves a function anew for each
    /// of its calls, but WP proves it once.
    pub fn add_contracts(&self, report: &mut Report, options: &Options) -> Result<(), Diagnostic> {
        if self.functions().count() > 1 {
            report.points.extend(crate::programs::infer(&self.program, options)?.points);
        }
        Ok(())
    }

    /// The text of the first input, with all that `report` has proved.
    pub fn acsl(&self, report: &Report) -> String {
        let helpers: String = self.outline.helpers.iter().filter_map(helper_contract).collect();
        let start = self.text.len() - self.text.trim_start_matches('\u{feff}').len();
        let mut insertions = vec![(start, helpers)];
        for function in self.functions() {
            let line = self.line(&function.start.position).filter(|_| function.start.starts_line);
            let at = line.map(|(at, _)| at).or_else(|| self.find(&function.start));
            let at = at.filter(|&at| !self.is_annotated(at, &["requires", "ensures", "assigns"]));
            insertions
                .extend(at.and_then(|at| self.annotation(at, self.contract(report, function))));
            for (at, own, point) in
                self.loops(function).filter(|(at, ..)| !self.is_annotated(*at, &["loop "]))
            {
                let mut clauses = self.clauses("loop invariant", Dialect::Acsl, report, point, &[]);
                clauses.extend(assigns("loop assigns", &own.assigns));
                insertions.extend(self.annotation(at, clauses));
            }
            for point in self.points(function, PointKind::Line) {
                let Some((at, _)) = point.position.as_ref().and_then(|own| self.line(own)) else {
                    continue;
                };
                let clauses = self.clauses("assert", Dialect::Acsl, report, point, &[]);
                // These come before the annotation of a loop that starts there.
                insertions.splice(
                    1..1,
                    clauses.into_iter().filter_map(|own| self.annotation(at, vec![own])),
                );
            }
        }
        with_insertions(&self.text, insertions)
    }

    fn contract(&self, report: &Report, function: &Function) -> Vec<String> {
        let mut clauses =
            function.assumed.iter().map(|text| format!("requires {text}")).collect_vec();
        let Some(exit) = self.points(function, PointKind::Exit).next() else { return clauses };
        for point in self.points(function, PointKind::Entry) {
            clauses.extend(self.clauses("requires", Dialect::Acsl, report, point, &[]));
        }
        clauses.extend(assigns("assigns", &function.assigns));
        clauses.extend(self.clauses("ensures", Dialect::Ensures, report, exit, &function.locals));
        clauses
    }

    /// One clause for each proved fact that ACSL can state, and that mentions none of `hidden`.
    fn clauses(
        &self,
        keyword: &str,
        dialect: Dialect,
        report: &Report,
        point: &Point,
        hidden: &[String],
    ) -> Vec<String> {
        let speller = Speller { program: &self.program, dialect };
        let is_hidden = |var| {
            hidden.iter().any(|own| self.program.scope.name(var).split('.').next() == Some(own))
        };
        let spell =
            |fact: &Formula| speller.spell(fact).filter(|_| !fact.occurrences().any(is_hidden));
        self.proved(report, point, spell).iter().map(|text| format!("{keyword} {text}")).collect()
    }

    /// Whether an annotation with one of `words` stands right before the offset `at`.
    fn is_annotated(&self, at: usize, words: &[&str]) -> bool {
        let before = self.text[..at].trim_end();
        let opening = if before.ends_with("*/") {
            before.rfind("/*")
        } else {
            Some(before.rfind('\n').map_or(0, |at| at + 1))
        };
        let comment = before[opening.unwrap_or(0)..].trim_start();
        (comment.starts_with("/*@") || comment.starts_with("//@"))
            && words.iter().any(|word| comment.contains(word))
    }

    /// The comment that states `clauses` before the offset `at`, aligned with what is there.
    fn annotation(&self, at: usize, clauses: Vec<String>) -> Option<(usize, String)> {
        let before = self.text[..at].rsplit('\n').next()?;
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let clauses = clauses
            .iter()
            .map(|own| own.replace("*/", "* /"))
            .join(&format!(";{newline}{indent}    "));
        (!clauses.is_empty()).then(|| (at, format!("/*@ {clauses}; */{newline}{indent}")))
    }
}

fn assigns(keyword: &str, places: &Option<Vec<String>>) -> Option<String> {
    let places = places.as_ref()?.join(", ");
    Some(format!("{keyword} {}", if places.is_empty() { "\\nothing" } else { &places }))
}

/// A declaration that tells WP what a verifier's function means.
fn helper_contract(helper: &Helper) -> Option<String> {
    let clauses = match helper.role? {
        Role::Assert => "requires p0 != 0; assigns \\nothing;",
        // Its body may be empty.
        Role::Assume => "assigns \\nothing; admit ensures p0 != 0;",
        Role::Fail => "requires \\false; assigns \\nothing;",
        Role::Stop | Role::Trace | Role::Choose => "assigns \\nothing;",
    };
    Some(format!("/*@ {clauses} */\n{};\n", helper.prototype))
}
