//! Invariants of tables, `--why`, and relations between arrays.

use std::io::Write;
use std::process::Stdio;

use fastrand::Rng;
use itertools::Itertools;

use crate::workspace::Workspace;

/// A table of so many `rows`, each of which `row` makes.
pub fn table(header: &str, rows: usize, mut row: impl FnMut(&mut Rng) -> String) -> String {
    let mut random = Rng::with_seed(7);
    (0..rows).fold(format!("{header}\n"), |text, _| text + &row(&mut random) + "\n")
}

pub fn run(workspace: &Workspace, arguments: &str) -> (i32, String) {
    let outcome = workspace.run(arguments);
    (outcome.code, outcome.out)
}

fn infer(text: &str, options: &str) -> (i32, String) {
    run(&Workspace::with(&[("t.csv", text)]), &format!("t.csv {options}"))
}

fn invoices() -> String {
    table("price,count,total,tip", 300, |random| {
        let (price, count) = (random.i64(100..9000), random.i64(1..=12));
        let tip = if random.bool() { (2 * price).to_string() } else { String::new() };
        format!("{price},{count},{},{tip}", price * count)
    })
}

#[test]
fn a_compressed_pipe_gives_the_laws_and_says_which_rest_on_part_of_the_rows() {
    let workspace = Workspace::with(&[]);
    let mut command = workspace.command("--input csv -");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut packed = flate2::write::GzEncoder::new(child.stdin.take().unwrap(), Default::default());
    let utf16 =
        format!("\u{feff}{}", invoices()).encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    packed.write_all(&utf16).unwrap();
    drop(packed);
    let out = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let tips = invoices().lines().filter(|line| !line.ends_with(',')).count() - 1;
    let partial = format!("tip == 2*price  (holds on {tips} of 300 rows)");
    for fact in ["total == price*count\n", "1 <= count <= 12\n", &partial] {
        assert!(out.contains(fact), "{fact} in {out}");
    }
}

#[test]
fn damage_is_reported_and_the_other_rows_count() {
    let outcome = Workspace::with(&[("t.csv", &(invoices() + "1,2\n"))]).run("t.csv");
    assert!(outcome.code == 3 && outcome.out.contains("total == price*count"), "{outcome:?}");
    assert!(
        outcome.out.ends_with("Incomplete: the input is damaged at t.csv:302.\n"),
        "{outcome:?}"
    );
    assert!(outcome.err.contains("t.csv:302: the row has 2 cells"), "{outcome:?}");
}

#[test]
fn a_law_of_the_first_batches_dies_with_a_late_fraction() {
    let evens = table("x,y", 9000, |random| {
        let x = 2 * random.i64(-90_000..90_000);
        format!("{x},{}", 4 * x)
    });
    let expected = "rows  9001 samples\n  likely   y == 4*x\n";
    assert_eq!(infer(&(evens + "0.25,1\n"), ""), (0, expected.into()));
}

#[test]
fn json_lines_may_name_their_points() {
    let log = table("", 200, |random| {
        let (n, step) = (random.i64(-900..900), random.choice([("up", 1), ("down", -1)]).unwrap());
        format!(r#"{{"op": "{}", "n": {{"old": {n}, "new": {}}}}}"#, step.0, n + step.1)
    });
    let (_, out) = run(&Workspace::with(&[("t.jsonl", &log)]), "t.jsonl --point-column op");
    assert!(out.contains("n.new == n.old + 1") && out.contains("down  "), "{out}");
}

#[test]
fn why_tells_what_became_of_a_formula() {
    let workspace = Workspace::with(&[("t.csv", &invoices()), ("few.csv", "x,y\n1,2\n4,7\n")]);
    for (arguments, code, answer) in [
        ("t.csv --why 'count*price - total == 0'", 0, "listed, as total == price*count"),
        ("t.csv --why 'count < 50'", 0, "left out, because it follows from count <= 12"),
        ("t.csv --why 'price < 9000'", 0, "too little support"),
        ("few.csv --why 'x < y'", 0, "too little support"),
        ("few.csv --why 'y == 2*x'", 1, "first at few.csv:3: x = 4, y = 7"),
        ("few.csv --why 'x < z'", 2, "no variable is called `z`"),
    ] {
        let outcome = workspace.run(arguments);
        let says = outcome.out.contains(answer) || outcome.err.contains(answer);
        assert!(outcome.code == code && says, "{arguments}: {outcome:?}");
    }
}

/// The facts about all elements, on rows that `row` makes of two random lists and a scalar.
fn element_laws(header: &str, row: impl Fn(&[i64], &[i64], i64) -> String) -> Vec<String> {
    let text = table(header, 30, |random| {
        let length = random.usize(6..14);
        let values = (0..length).map(|_| random.i64(-99..99)).collect_vec();
        let places = (0..length).map(|_| random.i64(0..length as i64)).collect_vec();
        row(&values, &places, random.i64(0..4))
    });
    let (_, out) = infer(&text, "--only arrays");
    out.lines().filter_map(|line| Some(line.split_once("forall ")?.1.replace(' ', ""))).collect()
}

#[test]
fn linear_laws_across_elements_are_found_beside_scalars() {
    let laws = element_laws("A;B;k", |b, _, k| {
        let a = (0..b.len() - 1).map(|i| 2 * b[i + 1] + i as i64 - 3 * k).collect_vec();
        format!("{a:?};{b:?};{k}")
    });
    assert_eq!(laws, ["iin[0,size(A)):A[i]==2*B[i+1]+i-3*k"]);
    let sums = element_laws("S;B", |b, _, _| {
        let sums = (1..=b.len()).map(|end| b[..end].iter().sum::<i64>()).collect_vec();
        format!("{sums:?};{b:?}")
    });
    assert_eq!(sums, ["iin[1,size(S)):S[i]==B[i]+S[i-1]"]);
    let filled = element_laws("A;B;n", |b, other, k| {
        let a = (0..b.len()).map(|i| if i < k as usize + 3 { b[i] + 5 } else { other[i] });
        format!("{:?};{b:?};{}", a.collect_vec(), k + 3)
    });
    assert_eq!(filled, ["iin[0,n):A[i]==B[i]+5"]);
}

#[test]
fn nested_look_ups_and_transposes_are_found() {
    let laws = element_laws("A;B;C;k", |b, c, k| {
        let a = (0..c.len() / 2).map(|i| b[c[2 * i + 1] as usize]).collect_vec();
        format!("{a:?};{b:?};{c:?};{k}")
    });
    assert_eq!(laws, ["iin[0,size(A)):A[i]==B[C[2*i+1]]"]);
    let slices = element_laws("A;B;k", |b, _, k| format!("{:?};{b:?};{k}", &b[k as usize..][..3]));
    assert_eq!(slices, ["iin[0,size(A)):A[i]==B[i+k]"]);
    let turned = element_laws("A;B", |b, _, _| {
        format!("{:?};{:?}", [&b[..3], &b[3..6]], [[b[0], b[3]], [b[1], b[4]], [b[2], b[5]]])
    });
    assert_eq!(turned.len(), 1, "{turned:?}");
}

#[test]
fn independent_lists_have_no_law() {
    assert_eq!(element_laws("A;B;k", |a, b, k| format!("{a:?};{b:?};{k}")), [""; 0]);
}

#[test]
fn a_pipe_that_never_ends_is_read_up_to_the_deadline() {
    let workspace = Workspace::with(&[]);
    let mut command = workspace.command("--input csv - --timeout 2 --degree 2");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(invoices().as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let out = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.code() == Some(3) && out.starts_with("rows  300 samples"), "{out}");
    assert!(out.ends_with("Incomplete: cut short by the deadline.\n"), "{out}");
}

#[test]
fn the_examples_show_what_the_docs_say() {
    let example = |name| format!("{}/../../examples/tables/{name}", env!("CARGO_MANIFEST_DIR"));
    for (name, options, fact) in [
        ("orders.csv", "", "1 <= count <= 5"),
        ("queue.jsonl", "--point-column op", "length.after == length.before + 1"),
        ("lookup.csv", "", "D[i] == 3*B[i] + k"),
    ] {
        let (_, out) = run(&Workspace::with(&[]), &format!("'{}' {options}", example(name)));
        assert!(out.contains(fact), "{out}");
    }
}
