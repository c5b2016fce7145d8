//! `invaria record` on C and C++, built with the real compilers.

use std::process::Command;

use crate::workspace::{Outcome, Workspace};

const SOURCES: &[(&str, &str)] = &[
    ("classes.cpp", include_str!("record_native/classes.cpp")),
    ("memory.c", include_str!("record_native/memory.c")),
    ("passing.c", include_str!("record_native/passing.c")),
    ("processes.c", include_str!("record_native/processes.c")),
    ("ring.c", include_str!("../../../../examples/record/ring.c")),
    ("shelf.cpp", include_str!("../../../../examples/record/shelf.cpp")),
];

/// A folder with the sources and `more`, in which `script` has run.
fn built(more: &[(&str, &str)], script: &str) -> Workspace {
    let workspace = Workspace::with(&[SOURCES, more].concat());
    shell(&workspace, script);
    workspace
}

fn shell(workspace: &Workspace, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(workspace.path("")).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The samples of a run, each as `POINT NAME=VALUE...` without the missing values.
struct Samples(Vec<String>);

impl Samples {
    fn of(workspace: &Workspace, arguments: &str) -> (Outcome, Samples) {
        let options = "--only sets --strings --save-trace run.dtrace -o report.txt";
        let outcome = workspace.run(&format!("record {options} {arguments}"));
        let trace = std::fs::read_to_string(workspace.path("run.dtrace")).unwrap_or_default();
        let trace = trace.replace("\\_", " ").replace("[..]", "[]");
        let sample = |record: &str| {
            let lines: Vec<_> = record.trim().lines().collect();
            let [point, "this_invocation_nonce", _, values @ ..] = &lines[..] else { return None };
            let mut text = point.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
            for value in values.chunks(3).filter(|value| value[2] != "2") {
                let is_address =
                    trace.split(&format!("variable {}\n", value[0])).skip(1).all(|after| {
                        after
                            .split_once("rep-type ")
                            .is_some_and(|it| it.1.starts_with("hashcode\n"))
                    });
                if !is_address {
                    text += &format!(" {}={}", value[0], value[1]);
                }
            }
            Some(text)
        };
        (outcome, Samples(trace.split("\n\n").filter_map(sample).collect()))
    }

    /// The values at `point`, in order.
    fn at(&self, point: &str) -> Vec<&str> {
        self.0.iter().filter_map(|sample| Some(sample.strip_prefix(point)?.trim_start())).collect()
    }

    #[track_caller]
    fn include(&self, expected: &[&str]) {
        for sample in expected {
            assert!(self.0.iter().any(|it| it == sample), "{sample}\nis not in {:#?}", self.0);
        }
    }
}

/// Checks that each of `formulas` is printed at `point`.
#[track_caller]
fn assert_facts(outcome: &Outcome, point: &str, formulas: &[&str]) {
    let section = outcome.out.split("\n\n").find(|section| section.contains(&format!("{point} ")));
    let section = section.unwrap_or_else(|| panic!("no {point} in {outcome:?}"));
    for formula in formulas {
        assert!(section.contains(formula), "{formula} is not in\n{section}");
    }
}

#[test]
fn a_queue_in_c_gets_its_contract() {
    let outcome = built(&[], "gcc -g ring.c").run("record -- ./a.out");
    assert_eq!(outcome.code, 0, "{outcome:?}");
    assert_facts(&outcome, "area():::EXIT", &["return == w*h"]);
    assert_facts(&outcome, "ring_is_full():::ENTER", &["0 <= r->size <= r->capacity"]);
    assert_facts(&outcome, "ring_put():::EXIT", &["r->size == orig(r->size) + 1"]);
}

#[test]
fn a_stack_in_cpp_gets_its_class_invariant() {
    let outcome = built(&[], "g++ -g shelf.cpp").run("record -- ./a.out");
    assert_facts(&outcome, "Box::area() const:::EXIT", &["return == this->w*this->h"]);
    assert_facts(
        &outcome,
        "Shelf:::OBJECT",
        &["this->total == sum(this->areas[])", "size(this->areas[]) <= this->capacity"],
    );
    let push = "Shelf::push(Shape const&)";
    assert_facts(
        &outcome,
        &format!("{push}:::THROW"),
        &["type(exception) == \"std::length_error\""],
    );
}

const PASSED: &[&str] = &[
    "bits():::EXIT f.low=5 f.sign=-3 f.on=true return=3",
    "changed():::EXIT n=2 return=5",
    "factorial():::EXIT n=1 return=1",
    "factorial():::EXIT n=2 return=2",
    "factorial():::EXIT n=3 return=6",
    "grow():::EXIT by=1 l.a=10 l.b=20 l.c=30 more=2 return.a=11 return.b=20 return.c=32",
    "main():::EXIT argc=1 argv[]=[\"./a.out\"] return=0",
    "many():::EXIT a=-1 b=-2 c=3 d=-4 e=4000000000 f=18446744073709551615 g=7 h=8 return=4000000012",
    "next():::EXIT c=\"GREEN\" return=\"7\"",
    "next():::EXIT c=\"RED\" return=\"BLUE\"",
    "reals():::EXIT x=0.5 n=3 y=0.25 z=2.0 return=3.75",
    "square():::EXIT n=1099511627776",
    "swap():::EXIT m.weight=2.5 m.count=4 m.tag=-3 by=1 return.weight=5.0 return.count=2 return.tag=-3",
    "tail():::EXIT n=1 return=5",
    "tiny():::EXIT n=1 return=1",
    "unpack():::EXIT p.tag=5 p.value=600 add=1 return=606",
    "widen():::EXIT z=-1.5 return=-3.0",
];

#[test]
fn arguments_and_results_are_read_however_they_are_passed() {
    for compiler in ["gcc", "gcc -gdwarf-4 -no-pie -fno-pie -gz", "clang", "clang -gdwarf-4"] {
        let workspace = built(&[], &format!("{compiler} -g passing.c"));
        let (outcome, samples) = Samples::of(&workspace, "-- ./a.out");
        assert_eq!((outcome.code, outcome.out), (0, shell(&workspace, "./a.out")));
        samples.include(PASSED);
    }
}

#[test]
fn debugging_information_may_lie_in_other_files() {
    for build in [
        "gcc -g -gsplit-dwarf passing.c",
        "clang -g -gsplit-dwarf -c passing.c; clang passing.o",
        "gcc -gdwarf-4 -gsplit-dwarf passing.c; dwp -e a.out; rm *.dwo",
        "gcc -g passing.c; objcopy --only-keep-debug a.out a.debug; objcopy -S --add-gnu-debuglink=a.debug a.out",
    ] {
        Samples::of(&built(&[], build), "-- ./a.out").1.include(PASSED);
    }
}

#[test]
fn a_library_is_watched_each_time_that_it_is_opened() {
    let files = [
        ("plugin.c", "int calls; int first(int *a) { calls++; return a[0]; }"),
        (
            "host.c",
            r#"#include <dlfcn.h>
            #include <stdlib.h>
            int main(void) {
                for (int i = 0; i < 3; i++) {
                    void *library = dlopen("libplugin.so", RTLD_NOW);
                    int *a = calloc(2, sizeof *a);
                    a[0] = i;
                    if (((int (*)(int *))dlsym(library, "first"))(a) != i || dlclose(library)) return 1;
                }
            }"#,
        ),
    ];
    // The library is found only by the search path of the file that calls `dlopen`.
    for flags in ["-g", ""] {
        let build = format!(
            "gcc -g -shared -fPIC plugin.c -o libplugin.so; gcc {flags} host.c -Wl,-rpath,'$ORIGIN'"
        );
        let (outcome, samples) = Samples::of(&built(&files, &build), "-- ./a.out");
        assert_eq!(outcome.code, 0, "{outcome:?}");
        let expected = [0, 1, 2].map(|i| format!("a[]=[{i} 0] calls=1 return={i}"));
        assert_eq!(samples.at("first():::EXIT"), expected);
    }
}

#[test]
fn optimised_code_loses_values_and_invents_none() {
    for compiler in ["gcc -O2", "gcc -O2 -flto", "gcc -Os -fcf-protection", "clang -O2"] {
        let workspace = built(&[], &format!("{compiler} -g passing.c"));
        let (outcome, samples) = Samples::of(&workspace, "-- ./a.out");
        assert_eq!(outcome.out, shell(&workspace, "./a.out"));
        samples.include(&["factorial():::EXIT n=3 return=6", "tail():::EXIT n=1 return=5"]);
        for sample in samples.0.iter().filter(|sample| sample.contains(":::EXIT")) {
            let holds =
                |full: &&str| sample.split(' ').all(|value| full.split(' ').any(|it| it == value));
            assert!(PASSED.iter().any(holds), "{compiler}: {sample}");
        }
    }
}

#[test]
fn arrays_end_where_they_do_and_wild_pointers_lead_nowhere() {
    for compiler in
        ["gcc", "gcc -gdwarf-4 -no-pie -fno-pie", "clang", "gcc -static", "gcc -static-pie"]
    {
        let workspace = built(&[], &format!("{compiler} -w -g memory.c"));
        let (outcome, samples) = Samples::of(&workspace, "-- ./a.out");
        assert_eq!(outcome.code, 0, "{outcome:?}");
        let arrays = ["[2 3 4]", "[5 6 7]", "[6 7]", "[2 3 4]", "[0 0]", "[0 0 1]", "[3 4]", "[0]"];
        let mut expected: Vec<_> = arrays.iter().map(|array| format!("a[]={array}")).collect();
        // The last is in a mapping, which a static program's allocator makes too.
        if compiler.contains("-static") {
            expected[7].clear();
        }
        assert_eq!(samples.at("ints():::ENTER")[..8], expected);
        assert_eq!(samples.at("ints():::ENTER")[8..], [""; 6]);
        let (near, chain) = ("n->value=1 n->next->value=2", "chain(n:next)[].value=[1 2 3]");
        let whole = &format!("{near} {chain}");
        assert_eq!(samples.at("list():::ENTER"), [whole, whole, near]);
        // Daikon takes no sequence without a variable around it.
        let trace = std::fs::read_to_string(workspace.path("run.dtrace")).unwrap();
        assert!(trace.contains("variable table[..]\n  var-kind array\n  enclosing-var table\n"));
        samples.include(&[
            "count():::EXIT i=0 calls=1 table[]=[1 2 3 4]",
            "packet():::ENTER p->length=0 p->data[]=[0 -5]",
            "points():::ENTER p->x=1 p->y=2 p[].x=[1 3] p[].y=[2 4]",
            "release():::ENTER p->x=0 p->y=0",
            "release():::EXIT",
            "store():::EXIT deref(out)=9",
            "text():::ENTER s=\"literal\" raw=\"abc\"",
            "text():::ENTER s=\"xy\"",
            "tree():::ENTER t->key=2 t->left->key=1 t->right->key=3 inorder(t)[].key=[1 2 3]",
        ]);
    }
}

#[test]
fn an_array_of_variable_length_has_it_and_a_long_one_only_its_size() {
    let source = "void see(long *a) {}
        void make(int n) { long a[n]; for (int i = 0; i < n; i++) a[i] = i; see(a + 1); }
        int main(void) { make(3); make(6); }";
    let workspace = built(&[("a.c", source)], "gcc -g a.c");
    assert_eq!(
        Samples::of(&workspace, "./a.out").1.at("see():::ENTER"),
        ["a[]=[1 2]", "a[]=[1 2 3 4 5]"]
    );
    let (_, samples) = Samples::of(&workspace, "--max-elements 4 ./a.out");
    assert_eq!(samples.at("see():::ENTER"), ["size(a[])=2", "size(a[])=5"]);
}

#[test]
fn classes_containers_and_exceptions_show_as_values() {
    for compiler in ["g++", "clang++", "g++ -static"] {
        let workspace = built(&[], &format!("{compiler} -g classes.cpp"));
        let (outcome, samples) = Samples::of(&workspace, "-- ./a.out");
        assert_eq!((outcome.code, outcome.out.as_str()), (0, "deep 0 8\n"));
        samples.include(&[
            "again(std::__exception_ptr::exception_ptr):::THROW type(exception)=\"std::out_of_range\"",
            "bump(int&, Animal const&):::EXIT n=5 animal.legs=4 type(animal)=\"zoo::Cat\"",
            "fail(int&, int):::THROW depth=1 levels=0 type(exception)=\"std::out_of_range\"",
            "fail(int&, int):::THROW depth=0 levels=1 type(exception)=\"std::out_of_range\"",
            "pass(Handle, int):::EXIT handle.id=5 add=1 return.id=6",
            "range(Empty, int):::EXIT n=2 return[]=[2 2]",
            "repeat(std::string, int):::EXIT text=\"ab\" times=1 return=\"ab\"",
            "twice<int>(int):::EXIT value=1 return=2",
            "zoo::Cat::lose(int):::EXIT this->lives=7 this->legs=4 n=2 return=7",
        ]);
        assert!(samples.at("main::").iter().any(|lambda| lambda.ends_with("by=3")));
        let store = samples.at("Store::open():::EXIT")[0].replace("this->", "");
        assert_eq!(
            store,
            "points[].x=[1 3] points[].y=[2 4] marks[]=[true false true] \
             words[]=[\"a\" \"a word that is too long to be kept inline\"] pair[]=[7 8] list[]=[1 2 3] \
             queue[]=[126 127 128 129] set[]=[1 2 3] weights[].second=[0.5] squares[].first=[3] \
             squares[].second=[9] type(pet)=\"zoo::Cat\" pet->legs=4 origin->x=0 origin->y=0 \
             Store::opened=1"
        );
    }
}

#[test]
fn threads_children_signals_and_jumps_are_followed_up_to_a_crash() {
    for (flags, signal, code) in [("", "", 0), ("", "11", 1), ("", "9", 1), ("-static", "", 0)] {
        let workspace = built(&[], &format!("gcc -g -pthread {flags} processes.c"));
        let (outcome, samples) = Samples::of(&workspace, &format!("-- ./a.out {signal}"));
        assert_eq!((outcome.code, outcome.out.as_str()), (code, "1 7\n"), "{outcome:?}");
        let last = "job->base=1000 job->results[]=[1 2] i=199 return=1199";
        let threads = samples.at("in_thread():::EXIT");
        assert_eq!((threads.len(), threads.iter().filter(|&&it| it == last).count()), (800, 4));
        assert_eq!(samples.at("in_child():::EXIT").len(), 3);
        assert_eq!(samples.at("after_exec():::EXIT").len(), if flags.is_empty() { 3 } else { 0 });
        assert_eq!([samples.at("jump():::ENTER").len(), samples.at("jump():::EXIT").len()], [3, 0]);
        samples.include(&["on_signal():::EXIT number=10", "survive():::EXIT n=7 return=7"]);
    }
}

#[test]
fn a_library_is_watched_in_the_programs_that_make_starts() {
    let files = [
        (
            "count.c",
            "int total; static int step(void) { return 2; } void add(void) { total += step(); }",
        ),
        ("more.c", "static int step(void) { return 3; } int more(void) { return step(); }"),
        (
            "test.c",
            "extern int total; void add(void); int more(void);
            int main(void) { total = more(); add(); return total != 5; }",
        ),
        ("Makefile", "test: ; LD_LIBRARY_PATH=. sh -c ./a.out\n"),
    ];
    let build = "gcc -g -shared -fPIC count.c more.c -o libcount.so; gcc test.c -L. -lcount";
    let (outcome, samples) = Samples::of(&built(&files, build), "-- make test");
    assert_eq!(outcome.code, 0, "{outcome:?}");
    samples.include(&[
        "add():::ENTER total=3",
        "add():::EXIT total=5",
        "count.c:step():::EXIT return=2",
        "more.c:step():::EXIT return=3",
    ]);
}

#[test]
fn a_hot_function_is_sampled_and_the_report_says_so() {
    let source = "int hot(int n) { return n + 1; }
        int main(void) { for (int i = 0; i < 20000000; i++) hot(i); }";
    let workspace = built(&[("a.c", source)], "gcc -g a.c");
    let (outcome, samples) = Samples::of(&workspace, "--sample 10 --omit main -- ./a.out");
    let calls = samples.at("hot():::ENTER");
    assert!((100..300).contains(&calls.len()) && calls[10] == "n=10", "{calls:?}");
    assert!(samples.at("main").is_empty());
    let said = outcome.err + &std::fs::read_to_string(workspace.path("report.txt")).unwrap();
    assert!(said.contains("were sampled"), "{said}");
}

#[test]
fn a_planted_token_is_in_no_output() {
    let source = "#include <string>
        #include <vector>
        struct Login { char user[16]; std::string note; std::vector<unsigned char> raw; int pin; };
        int api_secret = 77665544;
        int get_password() { return 77665544; }
        int check(Login *login, const char *text, const wchar_t *wide, int auth_token) { return !api_secret; }
        int main() {
            Login login{\"zq7Xplanted\", \"zq7Xplanted\", {122, 113, 55, 88}, 77665544};
            for (int i = 0; i < 50; i++) check(&login, login.user, L\"zq7X\", get_password());
        }";
    let workspace = built(&[("a.cpp", source)], "g++ -g a.cpp");
    let outcome = workspace.run("record --save-trace run.dtrace -- ./a.out");
    let all = outcome.out
        + &outcome.err
        + &std::fs::read_to_string(workspace.path("run.dtrace")).unwrap();
    assert!(
        all.contains("len(login->user) == 11") && all.contains("login->user == login->note"),
        "{all}"
    );
    for planted in ["zq7X", "77665544", "122 113", "122, 113"] {
        assert!(!all.contains(planted), "{planted}");
    }
}

#[test]
fn a_program_that_cannot_be_watched_fails_with_the_reason() {
    for (flags, wrapper, reason) in [
        ("", "", "a.out has no debugging information"),
        ("-g -static", "env", "a.out is linked statically"),
        ("-g -gsplit-dwarf", "", "its .dwo files are gone"),
        ("-g", "env -i", "started without LD_PRELOAD"),
    ] {
        let workspace = built(&[], &format!("gcc {flags} passing.c; rm -f *.dwo"));
        let outcome = workspace.run(&format!("record -- {wrapper} ./a.out"));
        assert!(outcome.code == 3 && outcome.err.contains(reason), "{outcome:?}");
    }
}
