//! Damaged traces, tables and saved files, by seeded mutation. None may cause a panic or a hang,
//! and whatever is accepted must mean the same to `infer`, `check` and `merge`.
//!
//! `INVARIA_MUTANTS=1000..9000` tries those seeds in place of the usual few.

use std::io::Read;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use fastrand::Rng;
use invaria::guard::{self, Baseline, GuardOptions};
use invaria::report::daikon::{self, Language};
use invaria::report::{json, text, weak_spots};
use invaria::samples::Digest;
use invaria::{Deadline, Options, Report};
use itertools::Itertools;

use crate::random_c::seeds;
use crate::workspace::Workspace;

const VERSION_2: &str = include_str!("fuzz_samples/queue.dtrace");

const VERSION_1: &str = "VarComparability\nimplicit\n\n\
    DECLARE\nC:::OBJECT\nthis.a[]\nint[]\nint[]\n1[2]\nC.N\nint\nint = 4\n2\n\n\
    DECLARE\nC.f(int):::ENTER\nthis.a[]\nint[]\nint[]\n1[2]\ni\nint # isParam=true\nint\n2\n\n\
    DECLARE\nC.f(int):::EXIT3\nthis.a[]\nint[]\nint[]\n1[2]\ni\nint\nint\n2\nreturn\nint\nint\n1\n\n";

const SPLITTERS: &str = "REPLACE\nisAt(int n)\nsize == n\nisEmpty()\nisAt(0)\n\n\
    PPT_NAME Q.put\nisEmpty()\n  JAVA_FORMAT x\nitems[size - 1] > 'a' && ++size < items.length\n\
    name.equals(\"a\")\norig(size) % 2 == 0\n";

const FACTS: &str = "# ours\n0 <= this.size <= size(this.items[])\n[Q.put*:::EXIT]\n\
    this.size == orig(this.size) + 1\nthis.items[0..this.size-1] elements >= 0 || x / 2 > 1.5\n\
    Q:::OBJECT  9 samples\n  likely   forall i in [0, this.size): this.items[i] != 2^i\n";

/// What is worth putting anywhere.
const TOKENS: &str = "\n \n\n \r \" ' \\ [ ] [] [..] { } ( ) , ; : ::: . - # = \t \0 é \u{feff} \
    0 -1 1 2 0.5 1e308 -1e-320 1e999999999 1/0 9223372036854775807 -9223372036854775808 4294967295 \
    18446744073709551616 0x 0xffffffffffffffff NaN -Infinity null nonsensical true NA \\u \\ud800 \
    int double boolean string hashcode int[] double[] ENTER EXIT EXIT7 THROW OBJECT CLASS \
    orig( return parent constant Int Real Bool Null Pointer ^ ==> <==> % `";

fn mutant(text: &str, random: &mut Rng) -> Vec<u8> {
    let tokens = TOKENS.split(' ').collect_vec();
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..1 << random.usize(0..3) {
        // A byte, a word, or some lines.
        let span = |random: &mut Rng, unit: u8| -> Range<usize> {
            let ends = |byte: &u8| match unit {
                0 => true,
                1..=3 => !byte.is_ascii_alphanumeric(),
                _ => *byte == b'\n',
            };
            let at = random.usize(0..=bytes.len());
            let start = bytes[..at].iter().rposition(ends).map_or(0, |before| before + 1);
            let more = if unit == 6 { random.usize(0..12) } else { 0 };
            let end = bytes[at..]
                .iter()
                .positions(ends)
                .nth(more)
                .map_or(bytes.len(), |after| at + after);
            start..(end + usize::from(unit == 0 || unit > 4)).min(bytes.len())
        };
        let unit = random.u8(0..7);
        let (mut target, other) = (span(random, unit), span(random, unit));
        let replacement = match random.u8(0..16) {
            0..=5 => random.choice(&tokens).unwrap().as_bytes().to_vec(),
            6..=9 => bytes[other].to_vec(),
            10 => [&bytes[other], &bytes[target.clone()]].concat(),
            11 => bytes[target.clone()].repeat(if unit < 4 { random.usize(2..300) } else { 2 }),
            12 => vec![random.u8(..)],
            13 if random.bool() => {
                target.end = bytes.len();
                Vec::new()
            }
            _ => Vec::new(),
        };
        bytes.splice(target, replacement);
    }
    bytes
}

/// Runs `attempt` on mutants of `text`, each saved as `name`. Some must be accepted and some not.
fn fuzz(name: &str, text: &str, count: u64, attempt: impl Fn(&Workspace, PathBuf) -> bool) {
    let seeds = seeds("INVARIA_MUTANTS", count);
    let workspace = Workspace::with(&[("good.dtrace", VERSION_2), (name, text)]);
    assert!(attempt(&workspace, workspace.path(name)), "the sample itself is refused");
    let (mut accepted, mut failed) = (0, Vec::new());
    for seed in seeds.clone() {
        std::fs::write(workspace.path(name), mutant(text, &mut Rng::with_seed(seed))).unwrap();
        let run = std::panic::AssertUnwindSafe(|| attempt(&workspace, workspace.path(name)));
        match std::panic::catch_unwind(run) {
            Ok(is_accepted) => accepted += u64::from(is_accepted),
            Err(_) => {
                let copy = PathBuf::from(env!("CARGO_TARGET_TMPDIR"))
                    .join(format!("mutant-{seed}-{name}"));
                std::fs::copy(workspace.path(name), &copy).unwrap();
                failed.push(copy);
            }
        }
    }
    assert!(failed.is_empty(), "{failed:?}");
    assert!(0 < accepted && accepted < seeds.end - seeds.start, "{accepted} were accepted");
}

/// What `work` gives, which must be done long before a generous deadline.
fn timely<T>(work: impl FnOnce(&Options) -> T) -> T {
    let options =
        Options { deadline: Deadline::after(Duration::from_secs(60)), ..Options::default() };
    let outcome = work(&options);
    assert!(options.deadline.check().is_ok(), "it hangs");
    outcome
}

fn write_all(report: &Report) {
    let out = &mut std::io::sink();
    text::write(report, out)
        .and(json::write(report, out))
        .and(weak_spots::write(report, out))
        .unwrap();
    for language in [Language::Daikon, Language::Java, Language::Jml] {
        daikon::write(report, language, true, out).unwrap();
    }
}

/// The report of `inputs`, if they are accepted. Its facts read back, and hold on them.
fn infer(workspace: &Workspace, inputs: &[PathBuf]) -> Option<Report> {
    timely(|options| {
        let digest = Digest::of_traces(inputs, options).ok()?;
        let report = digest.report(options);
        write_all(&report);
        digest.save(&workspace.path("summary")).unwrap();
        let loaded = Digest::load(&workspace.path("summary")).unwrap();
        assert_eq!(loaded.report(options).points, report.points);
        let checked = guard::check(&report.clone().into(), inputs, options).unwrap();
        for fact in checked.points.iter().flat_map(|point| &point.invariants) {
            assert!(fact.violations == Some(0) && fact.checked > Some(0), "{fact:?}");
        }
        Some(report)
    })
}

fn is_whole(workspace: &Workspace, path: PathBuf) -> bool {
    infer(workspace, &[path]).is_some_and(|report| report.complete)
}

fn rows(header: &str, row: impl Fn(i64, i64) -> String) -> String {
    (0..12).fold(header.to_owned(), |text, n| text + &row(n, n * n % 7) + "\n")
}

#[test]
fn traces_of_version_2() {
    fuzz("t.dtrace", VERSION_2, 60, |workspace, path| {
        infer(workspace, &[workspace.path("good.dtrace"), path.clone()]);
        is_whole(workspace, path)
    });
}

#[test]
fn traces_of_version_1() {
    let trace = rows(VERSION_1, |n, k| {
        let state = format!("this.a[]\n[{n} {k} 3]\n1\ni\n{}\n0\n", n % 3);
        format!(
            "C.f(int):::ENTER\n{state}\nC.f(int):::EXIT3\n{state}return\n{}\n1\n",
            [n, k, 3][n as usize % 3]
        )
    });
    fuzz("t.dtrace", &trace, 80, is_whole);
}

#[test]
fn splitter_files() {
    fuzz("t.spinfo", SPLITTERS, 20, |workspace, path| {
        infer(workspace, &[workspace.path("good.dtrace"), path])
            .is_some_and(|report| report.warnings.is_empty())
    });
}

#[test]
fn delimited_tables() {
    let row =
        |n, k| format!("{n},\"{k}.5\",\"a \"\"{k}\"\"\nb\",{},\"[{n},{k}]\",{}", 2 * n, k > 1);
    fuzz("t.csv", &rows("n,price,name,twice,list,flag\n", row), 100, is_whole);
}

#[test]
fn traces_of_dig() {
    let row = |n, k| format!("v1; {n}; {k}/3; [{n},{k}]\nv2; {}", n * k);
    fuzz("t.tcs", &rows("v1; I n; D r; array A\nv2; I m\n", row), 100, is_whole);
}

#[test]
fn json_lines() {
    let row = |n, k| {
        format!(
            r#"{{"n": {n}, "o": {{"r": {k}.25, "s": "\u00e9{k}"}}, "m": [[{n}], [{k}]], "l": [{{"k": {k}}}], "z": null}}"#
        )
    };
    fuzz("t.jsonl", &rows("", row), 100, |workspace, path| {
        let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
        let is_object = |line: &&str| serde_json::from_str::<serde_json::Map<_, _>>(line).is_ok();
        let report = infer(workspace, &[path]).filter(|report| report.complete);
        let objects = text.lines().filter(is_object).count() as u64;
        report.inspect(|report| assert!(report.points[0].samples >= objects)).is_some()
    });
}

/// Whether the baseline at `path` can be checked against the good trace.
fn guards(workspace: &Workspace, path: PathBuf) -> bool {
    timely(|options| {
        let Ok(baseline) = Baseline::load(&path, &GuardOptions::default()) else { return false };
        write_all(baseline.report());
        let mut emptied = baseline.report().clone();
        emptied.points.iter_mut().for_each(|point| point.invariants.truncate(1));
        let _ = guard::diff(&baseline, &emptied.into(), &options.deadline);
        let checked = guard::check(&baseline, &[workspace.path("good.dtrace")], options);
        checked.inspect(write_all).is_ok()
    })
}

#[test]
fn files_of_facts() {
    fuzz("facts.txt", FACTS, 100, guards);
}

#[test]
fn reports() {
    let report = Workspace::with(&[("t.dtrace", VERSION_2)]).run("t.dtrace --format json").out;
    fuzz("r.json", &report, 100, guards);
}

#[test]
fn summaries() {
    let made = Workspace::with(&[("t.dtrace", VERSION_2)]);
    made.run("t.dtrace --summary calls");
    let screened = include_bytes!("stored/0.1.0/screened.summary").to_vec();
    for packed in [std::fs::read(made.path("calls")).unwrap(), screened] {
        let mut text = String::new();
        flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut text).unwrap();
        // The one long list would draw most of the mutations.
        let text = text.replace(r#"{"Int":7},"#, "").replace("},", "},\n");
        fuzz("s", &text, 40, |workspace, path| {
            std::fs::write(workspace.path("good"), &text).unwrap();
            let merged = |options: &Options| {
                Digest::merge(&[workspace.path("good"), path], true, options)
                    .map(|own| own.report(options))
            };
            timely(merged).inspect(write_all).is_ok()
        });
    }
}
