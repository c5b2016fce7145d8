//! Which point of one run is which of another, when lines of code have come and gone between them.

use std::cmp::Reverse;

use invaria_report::Report;
use invaria_trace::Point;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// What comes before the number of a line in the name of a point.
const LINE_MARKS: [&str; 3] = ["@", ":::EXIT", ":::THROW"];

/// `name` without its line numbers, and the last of them. Points with the same stem are one
/// function's loops, or its exits.
pub fn stem(name: &str) -> (String, i64) {
    let (mut stem, mut line) = (String::new(), 0);
    for (is_digit, run) in &name.chars().chunk_by(char::is_ascii_digit) {
        let run: String = run.collect();
        if is_digit && LINE_MARKS.iter().any(|mark| stem.ends_with(mark)) {
            line = run.parse::<u32>().map_or(0, i64::from);
            stem.push('#');
        } else {
            stem += &run;
        }
    }
    (stem, line)
}

/// Whether the point `name` of a traced program is neither a function's entry nor its end.
pub fn is_inside_function(name: &str) -> bool {
    name.contains(":::LOOP") || name.contains(":::YIELD")
}

/// The parameters of the saved functions whose names list them, as Python's do. A function is known
/// by its name and the number of its parameters.
pub struct Signatures<'a>(FxHashMap<(&'a str, usize), Vec<Vec<&'a str>>>);

impl<'a> Signatures<'a> {
    pub fn of(report: &'a Report) -> Signatures<'a> {
        let entries = report.points.iter().filter(|point| point.name.ends_with(":::ENTER"));
        let signatures = entries.filter_map(|point| {
            let (function, parameters, _) = signature(&point.name)?;
            // In other languages these are types, which tell overloaded functions apart.
            let is_named =
                parameters.iter().any(|name| point.variables.iter().any(|own| own.name == *name));
            is_named.then_some(((function, parameters.len()), parameters))
        });
        Signatures(signatures.into_group_map().into_iter().collect())
    }

    /// Gives the parameters of `point` their saved names, if they were renamed.
    pub fn restore(&self, point: &mut Point) {
        let Some((function, now, rest)) = signature(&point.name) else { return };
        let Some([then]) = self.0.get(&(function, now.len())).map(Vec::as_slice) else { return };
        if then.iter().sorted().eq(now.iter().sorted()) {
            point.name = format!("{function}({}){rest}", then.join(", "));
            return;
        }
        let restored = |name: &str| -> String {
            let is_word = |c: char| c.is_alphanumeric() || "_.".contains(c);
            let chunks = name.split_inclusive(|c| !is_word(c)).map(|chunk| {
                let root = chunk.split(|c| c == '.' || !is_word(c)).next().unwrap_or_default();
                let old = now.iter().position(|own| *own == root).map_or(root, |at| then[at]);
                format!("{old}{}", &chunk[root.len()..])
            });
            chunks.collect()
        };
        let scope = &point.scope;
        point.scope = scope.vars().map(|var| (restored(scope.name(var)), var.sort)).collect();
        point.name = format!("{function}({}){rest}", then.join(", "));
    }
}

/// What stands before the parentheses in the name of a point, between them, and after them.
fn signature(name: &str) -> Option<(&str, Vec<&str>, &str)> {
    let (function, rest) = name.split_once('(')?;
    let (parameters, rest) = rest.split_once(')')?;
    Some((function, parameters.split(", ").collect(), rest))
}

/// Pairs `old` points with `new` ones of the same stem. Each is given as its line and its number.
///
/// If there are as many of each, they keep their order. Otherwise all have moved by the distance
/// that pairs the most; among those, by the one with the least `misfit`, and then the shortest.
pub fn pair(
    old: &[(i64, usize)],
    new: &[(i64, usize)],
    misfit: impl Fn(usize, usize) -> usize,
) -> Vec<(usize, usize)> {
    if old.len() == new.len() {
        return old.iter().sorted().zip(new.iter().sorted()).map(|(a, b)| (a.1, b.1)).collect();
    }
    let all = old.iter().cartesian_product(new).map(|(a, b)| (b.0 - a.0, (a.1, b.1)));
    let by_shift = all.into_group_map().into_iter().max_set_by_key(|(_, pairs)| pairs.len());
    let best = by_shift.into_iter().max_by_key(|(shift, pairs)| {
        // If every line is still there, nothing has moved, however badly the facts fit.
        let is_still = *shift == 0 && pairs.len() == old.len().min(new.len());
        let misfit: usize = pairs.iter().map(|&(a, b)| misfit(a, b)).sum();
        (is_still, Reverse((misfit, shift.abs(), *shift)))
    });
    best.map(|(_, pairs)| pairs).unwrap_or_default()
}

/// Whether `text` is `pattern` with anything in the place of each `wildcard`.
pub fn fits(pattern: &str, wildcard: &str, text: &str) -> bool {
    let Some((first, after)) = pattern.split_once(wildcard) else { return pattern == text };
    let (middle, last) = after.rsplit_once(wildcard).unwrap_or(("", after));
    let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let find = |rest| {
        middle.split(wildcard).try_fold(rest, |rest: &str, part| Some(rest.split_once(part)?.1))
    };
    inner.and_then(find).is_some()
}
