//! What the built-in prover must prove, and that it proves nothing false.

use invaria_base::{Budget, Deadline};
use invaria_logic::{Answer, Array, Element, Op, Prover, Scope, Sort, Term, Value, Var, shortlist};

fn scope() -> Scope {
    let integers = "a b c n p q r x y z".split(' ').map(|name| (name, Sort::Int));
    let array = Sort::Array(Element::Int);
    integers
        .chain([
            ("u", Sort::Real),
            ("v", Sort::Real),
            ("s", Sort::String),
            ("A", array),
            ("B", array),
        ])
        .collect()
}

fn budget() -> Budget {
    Deadline::default().budget(20_000)
}

fn answer(claim: &str) -> Answer {
    let (hypothesis, goal) = claim.split_once("|-").unwrap();
    let [hypothesis, goal] = [hypothesis, goal].map(|text| scope().parse(text).unwrap());
    Prover::new([&hypothesis], &mut budget()).prove(&goal, &mut budget())
}

#[test]
fn proves() {
    for claim in [
        "x < y && y < z |- x + 2 <= z",
        "u < v |- 2*u < u + v",
        "2*x == 3*y |- x % 3 == 0",
        "x % 2 == 0 && y % 2 == 0 |- (x - 3*y) % 2 == 0",
        "x % 6 == 0 |- (x + 3) % 3 == 0",
        "x == q*y + r && b == a*y |- x == (q + a)*y + (r - b)",
        "z + x*y == n && y >= 0 && y % 2 != 1 |- z + 2*x*(y / 2) == n",
        "x <= n && x >= n && y == x*x |- y == n*n",
        "x >= 0 && y >= 1 |- x*y >= x",
        "true |- x*x >= x",
        "0 <= a && a < n && 0 <= b && b < c |- a*c + b < n*c",
        "x*y == 0 && x > 0 |- y == 0",
        "y > 0 && x >= 0 |- x % y < y && x / y <= x",
        "power_of(4, q) && q != 1 && p*p + r*q == n*q |- p % 2 == 0",
        "power_of(2, b, y) && b != y |- power_of(2, b / 2, y) && 2*(b / 2) == b",
        "y == 2^n && n >= 0 |- 2*y == 2^(n + 1)",
        "mod(x*y - z, 256) == 0 |- mod(mod(x + 1, 256)*y - mod(z + y, 256), 256) == 0",
        "0 <= x && x < 255 |- mod(x + 1, 256) > x",
        "z == max(x, y) && x < y |- z == y",
        "B == store(A, x, 5) && x != y && y == z |- B[y] == A[z] && B[x] == 5",
        "s == \"on\" |- s != \"off\"",
        "x >= 0 |- (x & 12) <= x",
        "4*y == x^4 + 2*x^3 + x^2 && 0 <= x && x < n && n <= 1000 |- y + (x + 1)^3 < 2^63",
        "-9 <= a && a <= b && b <= 900 |- a*a*b*b*b > -2^40",
        "(forall i in [0, n): A[i] == c) |- forall i in [0, n + 1): store(A, n, c)[i] == c",
        "(forall i in [0, n): A[p + i] <= A[p + i + 1]) && 0 <= x && x + 1 < n |- A[p + x] <= A[p + x + 2]",
        "(forall i in [0, n): A[i] == B[n - 1 - i]) |- forall i in [0, n): B[i] == A[n - 1 - i]",
        "0 <= x && x < n && A[x] > 0 |- exists i in [0, n): A[i] != 0",
        "separated(p, q, n) && 0 <= x && x < n |- store(A, p + x, 1)[q + x] == A[q + x]",
    ] {
        assert!(answer(claim).is_proved(), "{claim}");
    }
}

#[test]
fn refutes() {
    for claim in [
        "u < v |- u + 1 <= v",
        "true |- x % 2 == 0 || x % 2 == 1",
        "x == q*y + r && y >= 3 && q >= 2 |- x <= 100",
        "x*y == 6 |- x <= 2",
        "x != y |- A[x] == A[y]",
        "(forall i in [0, n): A[i] == 1) |- A[n] == 1",
        "(exists i in [0, n): A[i] == 1) |- forall i in [0, n): A[i] == 1",
    ] {
        assert!(matches!(answer(claim), Answer::Refuted(_)), "{claim}");
    }
}

#[test]
fn a_shortlist_has_nothing_implied() {
    let facts = ["x == q*y + r", "x >= 0", "x >= y", "y >= 1", "2*x == 2*q*y + 2*r", "x + y >= 2"];
    assert_eq!(
        shortlist(&[], &facts.map(|fact| scope().parse(fact).unwrap()), &mut budget()),
        [0, 2, 3]
    );
}

fn random_term(random: &mut fastrand::Rng, depth: u32) -> Term {
    if depth == 0 || random.u32(..4) == 0 {
        return if random.u32(..3) == 0 {
            random.i64(-4..5).into()
        } else {
            scope().var(random.usize(..3)).into()
        };
    }
    let (a, b) = (random_term(random, depth - 1), random_term(random, depth - 1));
    match random
        .choice([
            Op::Add,
            Op::Sub,
            Op::Mul,
            Op::Mul,
            Op::Min,
            Op::Quot,
            Op::Rem,
            Op::Mod,
            Op::BitAnd,
        ])
        .unwrap()
    {
        op @ (Op::Quot | Op::Rem | Op::Mod) => a.with(op, random.choice([-3, 2, 5]).unwrap()),
        op => a.with(op, b),
    }
}

#[test]
fn agrees_with_enumeration() {
    let (mut random, mut counts) = (fastrand::Rng::with_seed(4), [0; 3]);
    for _ in 0..1500 {
        let mut comparison = || {
            let op = random.choice([Op::Eq, Op::Ne, Op::Le, Op::Lt]).unwrap();
            random_term(&mut random, 2).with(op, random_term(&mut random, 1))
        };
        let hypotheses = [comparison(), comparison(), Term::any([comparison(), comparison()])];
        let goal = comparison();
        let mut prover = Prover::new(&hypotheses, &mut budget());
        if random.bool() {
            prover.prepare(&mut budget());
        }
        match prover.prove(&goal, &mut budget()) {
            Answer::Proved(used) => {
                let claim = Term::all(used.iter().map(|&at| hypotheses[at].clone()))
                    .with(Op::Implies, goal);
                for state in 0..9i64.pow(3) {
                    let value = |var: Var| Some(Value::from(state / 9i64.pow(var.id) % 9 - 4));
                    assert_eq!(claim.holds(&value), Some(true), "{}", scope().text(&claim));
                }
                counts[0] += 1;
            }
            Answer::Refuted(model) => {
                let claim = Term::all(hypotheses).with(Op::Implies, goal);
                let exact = claim.subterms().all(|term| !matches!(term, Term::App(Op::BitAnd, _)));
                assert!(model.breaks(&claim) || !exact, "{}", scope().text(&claim));
                counts[1] += 1;
            }
            Answer::Unknown => counts[2] += 1,
        }
    }
    assert!(counts[0] > 300 && counts[1] > 300 && counts[2] < 100, "{counts:?}");
}

/// A formula about the elements of `A`, with quantifiers in any position.
fn random_claim(random: &mut fastrand::Rng, depth: u32) -> String {
    let mut pick =
        |words: &'static str| random.choice(words.split(' ').collect::<Vec<_>>()).unwrap();
    let (index, value) = (pick("i i i+1 a-i b"), pick("0 1 A[i] A[a]"));
    let test = format!("{}[{index}] {} {value}", pick("A A store(A,b,1)"), pick("== != <="));
    let range =
        format!("{} i in [{}, {})", pick("forall forall exists"), pick("0 b"), pick("a a+1 2"));
    let connective = pick("&& || ==> <==>");
    match random.u32(..3 + depth) {
        0 => test.replace('i', "a"),
        1 | 2 => format!("({range}: {test})"),
        _ => format!(
            "({} {connective} {})",
            random_claim(random, 0),
            random_claim(random, depth - 1)
        ),
    }
}

#[test]
fn agrees_with_enumeration_on_quantifiers() {
    let (mut random, mut proved) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..1200 {
        let [one, other, goal] = [(); 3].map(|()| random_claim(&mut random, 2));
        if answer(&format!("{one} && {other} |- {goal}")).is_proved() {
            proved += 1;
            let claim = scope().parse(&format!("{one} && {other} ==> {goal}")).unwrap();
            for state in 0..16 * 32i64 {
                let cells = (4..9).map(|bit| Value::from(state >> bit & 1)).collect();
                let array = Value::Array(Array::repeating(cells).into());
                let value = |var: Var| match var.sort {
                    Sort::Int => Some(Value::from((state >> (2 * var.id) & 3) - 1)),
                    _ => Some(array.clone()),
                };
                assert_eq!(claim.holds(&value), Some(true), "{}", scope().text(&claim));
            }
        }
    }
    assert!(proved > 150, "{proved}");
}
