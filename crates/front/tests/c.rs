//! C in; points, messages and runs out.

use std::path::PathBuf;
use std::sync::Arc;

use invaria_front::c::{self, DataModel, Options};
use invaria_logic::{Array, Value, Var};
use invaria_program::{CheckKind, End, Environment, Machine, Program, Site, Task};
use itertools::Itertools;

fn lower(text: &str) -> Program {
    c::read_preprocessed("t.c", text, &Options::default()).unwrap()
}

/// Writes `files` to a folder, and reads those that are not headers.
fn read(files: &[(&str, &str)], options: &Options) -> Result<Program, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let inputs = files.iter().filter(|(name, _)| !name.contains('/') && !name.ends_with(".h"));
    let paths: Vec<PathBuf> = inputs.map(|(name, _)| folder.path().join(name)).collect();
    let prefix = format!("{}/", folder.path().display());
    c::read(&paths, options).map_err(|error| error.to_string().replace(&prefix, ""))
}

fn points(program: &Program) -> String {
    let names = |vars: &[Var]| vars.iter().map(|&var| program.scope.name(var)).join(" ");
    let lines = program.points.iter().map(|own| format!("{}: {}", own.name, names(&own.variables)));
    lines.sorted().join("\n")
}

/// Makes the usual choices, and otherwise chooses 0.
struct Usual<'a>(&'a Program);

impl Environment for Usual<'_> {
    fn choose(&mut self, _: Site, var: Var) -> Value {
        let value =
            self.0.variable(var).usual.clone().map(|own| own.low).unwrap_or_default().into();
        match var.sort.element() {
            Some(_) => Value::Array(Arc::new(Array::repeating(vec![value]))),
            None => value,
        }
    }
}

/// How the one run ends, and whether it rests on an approximation.
fn run(program: &Program) -> String {
    use CheckKind::*;
    let task = Task::new(program, &program.entries[0], &[Assert, Division, Bounds, Overflow]);
    let mut machine = Machine::new(&task);
    let end = std::iter::repeat_with(|| machine.advance(&mut Usual(program))).find_map(Result::err);
    let outcome = match end.unwrap() {
        End::Failed(id) => format!("{:?} {}", program.checks[id].kind, program.checks[id].text),
        other => format!("{other:?}"),
    };
    if machine.approximate { format!("{outcome}?") } else { outcome }
}

#[test]
fn points_have_what_is_in_scope() {
    let program = lower(
        "int total, unused; struct stack { int size, items[4]; };
        int push(struct stack *s, int n) {
            int later, scratch[2] = {0};
            while (n-- > 0) { static int calls; s->size++; total += calls++; }
            again: later = 1;
            if (n++ < 0) goto again;
            do { } while (0);
            return later;
        }
        void vtrace1(int x, double y) {}
        int main(void) { struct stack s = {0}; int n; push(&s, n); vtrace1(n, 2); }",
    );
    assert_eq!(
        points(&program),
        "main:exit: s.size s.items n return total
push:entry: s n s->size total
push:exit: s n return s->size total orig(total) orig(s->size)
push:loop@4: s n scratch s->size total orig(n) orig(total) orig(s->size)
push:loop@5: s n later scratch s->size total orig(n) orig(total) orig(s->size)
vtrace1: x y"
    );
}

#[test]
fn a_line_that_is_asked_for_is_a_point() {
    let text = "int main(void) {\n int a = 1;\n\n { int b = 2;\n }\n}\nint c;";
    let at = |lines: &[&str]| {
        let options = Options {
            lines: lines.iter().map(|own| own.parse().unwrap()).collect(),
            ..Options::default()
        };
        c::read_preprocessed("src/t.c", text, &options)
    };
    let expected = "main:exit: a return\nmain:line@3: a\nmain:line@5: a b";
    assert_eq!(points(&at(&["3", "t.c:5"]).unwrap()), expected);
    assert_eq!(
        at(&["7"]).unwrap_err().message,
        "--at 7: this line is in no function that is analysed"
    );
}

#[test]
fn old_and_gnu_forms_run_exactly() {
    let program = lower(
        r#"typedef struct { int a : 3; unsigned : 0; struct { char c[3]; long d; }; } T;
        enum e { A = -1, B, C = 1L << 40 };
        old(a, p) char *p; { return a + *p; }
        int (*pick(int n))() { return n ? old : 0; }
        T make(void) { return (T){ .c = "ab", 7, .a = 5 }; }
        main() {
            static int grid[][2] = { 1, 2, [2] = { [0 ... 1] = 9 } };
            typeof(grid[0][0]) T = 3, n = 0;
            __auto_type big = (unsigned __int128)1 << 100;
            assert(sizeof make() == 24 && __builtin_offsetof(typeof(make()), d) == 16);
            assert(make().a == -3 && make().c[1] == 'b' && make().d == 7);
            assert(sizeof grid == 24 && grid[2][1] == 9 && !grid[1][0] && big >> 99 == 2);
            assert(pick(1)(1, "\x41" "B") == 66 && sizeof(enum e) == 8 && (0 ?: T) == 3);
            switch (T) { int skipped; do { case 3: n++; __attribute__((fallthrough)); default: n++; } while (n < 5); }
            label: int after = ({ int t = n; t * 2; });
            assert(after == 12 && __builtin_mul_overflow(1 << 30, 4, &n) && n == 0);
            assert(0.1f != 0.1 && 16777217 == (float)16777216 && (int)-2.7 == -2 && 017 + 0b11 == 18);
            assert(-7 / 2 == -3 && -7 % 2 == -1 && -1 > 1u && (char)200 == '\310' && -8 >> 1 == -4);
        }"#,
    );
    assert_eq!(run(&program), "Returned");
}

#[test]
fn undefined_behaviour_ends_a_run() {
    for (body, expected) in [
        ("int n = 2147483647; n++;", "Overflow n++"),
        ("int n = -2147483647 - 1, m = -1; n % m;", "Overflow n % m"),
        ("int n = 32; 1u << n;", "Overflow 1u << n"),
        ("int n = 3e9;", "Overflow 3e9"),
        ("int n = 0; n && 1 / n; 2 / n;", "Division 2 / n"),
        ("int a[2][3], *p = a[0]; p[5] = 0; a[0][3] = 0;", "Bounds a[0][3]"),
        ("struct { int a[2], b; } s; int *p = s.a; p[2] = 0;", "Bounds p[2]"),
        ("int *p = 0; *p;", "Bounds *p"),
        ("long *p = malloc(20); p[1] = 0; p[2] = 0;", "Bounds p[2]"),
        ("int *p = malloc(4), *q = malloc(4); free(p); *q = 0; *p = 0;", "Bounds *p"),
        ("int *p = malloc(4); free(0); free(p); free(p);", "Bounds free(p)"),
        ("int *p = calloc(1, 4), *q = realloc(p, 8); q[1] = q[0]; *p;", "Bounds *p"),
        ("char a[2] = \"ab\"; strlen(a);", "Bounds strlen(a)"),
        ("int a[2], b[3]; memcpy(a, b, sizeof b);", "Bounds memcpy(a, b, sizeof b)"),
        ("int *p; { int a = 0; p = &a; } *p;", "Returned?"),
    ] {
        assert_eq!(run(&lower(&format!("int main(void) {{ {body} }}"))), expected, "{body}");
    }
}

#[test]
fn a_helper_keeps_a_meaning_of_its_own() {
    let outcome = |helper: &str| {
        run(&lower(&format!("int n; {helper} int main() {{ assume(0); assert(n == 1); }}")))
    };
    assert_eq!(outcome(""), "Blocked");
    assert_eq!(outcome("void assume(int c) {}"), "Blocked");
    assert_eq!(outcome("void assume(int c) { n++; }"), "Returned");
    assert_eq!(
        outcome("void assume(int c) { n--; } void assert(int c) { if (c == 0) abort(); }"),
        "Assert n == 1"
    );
}

#[test]
fn headers_macros_and_annotations_are_read() {
    let header = "#define LIMIT (N + 1)\n//@ requires 0 < n <= LIMIT;\nint f(int n);\n";
    let text = "#include <assert.h>\n#include <limits.h>\n#include <stdint.h>\n#include <stdio.h>\n#include \"f.h\"
        int main(void) {
            assert(sizeof(size_t) == N && sizeof(int64_t) == 8 && ULONG_MAX == -1ul && (int64_t)1 << 40);
            int k = LIMIT;
            //@ assert 0 < k <= LIMIT ==> k * 2147483647 < 0;
        }";
    for (model, define) in [(DataModel::Lp64, "N=8"), (DataModel::Ilp32, "N=4")] {
        let options =
            Options { defines: vec![define.into()], data_model: Some(model), ..Options::default() };
        let outcome = run(&read(&[("f.h", header), ("t.c", text)], &options).unwrap());
        assert!(outcome.starts_with("Assert 0 < k <="), "{outcome}");
    }
    let options = Options { defines: vec!["N=1".into()], ..Options::default() };
    let text = "#include \"f.h\"\nint f(int m) { return 1 / m; }";
    assert_eq!(run(&read(&[("f.h", header), ("t.c", text)], &options).unwrap()), "Blocked");
}

#[test]
fn comments_do_not_disturb_the_preprocessor() {
    let text = "/* one */ #define F(x) x\nint main(void) { assert(F /* call */ (1)); }";
    assert_eq!(run(&read(&[("t.c", text)], &Options::default()).unwrap()), "Returned");
}

#[test]
fn files_are_linked() {
    let first = "#include \"s.h\"\nstatic int own = 1; int shared = K;\nvoid add(struct s *p) { p->n += own; }";
    let second = "#include \"s.h\"\nstatic int own = 2;\nint main(void) { struct s v = { shared }; add(&v); assert(v.n == 6 && own == 2); }";
    let commands = r#"[{"directory": "src", "file": "a.c", "command": "cc -c -I ../include -DK='(2 + 3)' a.c -o a.o"},
        {"directory": "src", "file": "b.c", "arguments": ["cc", "-I../include", "-MF", "deps", "b.c"]},
        {"directory": "src", "file": "c.cpp", "command": "c++ c.cpp"}]"#;
    let header = "struct s { int n; }; extern int shared; void add(struct s *);";
    let files = [
        ("compile_commands.json", commands),
        ("src/a.c", first),
        ("src/b.c", second),
        ("include/s.h", header),
    ];
    assert_eq!(run(&read(&files, &Options::default()).unwrap()), "Returned");
}

#[test]
fn an_unsupported_construct_costs_its_own_function() {
    let program = lower(
        "int touched, spared = 1;
        void odd(void) { void *to = &&end; touched++; goto *to; end: ; }
        int main(void) { odd(); assert(spared == 1); assert(touched == 1); }",
    );
    let warning = "t.c:2:37: the address of a label is not supported, so `odd` is not analysed";
    assert_eq!(program.warnings.iter().join("\n"), warning);
    assert_eq!(run(&program), "Assert touched == 1?");
}

#[test]
fn bad_input_gets_a_place_and_a_cause() {
    let deep = format!("int f(void) {{ return {}1; }}", "(".repeat(5000) + &")".repeat(5000));
    let long = format!("int f(int x) {{ return x{}; }}", " + x".repeat(5000));
    for (text, expected) in [
        ("int f(void) {\n  int x = 1\n  return x;\n}", "t.c:2:11: expected `;`, found `return`"),
        ("int f(void) { return y; }", "t.c:1:22: `y` is not declared"),
        ("int f(void) {\n uint8_t x;\n}", "t.c:2:2: unknown type `uint8_t`"),
        ("int f(void) {\n if (1) {\n}", "t.c:1:13: this `{` is not closed"),
        ("int f(void) { goto out; }", "t.c:1:15: there is no label `out`"),
        ("int f(int x) { return x.y; }", "t.c:1:25: there is no member `y` here"),
        ("int f() {}\nint f() {}", "t.c:2:5: `f` is already defined at t.c:1:5"),
        ("/* open", "t.c:1: this comment is not closed"),
        ("\n#include \"none.h\"", "t.c:2:10: none.h: No such file or directory"),
        ("int x;", "t.c: no function is defined"),
        (&deep, "this nests deeper than 1000 levels"),
        (&long, "this nests deeper than 1000 levels"),
    ] {
        let error = read(&[("t.c", text)], &Options::default()).err().unwrap();
        assert!(error.ends_with(expected), "{error}");
    }
}

#[test]
fn a_strong_definition_wins_over_a_weak_one() {
    let weak =
        "__attribute__((weak)) int n = 1, m = 1; __attribute__((weak)) int f(void) { return 1; }";
    let strong =
        "int n = 2, m; int f(void) { return 2; } int main(void) { assert(n + m + f() == 4); }";
    for files in [[("a.c", weak), ("b.c", strong)], [("a.c", strong), ("b.c", weak)]] {
        assert_eq!(run(&read(&files, &Options::default()).unwrap()), "Returned");
    }
}

#[test]
fn flags_that_change_the_meaning_are_followed_or_refused() {
    let with = |cc: &str, text: &str| {
        let options = Options { cc: Some(cc.into()), ..Options::default() };
        read(&[("t.c", text)], &options).map(|program| run(&program))
    };
    let short = "enum e { A }; int main(void) { assert(sizeof(enum e) == 1); }";
    assert_eq!(with("cc -fshort-enums", short).unwrap(), "Returned");
    assert!(with("cc -fshort-wchar", short).unwrap_err().ends_with("is not supported"));
    let unsigned = "#if -1 < 0u\n#error signed\n#endif\nint main(void) {}";
    assert_eq!(with("builtin", unsigned).unwrap(), "Returned");
}
