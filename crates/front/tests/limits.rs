//! Input that is far beyond real use is refused, with the cause.

use invaria_front::{banal, c, horn, sting};

fn repeated(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

#[track_caller]
fn refuses<T>(read: Result<T, impl ToString>, cause: &str) {
    let message = read.err().map_or("nothing".into(), |error| error.to_string());
    assert!(message.contains(cause), "{cause} is not in {message}");
}

#[test]
fn c_past_a_limit() {
    let doubling = repeated(20, |n| format!("struct s{} {{ struct s{n} a, b; }};", n + 1));
    let typedefs = repeated(1100, |n| format!("typedef t{n} t{}[1];", n + 1));
    let returns = repeated(120, |n| format!("int *f{}() {{ return f{n}(); }}", n + 1));
    let twice = "({ __auto_type x = ".repeat(40) + "1" + &"; x; })".repeat(40);
    for (text, cause) in [
        (format!("struct s0 {{ int a; }}; {doubling}"), "more than 100000 fields"),
        (format!("typedef int t0; {typedefs}"), "nests deeper than 1000"),
        (
            format!("int g, *f0() {{ return &g; }} {returns} int main() {{ *f120(); }}"),
            "more than 100",
        ),
        (format!("int main() {{ {twice}; }}"), "repeats its parts too often"),
        ("struct {} a[] = {1};".into(), "repeats its parts too often"),
        (repeated(5001, |n| format!("void f{n}() {{}}")), "more than 5000 functions"),
    ] {
        refuses(c::read_preprocessed("t.c", &text, &c::Options::default()), cause);
    }
}

#[test]
fn a_function_past_a_limit_is_left_out() {
    let cases = repeated(2001, |n| format!("case {n}:;"));
    for (body, cause) in [
        (format!("switch (0) {{ {cases} }}"), "more than 2000 cases"),
        (repeated(2001, |n| format!("int v{n};")), "more than 2000 local names"),
    ] {
        let text = format!("int main() {{ {body} }}");
        let program = c::read_preprocessed("t.c", &text, &c::Options::default()).unwrap();
        refuses(Err::<(), _>(&program.warnings[0]), cause);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_preprocessor_has_limited_memory() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.c");
    std::fs::write(&path, format!("#define A(x) x x x x\n{}1{}", "A(".repeat(30), ")".repeat(30)))
        .unwrap();
    refuses(c::read(&[path], &c::Options::default()), "preprocessing with `cc`");
}

#[test]
fn small_languages_past_a_limit() {
    let names = repeated(2001, |n| format!("x{n}, "));
    refuses(sting::read("t", &format!("variable [{names}] end")), "more than 2000 variables");
    let product = format!("void main() {{ real x = {}1; }}", "1e4000 * ".repeat(9));
    refuses(banal::read("t", &product, &c::Options::default(), false), "more than 65536 bits");
    let squares = "(let ((x (* x x))) ".repeat(30) + "(= x 1)" + &")".repeat(30);
    for (text, cause) in [
        (format!("(assert (let ((x 10)) {squares}))"), "more than 65536 bits"),
        (
            "(declare-fun P (Bool) Bool) (assert (P (P true)))".into(),
            "does not take these operands",
        ),
        (String::new(), "no clause"),
    ] {
        refuses(horn::read("t", &text), cause);
    }
}
