//! Mutated input for each reader of programs and formulas. None may panic, and what one accepts
//! must be a program that the analysis can take.
//!
//! `INVARIA_MUTANTS=N` tries N of each kind, and `INVARIA_MUTANTS=FIRST..END` those seeds.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use fastrand::Rng;
use invaria_front::{banal, c, horn, sting};
use invaria_logic::{Element, Scope, Sexp, SmtReader, Sort};
use invaria_program::horn::System;
use invaria_program::{CheckKind, Program, Task};
use itertools::Itertools;

use crate::random_c::{sample, seeds};
use crate::workspace::Workspace;

const SAMPLES: &str = include_str!("fuzz.txt");
const ODDITIES: [&str; 16] = [
    "0",
    "-1",
    "4294967296",
    "99999999999999999999999",
    "1e999",
    "0x",
    ".",
    "é",
    "\0",
    "\r",
    "\n",
    "\\",
    "\"",
    "'",
    "/*",
    "|",
];

/// The samples under the heading `#### KIND`, which empty lines part.
fn samples(kind: &str) -> Vec<String> {
    let section = SAMPLES.split("#### ").find_map(|own| own.strip_prefix(kind)?.strip_prefix('\n'));
    section.unwrap().trim().split("\n\n").map(String::from).collect()
}

/// Words, and single characters of any other kind.
fn pieces(text: &str) -> Vec<&str> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let pairs = text.char_indices().tuple_windows();
    let cuts = pairs.filter(|((_, a), (_, b))| !in_word(*a) || !in_word(*b)).map(|(_, (at, _))| at);
    [0].into_iter()
        .chain(cuts)
        .chain([text.len()])
        .tuple_windows()
        .map(|(a, b)| &text[a..b])
        .collect()
}

fn mutant(samples: &[String], random: &mut Rng) -> String {
    let [mut own, other] = [(); 2].map(|()| pieces(&samples[random.usize(..samples.len())]));
    for _ in 0..random.usize(1..4) {
        let (at, from) = (random.usize(..own.len()), random.usize(..other.len()));
        let end = own.len().min(at + random.usize(1..8));
        let is_word = |piece: &str| piece.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        match random.u8(..12) {
            0 if end - at < own.len() => drop(own.drain(at..end)),
            1 => drop(own.splice(at..at, own[at..end].to_vec())),
            2 => drop(own.splice(at..at, other[from..].iter().take(random.usize(1..20)).copied())),
            3 => own[at] = ODDITIES[random.usize(..ODDITIES.len())],
            4 => own[at] = other[from],
            // One word for another mostly keeps the syntax, and so reaches the later stages.
            _ => {
                let source = if random.bool() { &other } else { &own };
                let word =
                    source[random.usize(..source.len())..].iter().copied().find(|own| is_word(own));
                if let (Some(place), Some(word)) =
                    (own[at..].iter_mut().find(|own| is_word(own)), word)
                {
                    *place = word;
                }
            }
        }
    }
    own.concat()
}

/// Gives `read` the samples, all of which it must accept, and then mutants of them.
fn fuzz(count: u64, samples: &[String], read: impl Fn(&str) -> Result<(), String> + Sync) {
    let run = || {
        samples.iter().for_each(|sample| assert_eq!(read(sample), Ok(()), "{sample}"));
        let mut accepted = 0;
        let panics = seeds("INVARIA_MUTANTS", count).filter(|&seed| {
            let text = mutant(samples, &mut Rng::with_seed(seed));
            let outcome = catch_unwind(AssertUnwindSafe(|| read(&text)));
            accepted += usize::from(matches!(outcome, Ok(Ok(()))));
            outcome.inspect_err(|_| println!("seed {seed}:\n{text}\n")).is_err()
        });
        assert_eq!(panics.take(5).collect_vec(), [0; 0], "these seeds cause a panic");
        assert!(accepted > 0, "no mutant was accepted");
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(256 << 20).spawn_scoped(scope, run).unwrap();
    });
}

fn analysable(program: Result<Program, impl ToString>) -> Result<(), String> {
    let program = program.map_err(|error| error.to_string())?;
    for entry in &program.entries {
        let system = System::new(&Task::new(&program, entry, &[CheckKind::Assert]));
        for constraint in system.clauses.iter().flat_map(|clause| &clause.constraints) {
            assert_eq!(constraint.sort(), Sort::Bool);
            assert!(constraint.occurrences().all(|var| var.index() < system.scope.len()));
        }
    }
    Ok(())
}

/// Reads the file `name` of `workspace` after giving it `text`, with no compiler.
fn read_c(workspace: &Workspace, name: &str, text: &str) -> Result<(), String> {
    let path: PathBuf = workspace.path(name);
    std::fs::write(&path, text).unwrap();
    analysable(c::read(&[path], &c::Options { cc: Some("builtin".into()), ..Default::default() }))
}

#[test]
fn c() {
    let lines = [include_str!("c/failing-assertions.txt"), include_str!("c/hidden-changes.txt")];
    let lines = lines.into_iter().flat_map(str::lines).map(|line| line.replace("$N", "\n"));
    let mut all = lines.filter(|line| !line.contains('#')).collect_vec();
    all.extend((0..40).map(sample).filter(|text| !text.contains("#define HEADERS")));
    let workspace = Workspace::with(&[]);
    fuzz(600, &all, |text| read_c(&workspace, "t.c", text));
}

#[test]
fn macros_and_annotations() {
    let workspace = Workspace::with(&[]);
    fuzz(1000, &samples("C"), |text| read_c(&workspace, "t.c", text));
}

#[test]
fn compile_commands() {
    let workspace = Workspace::with(&[("a.c", "int main() {}"), ("b.c", "void f() {}")]);
    fuzz(300, &samples("commands"), |text| read_c(&workspace, "compile_commands.json", text));
}

#[test]
fn small_languages() {
    let options = c::Options::default();
    fuzz(2000, &samples("Banal"), |text| analysable(banal::read("t", text, &options, true)));
    fuzz(2000, &samples("StInG"), |text| analysable(sting::read("t", text).map(|own| own.program)));
    fuzz(2000, &samples("Horn"), |text| analysable(horn::read("t", text).map(|own| own.0)));
}

#[test]
fn replies_of_a_solver() {
    fuzz(2000, &samples("replies"), |text| {
        let mut reader = SmtReader::default();
        for reply in Sexp::parse_all(text).map_err(|error| error.message)? {
            for item in reply.list().unwrap_or_default() {
                drop(reader.define(item));
                let value = item.list().ok().and_then(<[_]>::last).map(|own| reader.term(own));
                drop(value.and_then(Result::ok).map(|own| own.evaluate(&|_| None)));
            }
        }
        Ok(())
    });
}

#[test]
fn a_formula_that_is_read_prints_as_one_that_means_the_same() {
    let (list, array) = (Sort::Sequence(Element::Int), Sort::Array(Element::Int));
    let numbers = [("x", Sort::Int), ("n", Sort::Int), ("orig(x)", Sort::Int), ("r", Sort::Real)];
    let others =
        [("b", Sort::Bool), ("s", Sort::String), ("a[]", list), ("a[].f", list), ("m", array)];
    let scope: Scope = numbers.into_iter().chain(others).collect();
    fuzz(4000, &samples("formulas"), |text| {
        let term = scope.parse(text).map_err(|error| error.to_string())?;
        let printed = scope.text(&term);
        let again = scope.parse(&printed).unwrap_or_else(|error| panic!("{printed}: {error}"));
        let value =
            |var: invaria_logic::Var| var.sort.is_number().then(|| (var.id as i32 * 3 - 4).into());
        let number = |own: &invaria_logic::Term| {
            own.evaluate(&value).map(|own| own.to_rat().ok_or(own == true.into()))
        };
        assert_eq!(number(&term), number(&again), "{printed}");
        Ok(())
    });
}

#[test]
fn a_name_does_not_capture_a_formula() {
    let scope: Scope =
        ["x", "y", "x*y", "top-speed"].map(|name| (name, Sort::Int)).into_iter().collect();
    let reread = |text| scope.text(&scope.parse(text).unwrap());
    assert_eq!(reread("`x*y` == x*y"), "`x*y` == x*y");
    assert_eq!(reread("top-speed > x"), "`top-speed` > x");
}
