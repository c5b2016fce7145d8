//! Linked lists as sequences, after Ernst, Griswold, Kataoka and Notkin, "Dynamically Discovering
//! Pointer-Based Program Invariants".
//!
//! Chicory and Kvasir write a list as `p`, `p.next`, `p.next.next` and their fields, down to some
//! depth. Those nodes become `chain(p:next)[]`, and their fields `chain(p:next)[].key`.

use std::collections::BTreeMap;

use invaria_logic::{Op, Relation, SequenceOp, Sort, Term, Value, Var};

use crate::{Details, Point, Role};

/// Fewer nodes say nothing that the facts between their own fields do not.
const MIN_NODES: usize = 3;

/// The links of trees, and those that only lead back along a list.
const SIDEWAYS: [&str; 5] = ["left", "right", "parent", "prev", "previous"];

/// How the sequences of one list are made from the other variables of a sample.
pub(super) struct Chain {
    /// The sequence of the nodes, and then one for each field: its variable, and those that hold
    /// its elements.
    sequences: Vec<(Var, Vec<Var>)>,
}

impl Chain {
    /// Adds the sequences of each list among the variables of `point`.
    pub fn declare_all(point: &mut Point) -> Vec<Chain> {
        let paths = Paths::of(point);
        let lists = paths.0.keys().filter_map(|path| path.rsplit_once('.'));
        lists.filter_map(|(start, link)| Chain::declare(point, &paths, start, link)).collect()
    }

    fn declare(point: &mut Point, paths: &Paths, start: &str, link: &str) -> Option<Chain> {
        let is_inner = start
            .rsplit_once('.')
            .is_some_and(|(outer, _)| paths.0.contains_key(&format!("{outer}.{link}")));
        let head = paths.reference(start).filter(|head| head.sort == Sort::Pointer)?;
        if is_inner || SIDEWAYS.contains(&link) {
            return None;
        }
        // The link of a node that is written in full is written too.
        let next = |node: &String| Some(format!("{node}.{link}"));
        let nodes = std::iter::successors(Some(start.to_owned()), next);
        let is_written =
            |node: &String| next(node).is_some_and(|next| paths.reference(&next).is_some());
        let nodes: Vec<_> = nodes.take_while(is_written).collect();
        let name = format!("chain({}:{link})[]", point.scope.name(head));
        if nodes.len() < MIN_NODES || point.scope.find(&name).is_some() {
            return None;
        }

        let each = |suffix: &str| -> Option<Vec<Var>> {
            let items = nodes.iter().map(|node| paths.0.get(&format!("{node}{suffix}")).copied());
            items.collect()
        };
        let mut sequences = vec![sequence(point, &name, head, each("")?)?];
        let whole = sequences[0].0;
        for field in paths.under(start).filter(|field| !field.contains(['.', '('])) {
            let is_link = field == link || SIDEWAYS.contains(&field);
            let items = each(&format!(".{field}")).filter(|_| !is_link);
            sequences.extend(
                items.and_then(|items| sequence(point, &format!("{name}.{field}"), whole, items)),
            );
        }
        point.given.extend([
            SequenceOp::Size.of([whole]).with(Op::Le, Term::int(nodes.len() as i64)),
            SequenceOp::Each(Relation::Ne).of([whole.into(), Term::from(Value::Null)]),
            SequenceOp::Distinct.of([whole]),
        ]);
        for node in &nodes[1..] {
            let links = paths.reference(&format!("{node}.{link}"));
            links.iter().for_each(|var| point.details[var.index()].is_folded = true);
        }
        for (_, items) in &sequences[1..] {
            items[1..].iter().for_each(|var| point.details[var.index()].is_folded = true);
        }
        Some(Chain { sequences })
    }

    /// Fills in the sequences in `row`. They end at a null, at a cycle, or where the trace does.
    pub fn gather(&self, row: &mut [Option<Value>]) {
        let mut nodes = Vec::new();
        for &var in &self.sequences[0].1 {
            match item(row, var) {
                Value::Null | Value::Unknown => break,
                node if nodes.contains(&node) => break,
                node => nodes.push(node),
            }
        }
        let is_known = row[self.sequences[0].1[0].index()].is_some();
        for (sequence, holders) in &self.sequences {
            let items = holders[..nodes.len()].iter().map(|&var| item(row, var));
            row[sequence.index()] = is_known.then(|| Value::Sequence(items.collect()));
        }
    }
}

/// Declares the sequence `name` of the values of `items`, if they are of one kind.
fn sequence(point: &mut Point, name: &str, outer: Var, items: Vec<Var>) -> Option<(Var, Vec<Var>)> {
    let sort = scalar(items[0]);
    let element = sort.as_element().filter(|_| items.iter().all(|&item| scalar(item) == sort))?;
    let first = point.details(items[0]);
    let details = Details {
        type_name: first.type_name.clone(),
        group: first.group,
        enclosing: Some(outer.id),
        ..Details::default()
    };
    Some((point.declare(name, Sort::Sequence(element), details), items))
}

/// Kvasir takes what a pointer points to for an array, which has one element if that is a node.
fn scalar(var: Var) -> Sort {
    var.sort.element().unwrap_or(var.sort)
}

/// The value of `var` in `row`, as an element of a sequence.
fn item(row: &[Option<Value>], var: Var) -> Value {
    match &row[var.index()] {
        Some(Value::Sequence(items)) if items.len() == 1 => items[0].clone(),
        None | Some(Value::Sequence(_)) => Value::Unknown,
        Some(value) if var.sort == Sort::Pointer && *value == 0.into() => Value::Null,
        Some(value) => value.clone(),
    }
}

/// The variables by their names, with a dot for every way to reach a field.
struct Paths(BTreeMap<String, Var>);

impl Paths {
    fn of(point: &Point) -> Paths {
        let path = |var: Var| {
            let name = point.scope.name(var);
            (name.replace("[].", ".").replace("[0].", ".").replace("->", "."), var)
        };
        let is_value = |&var: &Var| {
            !matches!(point.details(var).role, Role::ClassName | Role::Text)
                && !point.scope.name(var).ends_with("[]")
        };
        Paths(point.scope.vars().filter(is_value).map(path).collect())
    }

    fn reference(&self, path: &str) -> Option<Var> {
        self.0.get(path).copied().filter(|&var| scalar(var) == Sort::Pointer)
    }

    /// The rest of each path that leads through `path`.
    fn under(&self, path: &str) -> impl Iterator<Item = &str> {
        let prefix = format!("{path}.");
        self.0.range(prefix.clone()..).map_while(move |(own, _)| own.strip_prefix(&prefix))
    }
}
