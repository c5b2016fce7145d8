//! The facts as a Python module, with one function of assertions for each point.

mod expression;

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};

use invaria_logic::Op;
use itertools::Itertools;

use crate::{Point, Report};
use expression::{Printer, identifier, literal, variable};

const PRELUDE: &str = include_str!("prelude.py");

/// The code for one point.
struct Check<'a> {
    point: &'a Point,
    function: String,
    parameters: BTreeSet<String>,
    statements: Vec<String>,
    /// The values on entry that it reads.
    origs: BTreeSet<String>,
}

impl<'a> Check<'a> {
    fn new(point: &'a Point, function: String) -> Check<'a> {
        let scope = point.scope();
        let (mut parameters, mut origs) = (BTreeSet::new(), BTreeSet::new());
        let mut statements = Vec::new();
        for fact in &point.invariants {
            let formula = scope.parse(&fact.text).ok();
            let translated = formula.as_ref().and_then(|formula| {
                let names = || formula.occurrences().map(|var| scope.name(var));
                let is_partial = fact.support.is_some_and(|support| support < point.samples)
                    || formula.as_app().is_some_and(|(op, _)| op == Op::Or)
                    || names().any(|name| name.contains("[]."));
                let text = Printer { scope: &scope, is_partial }.text(formula)?;
                for name in names() {
                    parameters.insert(variable(name).root);
                    origs.extend(expression::inside("orig", name).map(String::from));
                }
                Some((text, is_partial))
            });
            let said = literal(&fact.text);
            statements.push(match translated {
                Some((text, false)) => format!("assert {text}, {said}"),
                Some((text, true)) => {
                    format!("with _where_defined:\n        assert {text}, {said}")
                }
                None => format!("pass  # Python has no form for {said}"),
            });
        }
        Check { point, function, parameters, statements, origs }
    }

    fn signature(&self) -> String {
        let rank = |name: &&String| (*name != "self", *name == "orig", *name == "return_");
        format!("{}({})", self.function, self.parameters.iter().sorted_by_key(rank).join(", "))
    }
}

fn owner(point: &Point) -> &str {
    point.name.rsplit_once(":::").map_or(&point.name, |(owner, _)| owner)
}

/// Writes `report` as Python.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut taken = HashSet::new();
    let mut fresh = |owner: &str, label: &str| {
        let name = format!("check {} {label}", owner.split('(').next().unwrap_or_default());
        let words =
            name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let name = identifier(&words.map(str::to_lowercase).join("_"));
        let mut names = [name.clone()].into_iter().chain((2..).map(|n| format!("{name}_{n}")));
        names.find(|name| taken.insert(name.clone())).unwrap_or_default()
    };
    let checks = report.points.iter().map(|point| {
        let label = point.name.rsplit_once(":::").map_or("", |(_, label)| label);
        Check::new(point, fresh(owner(point), label))
    });
    let mut checks = checks.collect_vec();

    // What holds of the object is said only there, and so is called from here.
    for at in 0..checks.len() {
        let parents =
            checks[at].point.parents.iter().filter(|parent| parent.name.ends_with(":::OBJECT"));
        for parent in parents {
            if let Some(object) = checks
                .iter()
                .find(|own| own.point.name == parent.name && !own.statements.is_empty())
            {
                let (call, parameters) = (object.signature(), object.parameters.clone());
                checks[at].statements.insert(0, call);
                checks[at].parameters.extend(parameters);
            }
        }
    }

    out.write_all(PRELUDE.as_bytes())?;
    if let Some(reason) = &report.reason {
        writeln!(out, "\n\nINCOMPLETE = {}", literal(reason))?;
    }
    for check in checks.iter().filter(|check| !check.statements.is_empty()) {
        let (name, body) = (literal(&check.point.name), check.statements.join("\n    "));
        writeln!(out, "\n\n@_point({name})\ndef {}:\n    {body}", check.signature())?;
    }
    for (owner, checks) in &checks.iter().chunk_by(|check| owner(check.point)) {
        let origs: BTreeSet<_> = checks.flat_map(|check| &check.origs).collect();
        if !origs.is_empty() {
            let name = literal(&format!("{owner}:::ORIG"));
            let roots = origs.iter().map(|name| variable(name).root).unique().join(", ");
            writeln!(
                out,
                "\n\n@_point({name})\ndef {}({roots}):",
                fresh(owner, "orig").replacen("check", "take", 1)
            )?;
            writeln!(out, "    return _remember({{")?;
            for name in origs {
                writeln!(out, "        {}: lambda: {},", literal(name), variable(name).code)?;
            }
            writeln!(out, "    }})")?;
        }
    }
    Ok(())
}
