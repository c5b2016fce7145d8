use super::{Found, behaves_alike, keeps_secrets, plain, record};
use crate::workspace::Workspace;

const STACK: &str = include_str!("../../../../../examples/record/stack.py");

#[test]
fn a_stack_gets_its_contract() {
    let workspace = Workspace::with(&[("stack.py", STACK)]);
    for line in ["python3 stack.py", "python3 -m stack"] {
        let found = Found::by(&workspace, &format!("--omit main --omit-var items -- {line}"));
        found.says("stack.Stack:::OBJECT", "self.size >= 0");
        found.says("stack.Stack:::OBJECT", "self.size <= self.capacity");
        found.says("stack.Stack.push(item):::EXIT", "self.size == orig(self.size) + 1");
        found.says("stack.Stack.push(item):::THROW", "type(exception) == \"OverflowError\"");
        found.says("stack.area(w, h):::EXIT", "return == w*h");
        found.says("stack.triangle(n):::LOOP@30", "2*total == i^2 + i");
    }
}

#[test]
fn the_program_behaves_as_without_us() {
    let workspace = Workspace::with(&[("awkward.py", include_str!("programs/awkward.py"))]);
    let found = behaves_alike(&workspace, "python3 awkward.py");
    assert!(found.has("awkward.Trap.touch(other):::ENTER", "self.count"));
    assert!(found.has("awkward.length(node):::ENTER", "chain(node:next)[].value"));
    assert!(found.has("awkward.describe(shape):::ENTER", "type(shape)"));
    assert!(found.has("awkward.tick():::EXIT", "orig(ticks)"));
    found.says("awkward.later(x):::EXIT", "return == 3*x");
    // Two threads, a forked process and a fresh one make 50 calls each.
    assert_eq!(found.point("awkward.square(x):::EXIT").samples, 200);
    found.says("awkward.square(x):::EXIT", "return == x^2");
}

#[test]
fn a_call_that_is_refused_does_not_decide_the_types() {
    let program = "def half(n):\n    return n // 2\nfor n in ['text', *range(0, 400, 2)]:\n\
        \x20   try: half(n)\n    except TypeError: pass\n";
    let found = Found::by(&Workspace::with(&[("p.py", program)]), "python3 p.py");
    found.says("p.half(n):::EXIT", "n == 2*return");
}

#[test]
fn lambdas_and_generators_have_contracts() {
    let program = "area = lambda w, h: w * h
def adder(n):
    return lambda x: x + 7
def evens(limit):
    for i in range(limit):
        yield 2 * i
    return 3 * limit
for i in range(60):
    area(i % 7, i % 11), adder(i)(i), sorted(evens(i), key=lambda x: -x), next(evens(1))
";
    let found = Found::by(&Workspace::with(&[("p.py", program)]), "python3 p.py");
    found.says("p.area(w, h):::EXIT", "return == w*h");
    found.says("p.adder.<lambda>(x):::EXIT", "return == x + 7");
    found.says("p.evens(limit):::YIELD@6", "yielded % 2 == 0");
    found.says("p.evens(limit):::EXIT", "return == 3*limit");
    let is_noise = |name: &&str| name.starts_with("p.<lambda>") || name.ends_with("THROW");
    assert!(!found.names().iter().any(is_noise), "{:?}", found.names());
}

#[test]
fn a_subclass_in_the_tests_hides_no_field() {
    let test = "import stack\nclass Own(stack.Stack): pass\nOwn(3).push(1)\nstack.main()\n";
    let workspace = Workspace::with(&[("stack.py", STACK), ("conftest.py", test)]);
    Found::by(&workspace, "--omit main --omit-var items -- python3 conftest.py")
        .says("stack.Stack:::OBJECT", "self.size <= self.capacity");
}

#[test]
fn a_loop_has_the_objects_that_it_uses_and_all_the_numbers() {
    let program = "def f(n, used, other):\n    for x in used:\n        pass\nf(1, [1], [2])\n";
    let found = Found::by(&Workspace::with(&[("p.py", program)]), "python3 p.py");
    let has = |name| found.has("p.f(n, used, other):::LOOP@2", name);
    assert!(has("n") && has("used[]") && !has("other"));
}

#[test]
fn of_a_wide_object_a_function_gets_the_fields_that_bear_on_it() {
    let fields: String = (0..20).map(|at| format!("        self.f{at} = {at}\n")).collect();
    let program = format!(
        "class Wide:
    def __init__(self):
{fields}    def get(self):
        return self.f3
def outer(wide):
    setattr(wide, 'f7', wide.get())
for i in range(60):
    wide = Wide()
    wide.f3 = i % 9
    outer(wide)
"
    );
    let found = Found::by(&Workspace::with(&[("p.py", &program)]), "python3 p.py");
    let has = |name| found.has("p.outer(wide):::EXIT", name);
    assert!(has("wide.f3") && has("wide.f7") && !has("wide.f5"));
    found.says("p.Wide:::OBJECT", "self.f19 == 19");
    found.says("p.Wide.get():::EXIT", "return == self.f3");
}

#[test]
fn an_exception_from_a_signal_handler_is_not_lost_in_the_recorder() {
    let program = "import signal
def late(*_): raise TimeoutError
def size(a): return len(a)
signal.signal(signal.SIGALRM, late)
items = [0.5] * 200
for _ in range(5):
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        while True: size(items)
    except TimeoutError: pass
";
    Found::by(&Workspace::with(&[("p.py", program)]), "--timeout 60 --select size -- python3 p.py");
}

#[test]
fn a_script_may_set_the_search_path_anew() {
    let workspace = Workspace::with(&[("stack.py", STACK)]);
    behaves_alike(&workspace, "sh -c 'PYTHONPATH=src python3 stack.py'")
        .says("stack.area(w, h):::EXIT", "return == w*h");
}

#[test]
fn a_stress_test_does_not_hide_the_tests_after_it() {
    let tests = "def first(text):\n    return len(text)\n\
        def test_stress():\n    for _ in range(2000): first('x' * 4000)\n\
        def test_rare():\n    first('')\n";
    let workspace = Workspace::with(&[("test_p.py", tests), ("facts.txt", "len(text) > 0\n")]);
    let outcome = record(&workspace, "--against facts.txt -- pytest-3 -q");
    assert!(outcome.code == 1 && outcome.out.contains("were sampled"), "{outcome:?}");
}

#[test]
fn pytest_keeps_its_coverage_and_its_workers() {
    let tests = "import stack\nfrom stack import main\n\ndef cube(x):\n    return x**3\n\n\
        def test_cube():\n    assert sum(cube(x) for x in range(40))\n\n\
        def test_stack():\n    stack.triangle(9)\n    stack.Stack(2).push(1)\n";
    let workspace = Workspace::with(&[("stack.py", STACK), ("test_stack.py", tests)]);
    let line = "pytest-3 -q -n 2 --cov=. --cov-branch --cov-report=term-missing";
    let table = |text: &str| {
        text.lines().filter(|line| line.contains(".py ")).map(String::from).collect::<Vec<_>>()
    };
    let alone = table(&plain(&workspace, line).out);
    let watched = record(&workspace, &format!("--format json -- {line}"));
    assert_eq!((watched.code, alone.len(), table(&watched.err)), (0, 2, alone));

    let found = Found::of(&watched.out);
    found.says("test_stack.cube(x):::EXIT", "return == x^3");
    assert_eq!(found.point("stack.triangle(n):::LOOP@30").samples, 10);
    assert!(!found.names().iter().any(|name| name.contains(".test_") || name.contains("pytest")));
}

#[test]
fn a_loader_that_displaces_the_recorder_is_reported() {
    let program = "import importlib.machinery as m, types\nclass Own(m.SourceFileLoader):\n\
        \x20   def source_to_code(self, data, path): return compile(data, path, 'exec')\n\
        import sys\nsys.modules['stack'] = module = types.ModuleType('stack')\n\
        module.__file__ = 'stack.py'\nOwn('stack', 'stack.py').exec_module(module)\nmodule.area(2, 3)\n";
    let outcome =
        record(&Workspace::with(&[("stack.py", STACK), ("p.py", program)]), "python3 p.py");
    assert_eq!(outcome.code, 3);
    assert!(outcome.out.contains("another tool displaced the recorder"), "{outcome:?}");
}

#[test]
fn the_facts_run_as_assertions() {
    let workspace = Workspace::with(&[("stack.py", STACK)]);
    let saved = record(&workspace, "--format python -o contracts.py -- python3 stack.py");
    assert_eq!(saved.code, 0, "{}", saved.err);
    let line = "python3 -B -c 'import contracts, stack; contracts.install(); stack.main()'";
    let kept = plain(&workspace, line);
    assert_eq!((kept.code, &*kept.out), (0, "done\n"), "{}", kept.err);

    std::fs::write(workspace.path("stack.py"), STACK.replace("return w * h", "return w + h"))
        .unwrap();
    let broken = plain(&workspace, line);
    assert!(broken.err.ends_with("AssertionError: return == w*h\n"), "{}", broken.err);
}

#[test]
fn secrets_stay_out() {
    let program = r#"
import os
class Account:
    def __init__(self, name, password):
        self.name, self.password, self.raw = name, password, name.encode()
        setattr(self, name, 1)
def echo(text, account, table, **options):
    return text
def get_secret():
    return 86753
def each_password():
    yield 86753
for _ in range(30):
    text = os.environ["PLANTED"]
    echo(text, Account(text, get_secret()), {text: [text]}, api_key=86753)
    list(each_password())
"#;
    keeps_secrets(&Workspace::with(&[("p.py", program)]), "python3 p.py");
}
