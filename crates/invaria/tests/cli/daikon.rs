//! Daikon's traces in, contracts and loop invariants out.

use std::collections::BTreeSet;
use std::fmt::{Debug, Write};

use fastrand::Rng;

use crate::workspace::Workspace;

pub const STACK: &str = include_str!("../../../../examples/traces/stack.dtrace");

/// A version 1 trace, whose points are declared by their first samples.
#[derive(Default)]
pub struct Trace {
    pub text: String,
    declared: BTreeSet<String>,
}

impl Trace {
    /// `names` are separated by spaces. A value is written as Rust shows it.
    pub fn at(&mut self, point: &str, names: &str, values: &[&dyn Debug]) {
        let values: Vec<_> =
            values.iter().map(|value| format!("{value:?}").replace(',', "")).collect();
        let variables = || names.split(' ').zip(&values);
        if self.declared.insert(point.into()) {
            writeln!(self.text, "DECLARE\n{point}").unwrap();
            for (name, value) in variables() {
                let kind = match value.as_bytes()[0] {
                    _ if name.ends_with("head") || name.ends_with("next") => "hashcode",
                    _ if value.contains('.') && !value.contains('"') => "double",
                    b'[' => "int[]",
                    b'"' => "String",
                    b't' | b'f' => "boolean",
                    _ => "int",
                };
                writeln!(self.text, "{name}\n{kind}\n{kind}\n-1").unwrap();
            }
            self.text.push('\n');
        }
        writeln!(self.text, "{point}").unwrap();
        variables().for_each(|(name, value)| writeln!(self.text, "{name}\n{value}\n1").unwrap());
        self.text.push('\n');
    }

    /// The facts of `runs` runs of `program`, each on a random list.
    pub fn facts(runs: usize, mut program: impl FnMut(&mut Trace, Vec<i64>, &mut Rng)) -> Facts {
        let (mut trace, mut random) = (Trace::default(), Rng::with_seed(3));
        for _ in 0..runs {
            let list = (0..random.usize(1..12)).map(|_| random.i64(-99..100)).collect();
            program(&mut trace, list, &mut random);
        }
        Facts::of(&Workspace::with(&[("t.dtrace", &trace.text)]), "t.dtrace")
    }
}

/// Lines of the form `POINT: FACT`.
#[derive(Debug)]
pub struct Facts(Vec<String>);

impl Facts {
    pub fn of(workspace: &Workspace, arguments: &str) -> Facts {
        let outcome = workspace.run(&format!("{arguments} --format json"));
        let report: invaria::Report = serde_json::from_str(&outcome.out).expect(&outcome.err);
        let lines = report.points.iter().flat_map(|point| {
            let texts = point.invariants.iter().map(|fact| &fact.text).chain(&point.notes);
            texts.map(|text| format!("{}: {text}", point.name.replace(":::", " ")))
        });
        Facts(lines.collect())
    }

    #[track_caller]
    pub fn include(&self, wanted: &[&str]) {
        let missing: Vec<_> =
            wanted.iter().filter(|&&line| !self.0.iter().any(|own| own == line)).collect();
        assert!(missing.is_empty(), "{missing:#?} not among {:#?}", self.0);
    }

    pub fn count(&self, part: &str) -> usize {
        self.0.iter().filter(|line| line.contains(part)).count()
    }
}

#[test]
fn a_stack_gets_its_contract_with_each_fact_once() {
    let facts = Facts::of(&Workspace::with(&[("s.dtrace", STACK)]), "s.dtrace");
    facts.include(&[
        "Stack OBJECT: this.top >= -1",
        "Stack OBJECT: this.top < size(this.slots[])",
        "Stack OBJECT: this.slots != null",
        "Stack OBJECT: this.slots[this.top+1..] elements == 0",
        "Stack.Stack(int) EXIT: capacity == size(this.slots[])",
        "Stack.isEmpty() EXIT: return <==> this.top == -1",
        "Stack.isEmpty() EXIT: this.slots[] == orig(this.slots[])",
        "Stack.pop() ENTER: this.top >= 0",
        "Stack.push(int) ENTER: this.top < size(this.slots[]) - 1",
        "Stack.pop() EXIT: return == orig(this.slots[this.top])",
        "Stack.push(int) EXIT: this.top == orig(this.top) + 1",
        "Stack.pop() EXIT: this.top == orig(this.top) - 1",
        "Stack.push(int) EXIT: x == this.slots[this.top]",
    ]);
    assert_eq!(facts.count("this.slots != null"), 1);
    facts.include(&["Stack.pop() ENTER: 1 call did not return; it breaks `this.top >= 0`"]);
    assert!(facts.0.len() < 32, "{facts:#?}");
}

#[test]
fn a_loop_that_adds_up_and_keeps_the_greatest() {
    let facts = Trace::facts(40, |trace, b, _| {
        let (n, mut s, mut m) = (b.len(), 0, b[0]);
        for i in 0..=n {
            trace.at("sum:::LOOP", "b[] n i s", &[&b, &n, &i, &s]);
            if i > 0 {
                trace.at("max:::LOOP", "b[] i m", &[&b, &i, &m]);
            }
            (s, m) = b.get(i).map_or((s, m), |&next| (s + next, m.max(next)));
        }
    });
    facts.include(&[
        "sum LOOP: s == sum(b[0..i-1])",
        "sum LOOP: n == size(b[])",
        "sum LOOP: i >= 0",
        "sum LOOP: i <= n",
        "max LOOP: m == max(b[0..i-1])",
    ]);
    assert_eq!(facts.count("elements <= m"), 0);
}

#[test]
fn searches_know_what_they_have_passed() {
    let facts = Trace::facts(120, |trace, mut b, random| {
        b.iter_mut().for_each(|item| *item %= 6);
        let x = b[random.usize(0..b.len())];
        for i in 0..=b.iter().position(|&item| item == x).unwrap() {
            trace.at("linear:::LOOP", "b[] x i", &[&b, &x, &i]);
        }
        b.sort();
        let (mut low, mut high) = (0, b.len());
        while low < high {
            trace.at("binary:::LOOP", "b[] x low high", &[&b, &x, &low, &high]);
            let middle = (low + high) / 2;
            if b[middle] < x { low = middle + 1 } else { high = middle }
        }
    });
    facts.include(&[
        "linear LOOP: x in b[]",
        "linear LOOP: b[0..i-1] elements != x",
        "binary LOOP: b[] sorted by <=",
        "binary LOOP: b[0..low-1] elements < x",
        "binary LOOP: b[high..] elements >= x",
    ]);
    assert!(facts.count("binary") < 16, "{facts:#?}");
}

#[test]
fn sequences_are_related_to_those_they_came_from() {
    let facts = Trace::facts(40, |trace, a, random| {
        let mut call = |name: &str, change: &dyn Fn(&mut Vec<i64>)| {
            let mut after = a.clone();
            change(&mut after);
            trace.at(&format!("{name}:::ENTER"), "a[]", &[&a]);
            trace.at(&format!("{name}:::EXIT1"), "a[]", &[&after]);
        };
        let extra = random.i64(0..9);
        call("sort", &|a| a.sort());
        call("reverse", &|a| a.reverse());
        call("append", &|a| a.push(extra));
        call("scale", &|a| a.iter_mut().for_each(|item| *item = 2 * *item + 1));
        call("raise", &|a| a.iter_mut().for_each(|item| *item += *item * *item % 7));
        call("sift", &|a| a.retain(|item| item % 3 != 0));
    });
    facts.include(&[
        "sort EXIT: a[] sorted by <=",
        "sort EXIT: permutation(a[], orig(a[]))",
        "reverse EXIT: a[] == reverse(orig(a[]))",
        "append EXIT: orig(a[]) == a[0..orig(size(a[]))-1]",
        "scale EXIT: forall i in [0, size(a[])): a[i] == 2*orig(a[i]) + 1",
        "sift EXIT: a[] elements in orig(a[])",
    ]);
    assert_eq!(facts.count("raise EXIT: orig(a[]) elements <= a[] elements"), 1, "{facts:#?}");
}

#[test]
fn strings_have_parts_and_lengths() {
    let facts = Trace::facts(40, |trace, list, random| {
        let stem: String = list.iter().map(|_| random.lowercase()).collect();
        trace.at(
            "p:::POINT",
            "stem path n",
            &[&stem, &format!("{stem}.{}", random.u8(..)), &stem.len()],
        );
    });
    facts.include(&["p POINT: starts_with(path, stem)", "p POINT: n == length(stem)"]);
}

#[test]
fn unrelated_variables_are_not_compared() {
    let trace = |group: u32| {
        let samples = (0..60)
            .map(|n| format!("p:::POINT\nx\n{}\n1\ny\n{}\n1\n\n", n * n % 97, n * n % 97 + n % 5));
        format!(
            "DECLARE\np:::POINT\nx\nint\nint\n1\ny\nint\nint\n{group}\n\n{}",
            samples.collect::<String>()
        )
    };
    let workspace = Workspace::with(&[("same.dtrace", &trace(1)), ("apart.dtrace", &trace(2))]);
    Facts::of(&workspace, "same.dtrace").include(&["p POINT: x <= y"]);
    assert!(
        Facts::of(&workspace, "apart.dtrace")
            .0
            .iter()
            .all(|fact| !fact.contains('x') || !fact.contains('y'))
    );
}

#[test]
fn a_value_that_was_not_assigned_adds_no_support() {
    let trace = |bit: u32| {
        let samples = (0..40)
            .map(|n| format!("p:::POINT\nx\n7\n{}\ny\n{n}\n1\n\n", bit.max(u32::from(n == 0))));
        format!(
            "DECLARE\np:::POINT\nx\nint\nint\n1\ny\nint\nint\n2\n\n{}",
            samples.collect::<String>()
        )
    };
    let workspace = Workspace::with(&[("set.dtrace", &trace(1)), ("kept.dtrace", &trace(0))]);
    assert_eq!(
        ["set.dtrace", "kept.dtrace"].map(|name| Facts::of(&workspace, name).count("x == 7")),
        [1, 0]
    );
}

#[test]
fn a_splitter_file_gives_conditions() {
    let mut trace = Trace::default();
    for n in 0..200 {
        let (x, y) = (n * 37 % 101, n * 53 % 103);
        trace.at("C.f():::ENTER", "this.x y", &[&x, &y]);
        trace.at(
            "C.f():::EXIT1",
            "this.x y z",
            &[&x, &y, &if x + y > 90 { x - y } else { n * n % 89 }],
        );
    }
    let spinfo = "REPLACE\nisBig()\nx + y > 90\n\nPPT_NAME C.f\nisBig()\nmissing > 0\n";
    let workspace = Workspace::with(&[("t.dtrace", &trace.text), ("t.spinfo", spinfo)]);
    Facts::of(&workspace, "t.dtrace t.spinfo")
        .include(&["C.f() EXIT: this.x + y > 90 ==> this.x == y + z"]);
    assert!(
        workspace.run("t.dtrace t.spinfo").err.contains("t.spinfo:7: this condition is left out")
    );
}

#[test]
fn a_cut_trace_counts_up_to_the_cut() {
    let cut = &STACK[..STACK.rfind("this.top").unwrap() + 6];
    let (declarations, samples) = STACK.split_at(STACK.find("\nStack.Stack(int):::ENTER").unwrap());
    let workspace =
        Workspace::with(&[("cut.dtrace", cut), ("s.decls", declarations), ("s.dtrace", samples)]);
    let outcome = workspace.run("cut.dtrace");
    assert_eq!(outcome.code, 3);
    assert!(outcome.out.contains("-1 <= this.top < size(this.slots[])"));
    assert!(
        outcome.err.contains(&format!("cut.dtrace:{}: the trace ends inside", cut.lines().count()))
    );

    assert_eq!(workspace.run("s.dtrace s.decls").code, 0);
    let alone = workspace.run("s.dtrace");
    assert!(alone.code == 2 && alone.err.contains("is a .decls file missing?"), "{alone:?}");
}

#[test]
fn a_variable_that_never_varies_is_still_said_to_be_unchanged() {
    let facts = Trace::facts(30, |trace, list, _| {
        trace.at("f:::ENTER", "mode n", &[&1, &list[0]]);
        trace.at("f:::EXIT1", "mode n", &[&1, &(list[0] - 2)]);
    });
    facts.include(&[
        "f ENTER: mode == 1",
        "f EXIT: mode == orig(mode)",
        "f EXIT: n == orig(n) - 2",
    ]);
    assert_eq!(facts.count("mode"), 2);
}

#[test]
fn a_fact_that_tells_the_exits_apart_becomes_a_condition() {
    let (mut trace, mut random) = (Trace::default(), Rng::with_seed(3));
    for _ in 0..400 {
        let (n, x) = (random.i64(-9..9), random.i64(-999..999));
        let (exit, out) = if n < 0 { ("f:::EXIT1", x) } else { ("f:::EXIT2", 3 * n + 2 * x) };
        trace.at(exit, "n x out", &[&n, &x, &out]);
    }
    let facts = Facts::of(&Workspace::with(&[("t.dtrace", &trace.text)]), "t.dtrace");
    facts.include(&["f EXIT: n <= -1 ==> x == out", "f EXIT: n >= 0 ==> out == 3*n + 2*x"]);
    facts.include(&["f EXIT1: n <= -1", "f EXIT2: n >= 0"]);
    assert_eq!(facts.count("x == out"), 1);
}

#[test]
fn a_few_calls_show_what_a_function_resets() {
    let facts = Trace::facts(4, |trace, list, _| {
        trace.at("clear:::ENTER", "n", &[&list[0]]);
        trace.at("clear:::EXIT1", "n", &[&0]);
    });
    facts.include(&["clear EXIT: n == 0"]);
}

#[test]
fn a_result_that_is_no_number_has_its_condition() {
    let facts = Trace::facts(600, |trace, list, random| {
        let (n, d) = (list[0], random.i64(0..90));
        let result = if d == 0 { f64::NAN } else { n as f64 / d as f64 };
        trace.at("ratio:::EXIT1", "n d return", &[&n, &d, &result]);
    });
    facts.include(&["ratio EXIT: return != return <==> d == 0"]);
}

#[test]
fn the_nodes_of_a_list_make_a_sequence() {
    let facts = Trace::facts(150, |trace, mut keys, random| {
        keys.truncate(random.usize(0..5));
        keys.sort();
        let (mut names, mut node) = (vec!["size".to_owned()], "head".to_owned());
        let mut values = vec![keys.len().to_string()];
        for at in 0..=4 {
            names.extend([node.clone(), format!("{node}.key")]);
            values.extend(match keys.get(at) {
                Some(key) => [random.u32(1..).to_string(), key.to_string()],
                None if at == keys.len() => ["null".into(), "missing".into()],
                None => ["missing".into(), "missing".into()],
            });
            node += ".next";
        }
        let values: Vec<_> =
            values.iter().map(|text| std::fmt::from_fn(move |f| f.write_str(text))).collect();
        let values: Vec<_> = values.iter().map(|value| value as &dyn Debug).collect();
        trace.at("List:::OBJECT", &names[..names.len() - 1].join(" "), &values);
    });
    facts.include(&[
        "List OBJECT: size == size(chain(head:next)[])",
        "List OBJECT: chain(head:next)[].key sorted by <",
    ]);
    assert_eq!(facts.0.len(), 2, "{facts:#?}");
}

#[test]
fn empty_sequences_say_nothing_of_their_elements() {
    let mut calls = 0;
    let facts = Trace::facts(100, |trace, list, _| {
        calls += 1;
        trace.at("f:::EXIT1", "n a[]", &[&list[0], &vec![7; usize::from(calls < 3)]]);
    });
    assert_eq!(facts.count("elements"), 0, "{facts:#?}");
}
