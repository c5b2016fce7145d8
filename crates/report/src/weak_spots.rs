//! Where the runs behind a report were thin: what a test suite leaves untried.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use itertools::Itertools;

use crate::text::{Inert, counted, shortened};
use crate::{Point, Report, Role};

/// A point with fewer samples is seldom reached.
const SELDOM: u64 = 10;
/// Functions that were called fewer times than this are called equally often by chance.
const COINCIDENCE: u64 = 3;

/// The function or class of `point`, and its place there. A table's points have no such place.
fn parts(point: &Point) -> (&str, &str) {
    point.name.rsplit_once(":::").unwrap_or((&point.name, ""))
}

/// The kinds of weak spot that the runs behind `report` have, each with a title and a line for each.
pub(crate) fn sections(report: &Report) -> Vec<(&'static str, Vec<String>)> {
    let at = |place: &'static str| report.points.iter().filter(move |own| parts(own).1 == place);
    let calls: BTreeMap<_, _> = at("ENTER").map(|own| (parts(own).0, own.samples)).collect();
    // A function stands for its exits while it is no better off than they are.
    let thin = |range: std::ops::Range<u64>| {
        let calls = &calls;
        report.points.iter().filter(move |point| {
            let (function, place) = parts(point);
            let is_covered = calls.get(function).is_some_and(|calls| range.contains(calls));
            let is_sum = matches!(place, "EXIT" | "OBJECT" | "CLASS" | "THROW");
            range.contains(&point.samples) && (place == "ENTER" || !is_sum && !is_covered)
        })
    };
    let label = |point: &Point| point.name.trim_end_matches(":::ENTER").to_owned();
    let constants = |place, role: Option<Role>| {
        let line = |point: &Point| {
            let variables = point.variables.iter().filter(|own| own.role == role);
            let values = variables.filter_map(|own| Some((&own.name, own.always.as_ref()?)));
            let values = values.map(|(name, value)| format!("{name} is {}", shortened(value)));
            let (values, samples) = (values.format(", ").to_string(), point.samples);
            (!values.is_empty()).then(|| format!("{}: {values}, {samples} times", parts(point).0))
        };
        at(place).filter(|point| point.samples > 1).filter_map(line).collect_vec()
    };
    let alike = calls.iter().map(|(function, &count)| (count, *function)).into_group_map();
    let alike = alike.into_iter().filter(|(count, own)| *count >= COINCIDENCE && own.len() > 1);

    let seldom = |point: &Point| format!("{}: {}", label(point), counted(point.samples, "time"));
    let sections = [
        ("Never reached", thin(0..1).map(label).collect_vec()),
        ("Seldom reached", thin(1..SELDOM).map(seldom).collect()),
        ("Parameters that never varied", constants("ENTER", Some(Role::Parameter))),
        ("Results that were always the same", constants("EXIT", Some(Role::Result))),
        ("Variables that never varied", constants("", None)),
        (
            "Functions that were called equally often",
            (alike.sorted_by_key(|&(count, _)| Reverse(count)))
                .map(|(count, functions)| format!("{count} times: {}", functions.join(", ")))
                .collect(),
        ),
    ];
    sections.into_iter().filter(|(_, lines)| !lines.is_empty()).collect()
}

/// Writes the weak spots of the runs behind `report`.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut shown = 0;
    for (title, lines) in sections(report) {
        writeln!(out, "{}{title}", if shown > 0 { "\n" } else { "" })?;
        lines.iter().try_for_each(|line| writeln!(out, "  {}", Inert(line)))?;
        shown += 1;
    }
    if shown == 0 {
        writeln!(out, "No weak spots at {}.", counted(report.points.len(), "point"))?;
    }
    report.reason.iter().try_for_each(|reason| writeln!(out, "Incomplete: {}.", Inert(reason)))
}
