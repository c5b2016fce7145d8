//! Formulas in, text out.

use invaria_logic::{Atoms, Element, Scope, Smt, Sort, Term, Value};

fn scope() -> Scope {
    let integers =
        ["q", "r", "x", "y", "i", "orig(n)", "unit price", "p->next"].map(|name| (name, Sort::Int));
    let list = Sort::Sequence(Element::Int);
    let others =
        [("f", Sort::Real), ("ok", Sort::Bool), ("s", Sort::String), ("this.a", Sort::Pointer)];
    integers
        .into_iter()
        .chain(others)
        .chain([("this.a[]", list), ("b[].key", list), ("A", list)])
        .collect()
}

#[test]
fn text_reads_back() {
    let scope = scope();
    for text in [
        "x == q*y + r",
        "x - (y - 1) <= -2*q^3",
        "(x & 3) == 0 || ok && f / 2 > 0.25",
        "ok <==> x == -1",
        "x > 20 ==> s == \"a\\n\\\"b\\\"\"",
        "(x < y ? x : y) == min(x, y, orig(n))",
        "`unit price` + p->next != 7",
        "this.a != null && this.a[i-1] <= b[A[i]].key",
        "forall j in [0, size(this.a[])): this.a[j] < i",
        "power_of(2, x) && power_of(2, x, y)",
        "A == [1, -2]",
        "!(f < 1.0)",
    ] {
        assert_eq!(scope.text(&scope.parse(text).unwrap()), text);
    }
}

#[test]
fn constraints_are_written_as_people_write_them() {
    let scope = scope();
    for (given, wanted) in [
        ("q*y + r - x == 0", "x == q*y + r"),
        ("2*x - y*y - y == 0", "2*x == y^2 + y"),
        ("r - y <= -1", "r < y"),
        ("0 - 2*x <= -1", "x >= 1"),
        ("x + y < 51", "x + y <= 50"),
        ("4*f <= 13", "f <= 3.25"),
        ("x + y == 10", "y == 10 - x"),
        ("2*x == 1", "false"),
    ] {
        let mut atoms: Atoms = scope.vars().map(Term::from).collect();
        let constraint = atoms.constraint(&scope.parse(given).unwrap()).unwrap();
        assert_eq!(scope.text(&atoms.formula(&constraint)), wanted);
    }
}

#[test]
fn remainders_keep_their_meaning() {
    let scope = scope();
    let holds = |text| scope.parse(text).unwrap().holds(&|_| Some(Value::from(-7)));
    assert_eq!(
        holds("x % 2 == -1 && mod(x, 2) == 1 && x / 2 == -3 && div(x, 2) == -4"),
        Some(true)
    );
    assert_eq!(holds("x / (y + 7) == 0"), None);
    assert_eq!(scope.text(&scope.parse("mod(x, 2) == 1").unwrap()), "(x - 1) % 2 == 0");

    let smt = Smt { symbol: &|term| Smt::quote(scope.name(term.as_var()?)), for_solver: false };
    let written = smt.term(&scope.parse("orig(n) % 2 == -1").unwrap()).unwrap();
    assert_eq!(
        written,
        "(= (ite (>= |orig(n)| 0) (mod |orig(n)| 2) (- (mod (- |orig(n)|) 2))) (- 1))"
    );
}

#[test]
fn errors_say_where() {
    let error = |text: &str| scope().parse(text).unwrap_err().to_string();
    assert_eq!(error("x + z > 0"), "no variable is called `z` (column 5)");
    assert_eq!(error("x + "), "expected a term (column 5)");
    assert_eq!(error("s + 1"), "the operands before here have the wrong types (column 6)");
    assert!(error(&"(".repeat(100_000)).starts_with("the formula is nested more than 200 deep"));
}
