//! What the report notes about a variable besides its type: whether it ever varied, and whether it
//! is a clock, an address or a path, and so differs from run to run by nature.

use std::cell::LazyCell;

use invaria_logic::{Element, Sort, Value, Var};
use invaria_mine::Summary;

use invaria_report::{self as report, Variable, Volatile};
use invaria_trace::{Point, PointKind, Role};
use itertools::Itertools;

/// The values by which a variable is recognised.
const GLANCE: usize = 32;
/// The seconds from 1970 to 2014 and to 2037.
const OUR_ERA: (f64, f64) = (1.4e9, 2.14e9);
/// The most seconds between the readings of a clock in one run.
const LONGEST_RUN: f64 = 1e8;
/// Where 64-bit systems put heaps, stacks and libraries.
const ADDRESSES: (f64, f64) = ((1_u64 << 46) as f64, (1_u64 << 48) as f64);

/// The report's entry for `var`.
pub fn variable(summary: &Summary, var: Var) -> Variable {
    let point = summary.point();
    let name = point.scope.name(var);
    let column = LazyCell::new(|| summary.column(var));
    let values = || {
        let rows = if column.missing.len() < column.len() { column.len() } else { 0 };
        (0..rows).filter_map(|row| column.get(row))
    };
    let role = role(point, var);
    let is_watched = role.is_some() || point.kind == PointKind::Plain;
    let only = is_watched.then(|| values().all_equal_value().ok()).flatten();
    let spelling = |value: Value| match var.sort {
        Sort::Pointer if value.to_rat().is_some_and(|address| address.is_zero()) => "null".into(),
        Sort::Pointer => "the same object".into(),
        Sort::Sequence(Element::Pointer) if value != Value::Sequence([].into()) => {
            "the same objects".into()
        }
        _ => value.to_string(),
    };
    let may_drift = matches!(var.sort, Sort::Int | Sort::Real | Sort::String);
    let seen = may_drift.then(|| by_values(&values().take(GLANCE).collect_vec())).flatten();
    let named = may_drift.then(|| by_name(name, var.sort)).flatten();
    Variable {
        declared: point.details(var).type_name.as_deref().map(String::from),
        role,
        always: only.map(spelling),
        volatile: named.or(seen),
        by_name: named.is_some() && seen.is_none(),
        ..Variable::new(name, var.sort)
    }
}

/// What `var` is to its function. The text or the elements of a reference count as the reference.
fn role(point: &Point, var: Var) -> Option<report::Role> {
    let own = point.details(var);
    let is_content = own.role == Role::Text || point.scope.name(var).ends_with("[]");
    let holder = own.enclosing.filter(|_| is_content).map(|at| point.scope.var(at as usize));
    match (point.details(holder.unwrap_or(var)).role, point.kind) {
        (Role::Parameter, PointKind::Enter) => Some(report::Role::Parameter),
        (Role::Return, _) => Some(report::Role::Result),
        _ => None,
    }
}

fn by_name(name: &str, sort: Sort) -> Option<Volatile> {
    let mut words = String::new();
    for (before, letter) in std::iter::once(' ').chain(name.chars()).tuple_windows() {
        if !letter.is_alphabetic() || before.is_lowercase() && letter.is_uppercase() {
            words.push(' ');
        }
        words.extend(letter.to_lowercase().filter(|letter| letter.is_alphabetic()));
    }
    let is_suffix = |word: &&str| {
        ["s", "ms", "us", "ns", "sec", "secs", "seconds", "millis", "nanos", "utc", "to", "string"]
            .contains(word)
    };
    let mut words = words.split_whitespace().rev().skip_while(is_suffix);
    Some(match (words.next()?, words.next()) {
        ("time" | "timestamp" | "ts" | "clock" | "now" | "date" | "datetime", _)
        | ("mtime" | "ctime" | "atime" | "uptime" | "elapsed" | "duration" | "latency", _)
        | ("at", Some("created" | "updated" | "modified" | "started" | "finished" | "ended")) => {
            Volatile::Clock
        }
        ("addr" | "address" | "ptr" | "pid" | "tid", _) => Volatile::Address,
        ("path" | "file" | "filename" | "dir" | "directory" | "folder" | "cwd", _)
            if sort == Sort::String =>
        {
            Volatile::Path
        }
        _ => return None,
    })
}

fn by_values(values: &[Value]) -> Option<Volatile> {
    if let Some((low, high)) = values.iter().filter_map(Value::to_f64).minmax().into_option() {
        let is_clock = [1.0, 1e3, 1e6, 1e9].into_iter().any(|unit| {
            let (low, high) = (low / unit, high / unit);
            // A constant may as well be a limit, and those are round.
            let is_reading = low < high || low % 1e4 != 0.0;
            OUR_ERA.0 < low && high < OUR_ERA.1 && high - low < LONGEST_RUN && is_reading
        });
        let is_address = ADDRESSES.0 < low && high < ADDRESSES.1;
        return is_clock.then_some(Volatile::Clock).or(is_address.then_some(Volatile::Address));
    }
    let kind = |value: &Value| if let Value::Text(text) = value { by_text(text) } else { None };
    values.iter().map(kind).all_equal_value().ok()?
}

fn by_text(text: &str) -> Option<Volatile> {
    let shape: String =
        text.chars().take(80).map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    let has_address = |mark| {
        let digits = |rest: &str| rest.bytes().take_while(u8::is_ascii_hexdigit).count();
        text.split_once(mark).is_some_and(|(_, rest)| digits(rest) >= 7)
    };
    if shape.starts_with("0000-00-00") || shape.contains("00:00:00") {
        Some(Volatile::Clock)
    } else if ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start) && text != *start)
        || text.get(1..3) == Some(":\\")
    {
        Some(Volatile::Path)
    } else {
        (has_address("0x") || has_address("@")).then_some(Volatile::Address)
    }
}
