//! `invaria daikon`, and the Java and JML formats.

use std::process::Command;

use crate::daikon::STACK;
use crate::workspace::Workspace;

/// The lines under the point `name` in a listing.
fn section<'a>(listing: &'a str, name: &str) -> Vec<&'a str> {
    let lines = listing.lines().skip_while(|line| *line != name).skip(1);
    lines.take_while(|line| !line.starts_with("=====") && !line.starts_with("Exiting")).collect()
}

#[test]
fn the_three_steps_of_a_script_work() {
    let broken = STACK.replacen("this.top\n0\n1\nreturn\nfalse", "this.top\n0\n1\nreturn\ntrue", 1);
    let workspace = Workspace::with(&[("s.dtrace", STACK), ("broken.dtrace", &broken)]);
    let inferred = workspace.run("daikon --noversion --no_show_progress --conf_limit .99 s.dtrace");
    assert!(inferred.code == 0 && inferred.out.ends_with("\nExiting Daikon.\n"), "{inferred:?}");
    assert!(section(&inferred.out, "Stack:::OBJECT").contains(&"this.top <= size(this.slots[])-1"));
    let result = "(return == true)  <==>  (this.top == -1)";
    assert!(section(&inferred.out, "Stack.isEmpty():::EXIT").contains(&result), "{inferred:?}");

    let printed = workspace.run("daikon PrintInvariants s.inv.gz").out;
    assert!(printed.starts_with("=====") && inferred.out.contains(&printed));
    let chosen = workspace.run(
        "daikon daikon.PrintInvariants --ppt-select-pattern=OBJ --output_num_samples s.inv.gz",
    );
    assert_eq!(
        chosen.out.lines().filter(|line| line.contains(":::")).collect::<Vec<_>>(),
        ["Stack:::OBJECT  330 samples"]
    );

    let clean = workspace.run("daikon InvariantChecker s.inv.gz s.dtrace");
    assert!(
        clean.code == 0 && clean.out.contains("s.inv.gz: 0 errors found in 340 samples (0.00%)"),
        "{clean:?}"
    );
    let failed =
        workspace.run("daikon daikon.tools.InvariantChecker --verbose broken.dtrace s.inv.gz");
    let line = STACK.lines().zip(broken.lines()).position(|(a, b)| a != b).unwrap() - 15;
    assert!(
        failed.code == 1
            && failed.out.contains("Invariant 'return <==> this.top == -1' invalidated"),
        "{failed:?}"
    );
    assert!(
        failed.out.contains(&format!("at line {line} in file broken.dtrace")),
        "{line} {failed:?}"
    );
}

#[test]
fn options_are_honoured_or_refused() {
    let config =
        "# quiet\ndaikon.Daikon.progress_delay = -1\ndaikon.inv.Invariant.fuzzy_ratio = 0.1\n";
    let workspace =
        Workspace::with(&[("s.dtrace", STACK), ("config", config), ("list", "s.dtrace\n")]);
    let refused = workspace.run("daikon --config config s.dtrace");
    assert!(
        refused.code == 2
            && refused.err.contains("config:3")
            && refused.err.contains("not supported")
    );
    for flags in ["--format Simplify", "--user-defined-invariant X", "--disable-all-invariants"] {
        assert_eq!(workspace.run(&format!("daikon {flags} s.dtrace")).code, 2);
    }
    let out = workspace.run(
        "daikon --files_from list -o x.inv --var-omit-pattern=slots --ppt-omit-pattern=push \
         --config_option daikon.split.PptSplitter.disable_splitting=true",
    );
    assert!(out.out.contains("this.top >= -1") && workspace.path("x.inv").exists(), "{out:?}");
    assert!(["slots", "push", "<==>"].iter().all(|word| !out.out.contains(word)), "{out:?}");
    let flat = workspace.run("daikon --nohierarchy s.dtrace").out;
    assert!(
        !flat.contains("OBJECT")
            && section(&flat, "Stack.pop():::ENTER").contains(&"this.top >= -1")
    );
}

#[test]
fn jml_speaks_of_old_values_and_the_result() {
    let out = Workspace::with(&[("s.dtrace", STACK)]).run("daikon --format JML s.dtrace").out;
    assert!(
        section(&out, "Stack.isEmpty():::EXIT").contains(&r"\result <==> (this.top == -1)"),
        "{out}"
    );
    assert!(
        section(&out, "Stack.push(int):::EXIT").contains(&r"this.top == \old(this.top) + 1"),
        "{out}"
    );
    assert!(
        section(&out, "Stack:::OBJECT").iter().any(|line| line.starts_with(r"(\forall int")),
        "{out}"
    );
}

/// Facts of every shape, which are true at the end of `Stack.other` below.
const SHAPES: &str = r#"
    this.next.top >= orig(this.next.top) || this.next == this
    this.next.getClass().getName() == "Stack" && this.next != this.slots
    name.toString == "a\n\"é" && length(name.toString) == 4 && "\n" in name.toString
    starts_with(name.toString, "a") && name.toString < "b"
    size(list[]) == 3 && list[] sorted by < && distinct(list[]) && 5 in list[]
    list[] == orig(list[]) && list[] elements in [2, 5, 9] && list[] == [2, 5, 9]
    sum(list[0..1]) == 7 && max(list[]) == 9 && min(orig(list[1..])) == 5
    list[] elements <= reverse(list[]) elements || list[n] == 0
    forall i in [0, size(list[])): list[i] % 11 != 0
    all[].top elements >= -1 && all[].getClass().getName() elements in ["Stack", null]
    n*n*n == 27000000000000 && mod(n, 7) == 5 && gcd(n, 12) == 12 && !power_of(2, n)
    near(return, n / 3.0, 1e-9) && abs(n) == max(n, 0, -n) && n^2 > (n & 3)
"#;

const CLASS: &str = r#"
public class Stack {
  int[] slots; int top = -1; Stack next;
  void check() { @Stack:::OBJECT@ }
  Stack(int capacity) { @<Stack(int)@ slots = new int[capacity]; @>Stack(int)@ check(); }
  void push(int x) { @<push(int)@ slots[++top] = x; x = 0; @>push(int)@ check(); }
  int pop() { @<pop()@ int result = slots[top]; slots[top--] = 0; @>pop()@ return result; }
  boolean isEmpty() { @<isEmpty()@ boolean result = top < 0; @>isEmpty()@ return result; }
  void other(int n, String name, java.util.List<Integer> list, Stack[] all) {
    @<other@ double result = n / 3.0; @>other@
  }
  public static void main(String[] arguments) {
    Stack stack = new Stack(4);
    stack.isEmpty(); stack.push(5); stack.push(-3); stack.pop(); stack.isEmpty(); stack.pop();
    stack.other(30000, "a\n\"\u00e9", java.util.List.of(2, 5, 9), new Stack[] {stack, null});
    stack.next = stack;
    stack.other(30000, "a\n\"\u00e9", java.util.List.of(2, 5, 9), new Stack[0]);
  }
}"#;

/// The point at which `SHAPES` hold.
fn other() -> invaria::report::Point {
    use invaria::report::{Invariant, Point, Variable};
    use invaria_logic::{Element, Sort};
    let sorts = [
        (Sort::Pointer, "this this.next orig(this.next) this.slots name list all"),
        (Sort::Int, "this.next.top orig(this.next.top) n"),
        (Sort::Real, "return"),
        (Sort::String, "this.next.getClass().getName() name.toString"),
        (Sort::Sequence(Element::Int), "list[] orig(list[]) all[].top"),
        (Sort::Sequence(Element::String), "all[].getClass().getName()"),
    ];
    let variable = |name: &str, sort| Variable {
        declared: (name == "list").then(|| "java.util.List".into()),
        ..Variable::new(name, sort)
    };
    let variables = sorts
        .iter()
        .flat_map(|&(sort, names)| names.split(' ').map(move |name| variable(name, sort)));
    let fact = |text: &str| Invariant {
        text: text.trim().into(),
        support: Some(1),
        ..Invariant::default()
    };
    Point {
        name: "Stack.other:::EXIT".into(),
        samples: 2,
        variables: variables.collect(),
        invariants: SHAPES.trim().lines().map(fact).collect(),
        ..Point::default()
    }
}

/// What gives JML's operators their meaning in `CLASS`. Old values are read with the old state
/// swapped back in.
const JML_RUNTIME: &str = "
  int oldTop; int[] oldCells = {};
  void enter() { oldTop = top; if (slots != null) oldCells = slots.clone(); }
  void swap() {
    int kept = top; top = oldTop; oldTop = kept;
    for (int i = 0; i < oldCells.length; i++) { kept = slots[i]; slots[i] = oldCells[i]; oldCells[i] = kept; }
  }
  <T> T old(Supplier<T> value) { swap(); try { return value.get(); } finally { swap(); } }
  static IntStream in(IntPredicate range) { return IntStream.range(-9, 9).filter(range); }
  static boolean forall(IntPredicate range, IntPredicate body) { return in(range).allMatch(body); }
  static boolean exists(IntPredicate range, IntPredicate body) { return in(range).anyMatch(body); }
  static long sum(IntPredicate range, IntToLongFunction body) { return in(range).mapToLong(body).sum(); }
  static long min(IntPredicate range, IntToLongFunction body) { return in(range).mapToLong(body).min().getAsLong(); }
  static long max(IntPredicate range, IntToLongFunction body) { return in(range).mapToLong(body).max().getAsLong(); }
";

/// A JML expression as Java over `JML_RUNTIME`.
fn lowered(jml: &str) -> String {
    let token = r#""(?:\\.|[^"\\])*"|\(\\(\w+) int (\S+); |\\old\(|\\result|<==>|==>|."#;
    // Where each open operand starts, and the variables of the quantifiers whose bodies are to come.
    let (mut java, mut starts, mut bound) = (String::new(), vec![0], Vec::new());
    for found in regex::Regex::new(token).unwrap().captures_iter(jml) {
        match &found[0] {
            _ if let Some(name) = found.get(2) => {
                java += &format!("{}({} -> ", &found[1], name.as_str());
                bound.push(name.as_str());
            }
            ";" => {
                java += &format!(", {} -> ", bound.pop().unwrap());
                *starts.last_mut().unwrap() = java.len();
            }
            "==>" => {
                java.insert_str(*starts.last().unwrap(), "!(");
                java += ") ||";
            }
            "<==>" => java += "==",
            r"\old(" => java += "old(() -> ",
            r"\result" => java += "result",
            other => java += other,
        }
        match &found[0] {
            ")" => drop(starts.pop()),
            open if open.starts_with('(') || open == r"\old(" => starts.push(java.len()),
            _ => {}
        }
    }
    java
}

#[test]
fn the_java_expressions_compile_and_hold() {
    compile_and_run("Java", CLASS, str::to_owned);
}

#[test]
fn the_jml_expressions_are_well_typed_and_hold() {
    // In JML a parameter means its value on entry, so none is assigned to here.
    let class = CLASS
        .replace(" x = 0;", "")
        .replace("{ @<", "{ enter(); @<")
        .replace("    @<", "enter(); @<");
    let class = class.replacen('{', &format!("{{{JML_RUNTIME}"), 1);
    let imports = "import java.util.function.*; import java.util.stream.*;";
    compile_and_run("JML", &format!("{imports}{class}"), lowered);
}

/// Puts the facts in `language` into `class`, each as the Java that `lower` makes of it.
fn compile_and_run(language: &str, class: &str, lower: fn(&str) -> String) {
    let workspace = Workspace::with(&[("s.dtrace", STACK)]);
    let mut report: invaria::Report =
        serde_json::from_str(&workspace.run("s.dtrace --format json").out).unwrap();
    report.points.push(other());
    std::fs::write(workspace.path("s.inv"), serde_json::to_string(&report).unwrap()).unwrap();
    let listing = workspace.run(&format!("daikon PrintInvariants --format {language} s.inv")).out;
    assert!(!listing.contains("not expressible"), "{listing}");

    let code =
        |point: &str, is_saving: bool| -> String {
            let lines = section(&listing, point)
                .into_iter()
                .filter(|line| line.starts_with("var ") == is_saving);
            lines
                .map(|line| {
                    if is_saving {
                        format!("{line}\n")
                    } else {
                        format!("assert {};\n", lower(line))
                    }
                })
                .collect()
        };
    let filled = class.split('@').enumerate().map(|(at, part)| match part.split_at(1) {
        _ if at % 2 == 0 => part.into(),
        ("<", name) => {
            code(&format!("Stack.{name}:::ENTER"), false)
                + &code(&format!("Stack.{name}:::EXIT"), true)
        }
        (">", name) => code(&format!("Stack.{name}:::EXIT"), false),
        _ => code(part, false),
    });
    let source: String = filled.collect();
    assert!(source.matches("assert").count() > 30);
    std::fs::write(workspace.path("Stack.java"), &source).unwrap();
    for (tool, arguments) in [("javac", ["-proc:none", "Stack.java"]), ("java", ["-ea", "Stack"])] {
        let output =
            Command::new(tool).args(arguments).current_dir(workspace.path("")).output().unwrap();
        assert!(output.status.success(), "{}\n{source}", String::from_utf8_lossy(&output.stderr));
    }
}
