//! Daikon's files in, the points and samples that a sink sees out.

use std::io::Cursor;

use invaria_base::Stop;
use invaria_logic::Sort;
use invaria_trace::daikon::{Conditions, Halt, Reader, Writer};
use invaria_trace::{Batch, Calls, Observer, Point, PointId, PointKind, Sink, Site, Source};

/// Each point, with its samples as text.
#[derive(Debug, Default, PartialEq)]
struct Seen(Vec<(Point, Vec<String>)>);

impl Seen {
    fn add(&mut self, point: PointId, batch: &Batch, mark: &str) {
        for row in 0..batch.rows {
            let cells = batch.columns.iter().map(|column| {
                let kept = if column.unmodified.contains(&(row as u32)) { "=" } else { "" };
                column.get(row).map_or("-".into(), |value| format!("{kept}{value}"))
            });
            self.0[point].1.push(format!("{mark}{}", cells.collect::<Vec<_>>().join(" ")));
        }
    }

    fn at(&self, name: &str) -> &(Point, Vec<String>) {
        self.0.iter().find(|(point, _)| point.name == name).unwrap_or_else(|| panic!("no {name}"))
    }

    fn rows(&self, name: &str) -> String {
        self.at(name).1.join("; ")
    }
}

impl Sink for Seen {
    fn declare(&mut self, point: Point) -> PointId {
        let at = self.0.iter().position(|(own, _)| own.name == point.name).unwrap_or(self.0.len());
        self.0.resize(self.0.len().max(at + 1), Default::default());
        self.0[at].0 = point;
        at
    }

    fn samples(&mut self, point: PointId, batch: Batch) -> Result<(), Stop> {
        self.add(point, &batch, "");
        Ok(())
    }

    fn unreturned(&mut self, entry: PointId, batch: Batch) {
        self.add(entry, &batch, "lost ");
    }
}

/// `|` stands for the end of a line.
fn source(text: &str) -> Source {
    Source::new("t", Cursor::new(text.replace('|', "\n")))
}

fn read(text: &str) -> (Seen, String) {
    let mut seen = Seen::default();
    let mut calls = Calls::new(&mut seen);
    let damage = match Reader::default().read(&mut source(text), &mut calls) {
        Err(Halt::Damaged(damage)) => damage.to_string(),
        _ => String::new(),
    };
    calls.finish().unwrap();
    (seen, damage)
}

const COUNTER: &str = "decl-version 2.0|var-comparability none||\
    ppt C.add(int,\\_int):::ENTER|ppt-type enter|parent parent C:::OBJECT 1|\
    variable this.n|  rep-type int||\
    ppt C.add(int,\\_int):::EXIT4|ppt-type subexit|parent parent C:::OBJECT 1|\
    variable this.n|  rep-type int||\
    ppt C.add(int,\\_int):::EXIT7|ppt-type subexit|parent parent C:::OBJECT 1|\
    variable this.n|  rep-type int||\
    ppt C:::OBJECT|ppt-type object|variable this.n|  rep-type int||";

fn call(label: &str, nonce: &str, value: i32) -> String {
    let nonce =
        if nonce.is_empty() { String::new() } else { format!("this_invocation_nonce|{nonce}|") };
    format!("C.add(int,\\_int):::{label}|{nonce}this.n|{value}|1||")
}

#[test]
fn samples_reach_every_more_general_point() {
    let calls = [
        call("ENTER", "t1", 1),
        call("ENTER", "4294967296", 2),
        call("ENTER", "3", 3),
        call("EXIT4", "t1", 10),
        call("EXIT7", "4294967296", 20),
        call("EXIT7", "99", 30),
    ];
    let (seen, damage) = read(&(COUNTER.to_owned() + &calls.concat()));
    assert_eq!(damage, "");
    assert_eq!(seen.rows("C.add(int, int):::EXIT7"), "20 2; 30 -");
    assert_eq!(seen.rows("C.add(int, int):::EXIT"), "10 1; 20 2; 30 -");
    assert_eq!(seen.rows("C.add(int, int):::ENTER"), "lost 3; 1; 2");
    assert_eq!(seen.rows("C:::OBJECT"), "1; 2; 10; 20; 30");
    let parents = &seen.at("C.add(int, int):::EXIT").0.parents;
    let links: Vec<_> =
        parents.iter().map(|to| (&to.name[..], to.variables[0].unwrap().id)).collect();
    assert_eq!(links, [("C:::OBJECT", 0), ("C.add(int, int):::ENTER", 1)]);
}

#[test]
fn without_nonces_an_exit_ends_the_calls_inside_it() {
    let declare = |name: &str| format!("DECLARE|{name}|x|int # isParam=true|int|1||");
    let names = ["f():::ENTER", "f():::EXIT1", "g():::ENTER", "g():::EXIT2"];
    let samples = "f():::ENTER|x|1|1||f():::ENTER|x|2|0||g():::ENTER|x|3|1||\
        f():::EXIT1|x|4|1||f():::EXIT1|x|5|1|";
    let (seen, _) = read(&(names.map(declare).concat() + samples));
    assert_eq!(seen.rows("f():::EXIT"), "4 =2; 5 1");
    assert_eq!(seen.rows("g():::ENTER"), "lost 3");
}

#[test]
fn calls_that_never_return_do_not_pile_up() {
    let lost: String = (1..500_000)
        .map(|nonce| format!("f:::ENTER|this_invocation_nonce|{nonce}|x|1|1||"))
        .collect();
    let (seen, _) = read(&format!(
        "DECLARE|f:::ENTER|x|int|int|1||DECLARE|f:::EXIT1||f:::ENTER|this_invocation_nonce|0|x|7|1||\
        {lost}f:::EXIT1|this_invocation_nonce|0||f:::EXIT1|this_invocation_nonce|1000||"
    ));
    assert_eq!(seen.rows("f:::EXIT"), "7; -");
    assert_eq!(seen.at("f:::ENTER").1.len(), 500_000);
}

fn one(representation: &str, text: &str) -> String {
    format!("ppt p:::POINT|variable v|rep-type {representation}||p:::POINT|v|{text}|1|")
}

const VALUES: [(&str, &str, &str); 14] = [
    ("int", "18446744073709551615", "18446744073709551615"),
    ("int", " -0 ", "0"),
    ("int", "0x1f", "31"),
    ("int", "true", "1"),
    ("hashcode", "0xffffffffffffffff", "-1"),
    ("boolean", "0", "false"),
    ("double", "-inf", "-Infinity"),
    ("double", "nan", "NaN"),
    ("double", "nonsensical", "-"),
    ("string", r#""a\n\"\\ \101\u0042\ud83d\ude00""#, r#""a\n\"\\ AB😀""#),
    ("string", "null", "null"),
    ("string[]", r#"["a b" "a b" null "\" "]"#, r#"["a b", "a b", null, "\" "]"#),
    ("int[]", "[ 1 1 11 nonsensical -5 ]", "[1, 1, 11, ?, -5]"),
    ("hashcode[]", "[null 0 7]", "[null, null, 7]"),
];

#[test]
fn values_are_read_in_every_spelling() {
    for (representation, text, wanted) in VALUES {
        assert_eq!(read(&one(representation, text)).0.rows("p:::POINT"), wanted);
    }
}

#[test]
fn a_written_trace_reads_back() {
    let calls = COUNTER.to_owned() + &call("ENTER", "5", 1) + &call("EXIT4", "5", 2);
    for text in VALUES.map(|(kind, text, _)| one(kind, text)).into_iter().chain([calls]) {
        let mut writer = Writer::new(Vec::new());
        Reader::default().read(&mut source(&text), &mut writer).unwrap();
        let (again, damage) = read(&String::from_utf8(writer.finish().unwrap()).unwrap());
        assert_eq!(damage, "");
        for (point, rows) in read(&text).0.0 {
            let copy = again.at(&point.name);
            assert_eq!(
                (&copy.0.scope, &copy.0.parents, &copy.1),
                (&point.scope, &point.parents, &rows)
            );
        }
    }
}

#[test]
fn damage_is_located_and_what_came_before_is_kept() {
    for (rest, message) in [
        ("p:::POINT|v|2", "t:12: the trace ends inside a sample of `p:::POINT`"),
        ("p:::PO", "t:10: the trace ends inside a record"),
        (
            "p:::POINT|v|2.5|1|",
            "t:12: expected an integer for `v` in a sample of `p:::POINT`, found \"2.5\"",
        ),
        ("p:::POINT|w|2|1|", "t:11: expected `v` in a sample of `p:::POINT`, found \"w\""),
        (
            "p:::POINT|v|2|1|w|",
            "t:14: expected an empty line in a sample of `p:::POINT`, found \"w\"",
        ),
        ("q:::POINT|", "t:10: the point `q:::POINT` is not declared; is a .decls file missing?"),
    ] {
        let (seen, damage) = read(&format!("{}|{rest}", one("int", "1")));
        assert_eq!((&seen.rows("p:::POINT")[..], &damage[..]), ("1", message));
    }
}

#[test]
fn every_cut_of_a_trace_gives_only_true_samples() {
    let whole = COUNTER.to_owned() + &call("ENTER", "1", 123) + &call("EXIT4", "1", 456);
    for end in COUNTER.len()..whole.len() {
        let rows = read(&whole[..end]).0.rows("C:::OBJECT");
        assert!(["", "123; 456"].contains(&&rows[..]), "{end}: {rows}");
    }
}

#[test]
fn declarations_state_facts_and_constants_fill_their_columns() {
    let (seen, _) = read(
        "ppt p:::POINT|variable N|constant 8|rep-type int|variable a[..]|rep-type int[]|\
        comparability 2[5]|min-length 1|variable k|rep-type int|valid-values [1 2]||\
        p:::POINT|a[..]|[3]|1|k|2|1|",
    );
    let (point, rows) = seen.at("p:::POINT");
    let given: Vec<_> = point.given.iter().map(|fact| point.scope.text(fact)).collect();
    assert_eq!(given, ["N == 8", "size(a[]) >= 1", "k == 1 || k == 2"]);
    assert_eq!((point.details[1].group, point.details[1].index_group), (Some(2), Some(5)));
    assert_eq!(rows, &["8 [3] 2"]);
}

#[test]
fn conditions_are_read_without_a_compiler() {
    let variables = "this.top|int|int|1|this.slots[]|int[]|int[]|1|name.toString|String|String|1||";
    let (seen, _) =
        read(&format!("DECLARE|S.pop():::ENTER|{variables}DECLARE|S.pop():::EXIT1|{variables}"));
    let mut conditions = Conditions::default();
    let text = "# note|REPLACE|isAt(int n)|top == n|isEmpty()|isAt(0)||PPT_NAME S.pop|!isEmpty()|\
        \tJAVA_FORMAT x|orig(++top == slots.length)|slots[top] > 'a'|!name.equals(\"x\")|top|other()||\
        PPT_NAME S.po|top > 5";
    conditions.read(&mut source(text)).unwrap();
    let exit = &seen.at("S.pop():::EXIT").0;
    let found: Vec<_> = conditions.at(exit).iter().map(|found| exit.scope.text(found)).collect();
    let wanted = [
        "this.top != 0",
        "orig(this.top) + 1 == orig(size(this.slots[]))",
        "this.slots[this.top] > 97",
        "name.toString != \"x\"",
    ];
    assert_eq!(found, wanted);
    let unused = conditions.unused().into_iter().map(|note| note.position.unwrap().line);
    assert_eq!(unused.collect::<Vec<_>>(), [15, 18]);
}

#[test]
fn a_point_that_is_declared_again_is_matched_by_name() {
    let (seen, damage) = read(
        "DECLARE|p:::POINT|x|int|int|1|y|int|int|1||p:::POINT|x|1|1|y|2|1||\
        DECLARE|p:::POINT|z|int|int|1|x|int|int|1||p:::POINT|z|3|1|x|4|1|",
    );
    assert_eq!((&seen.rows("p:::POINT")[..], &damage[..]), ("1 2; 4 - 3", ""));
}

#[test]
fn an_ancestor_takes_a_sample_once_however_many_ways_lead_to_it() {
    let declare = |n: u32| {
        format!("ppt {n}:::P|parent parent {}:::P 1|parent parent {}:::P 2||", n + 1, n + 2)
    };
    let (seen, _) = read(&((0..60).map(declare).collect::<String>() + "0:::P|"));
    assert!(seen.0.iter().all(|(_, rows)| rows.len() == 1));
}

#[test]
fn a_list_ends_at_a_null_a_cycle_or_the_depth_of_the_trace() {
    // As Kvasir names them, which takes `p` for an array.
    let names = [
        "p[].v",
        "p[].next",
        "p[].next->v",
        "p[].next->next",
        "p[].next->next->v",
        "p[].next->next->next",
    ];
    let declare = |name: &str| {
        format!("{name}|t|{}[]|1|", if name.ends_with('v') { "int" } else { "hashcode" })
    };
    let sample = |values: &str| {
        let fields =
            names.iter().zip(values.split(' ')).map(|(name, value)| format!("{name}|[{value}]|1|"));
        format!("f:::P|p|100|1|{}|", fields.collect::<String>())
    };
    let samples =
        ["1 200 2 300 3 400", "1 200 2 null missing missing", "1 100 1 100 1 100"].map(sample);
    let (seen, _) = read(&format!(
        "DECLARE|f:::P|p|t|hashcode|1|{}|{}",
        names.map(declare).concat(),
        samples.concat()
    ));
    let (point, rows) = seen.at("f:::P");
    assert_eq!(point.scope.name(point.scope.var(8)), "chain(p:next)[].v");
    let ends = ["[100, 200, 300] [1, 2, 3]", "[100, 200] [1, 2]", "[100] [1]"];
    assert!(
        rows.len() == 3 && rows.iter().zip(ends).all(|(row, end)| row.ends_with(end)),
        "{rows:?}"
    );
}

#[test]
fn declarations_that_alternate_use_their_room_again_and_lose_no_sample() {
    let run = |x: &str, n: u32| {
        let point = |name: &str| format!("DECLARE|f:::{name}|{x}|int|int|1||");
        let sample = |name: &str| format!("f:::{name}|this_invocation_nonce|{n}|{x}|{n}|1||");
        let declared = ["ENTER", "EXIT1", "EXIT2"].map(point).concat();
        // Now and then a call stays open across all the later declarations.
        declared + &sample("ENTER") + &if n % 400 == 7 { String::new() } else { sample("EXIT1") }
    };
    let (seen, damage) =
        read(&(0..1000).map(|n| run(["a", "b"][n as usize % 2], n)).collect::<String>());
    let row = |n: u32| if n.is_multiple_of(2) { format!("{n} -") } else { format!("- {n}") };
    let (lost, returned): (Vec<_>, Vec<_>) = (0..1000).partition(|n| n % 400 == 7);
    let lost = lost.into_iter().map(|n| format!("lost {}", row(n)));
    let mut expected: Vec<_> = returned.into_iter().map(row).chain(lost).collect();
    let mut entries = seen.at("f:::ENTER").1.clone();
    // The first row came before `b` was declared.
    entries[0] += " -";
    entries.sort();
    expected.sort();
    assert_eq!((entries, &*damage), (expected, ""));
    assert_eq!(seen.at("f:::EXIT").1.len(), 997);

    let mut seen = Seen::default();
    let mut calls = Calls::new(&mut seen);
    let ids = (0..1000).map(|n| {
        let scope = [(["a", "b"][n % 2], Sort::Int)].into_iter().collect();
        let point = Point { kind: PointKind::Enter, ..Point::new("f:::ENTER", scope) };
        calls.declare(Site { point, links: Vec::new() })
    });
    assert!(ids.max() < Some(100));
}
