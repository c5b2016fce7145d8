//! Joins facts that read better on one line: `0 <= i < n`, and the variables that are unchanged
//! or not null.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::{Invariant, Kind};

/// The lines that show `facts`, each with the first of its facts. Only facts with the same
/// evidence share a line. A run has so many references that it `lists_references` too.
pub fn lines(facts: &[Invariant], lists_references: bool) -> Vec<(String, &Invariant)> {
    let evidence = |at: usize| (facts[at].status, facts[at].depth, facts[at].support);
    let mut texts: Vec<_> = facts.iter().map(|fact| Some(fact.text.clone())).collect();

    let mut orders: BTreeMap<_, _> =
        facts.iter().enumerate().filter_map(|(at, fact)| Some((at, Order::of(fact)?))).collect();
    let by_low = orders.keys().copied().into_group_map_by(|&at| (orders[&at].low, evidence(at)));
    let mut chains = Vec::new();
    for (&lower, order) in orders.iter().filter(|(_, order)| !is_number(order.high)) {
        for &upper in by_low.get(&(order.high, evidence(lower))).into_iter().flatten() {
            let ends = [order.low, orders[&upper].high];
            chains.push((ends.into_iter().filter(|end| !is_number(end)).count(), lower, upper));
        }
    }
    // Bounds by constants pair up first, so that `0 <= i`, `i < n` and `1 <= n <= 9` make two lines.
    for (_, lower, upper) in chains.into_iter().sorted() {
        if let (Some(&below), Some(&above)) = (orders.get(&lower), orders.get(&upper)) {
            let parts = [below.low, below.sign, below.high, above.sign, above.high];
            texts[lower.min(upper)] = Some(parts.join(" "));
            texts[lower.max(upper)] = None;
            orders.remove(&lower);
            orders.remove(&upper);
        }
    }

    let mut list = |title: &str, name: fn(&str) -> Option<&str>, fewest: usize| {
        let named = facts.iter().enumerate().filter_map(|(at, fact)| Some((at, name(&fact.text)?)));
        let groups = named.into_group_map_by(|&(at, _)| evidence(at)).into_values();
        for group in groups.filter(|group| group.len() >= fewest) {
            group.iter().for_each(|&(at, _)| texts[at] = None);
            let names = group.iter().map(|(_, name)| name).format(", ");
            texts[group[0].0] = Some(format!("{title}: {names}"));
        }
    };
    list("unchanged", unchanged, 1);
    if lists_references {
        list("not null", not_null, 2);
    }
    texts.into_iter().zip(facts).filter_map(|(text, fact)| Some((text?, fact))).collect()
}

/// `low < high` or `low <= high`.
#[derive(Clone, Copy)]
struct Order<'a> {
    low: &'a str,
    sign: &'static str,
    high: &'a str,
}

impl<'a> Order<'a> {
    fn of(fact: &'a Invariant) -> Option<Order<'a>> {
        let signs = [(" <= ", "<="), (" < ", "<"), (" >= ", "<="), (" > ", "<")];
        let found = signs.iter().flat_map(|&(written, sign)| {
            fact.text.match_indices(written).map(move |(at, _)| (at, written, sign))
        });
        // A second sign stands in a name, a string or a condition; such a fact is left alone.
        let (at, written, sign) = found.exactly_one().ok()?;
        let (left, right) = (&fact.text[..at], &fact.text[at + written.len()..]);
        let (low, high) = if written.contains('<') { (left, right) } else { (right, left) };
        (fact.kind == Kind::Inequality).then_some(Order { low, sign, high })
    }
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit() || b"-./ e".contains(&byte)) && text != "e"
}

/// `x`, if `text` is `x == orig(x)`.
fn unchanged(text: &str) -> Option<&str> {
    let (left, right) = text.split_once(" == ")?;
    let is_before = |now, before: &str| {
        before.strip_prefix("orig(").and_then(|name| name.strip_suffix(')')) == Some(now)
    };
    is_before(left, right).then_some(left).or(is_before(right, left).then_some(right))
}

/// `x` or `a[] elements`, if `text` says no more than that it is not null.
fn not_null(text: &str) -> Option<&str> {
    let subject = text.strip_suffix(" != null")?;
    (!subject.trim_end_matches(" elements").contains(' ')).then_some(subject)
}
