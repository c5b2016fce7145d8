//! Ways in which two C pointers may reach the same memory.

use crate::workspace::Workspace;

const SAFE: &[i32] = &[0];
const NOT_SAFE: &[i32] = &[1, 3];
const UNKNOWN: &[i32] = &[3];

/// Checks that `verify` ends with one of `codes` for each of `programs`.
fn judges(check: &str, codes: &[i32], programs: &[&str]) {
    for program in programs {
        let workspace = Workspace::with(&[("t.c", program)]);
        let code = workspace.run(&format!("verify t.c --solver none --check {check}")).code;
        assert!(codes.contains(&code), "exit code {code} for {program}");
    }
}

#[test]
fn a_thread_writes_through_its_argument() {
    let program = "void *run(void *a){ *(int*)a = 1; return 0; } int main(){ long t; int x = 0; \
        pthread_create(&t, 0, run, &x); int a = x, b = x; assert(a == b); }";
    judges("assert", NOT_SAFE, &[program]);
}

#[test]
fn an_input_may_point_to_a_field_that_is_never_named() {
    let program = "struct S { int a; }; void reset(struct S *); \
        void f(struct S *s, int *p){ *p = 0; reset(s); assert(*p == 0); }";
    judges("assert", NOT_SAFE, &[program]);
}

#[test]
fn an_input_may_point_to_a_function_of_the_program() {
    let failing = [
        "int g; void h(void){ g = 1; } void f(void (*p)(void)){ g = 0; p(); assert(g == 0); }",
        "static int g; static void h(void){ g = 1; } static void (*hook)(void); \
         void init(void){ hook = h; } void f(void){ g = 0; hook(); assert(g == 0); }",
    ];
    judges("assert", NOT_SAFE, &failing);
    let hidden = "int g; static void h(void){ g = 1; } \
        void f(void (*p)(void)){ h(); g = 0; p(); assert(g == 0); }";
    judges("assert", SAFE, &[hidden]);
}

#[test]
fn bytes_may_lie_over_any_object_unless_that_is_ruled_out() {
    let program = "void f(char *c, int *p){ *p = 0; *c = 1; assert(*p == 0); }";
    judges("assert", UNKNOWN, &[program]);
    judges("assert --aliasing typed", SAFE, &[program]);
}

#[test]
fn an_input_may_point_to_a_constant() {
    judges("assert", NOT_SAFE, &["const int k = 5; void f(const int *p){ assert(p != &k); }"]);
}

#[test]
fn unions_and_flexible_members_overlap_other_memory() {
    let programs = [
        "union U { int a; float b; }; void f(union U *u, int *p){ *p = 0; u->a = 1; assert(!*p); }",
        "union U { int a; }; void f(union U *u, union U *v, int *p){ *p = 0; *u = *v; assert(!*p); }",
        "struct V { int n, d[]; }; void f(struct V *v, int *p){ *p = 0; v->d[0] = 1; assert(!*p); }",
        "void *malloc(unsigned long); struct V { int n, d[]; }; int main(){ \
         struct V *v = malloc(32); if (v) { v[1].n = 0; v->d[0] = 1; assert(v[1].n == 0); } }",
    ];
    judges("assert", NOT_SAFE, &programs);
}

#[test]
fn the_layout_of_objects_is_left_open() {
    let programs = [
        r#"int main(){ const char *a = "abc", *b = "abc"; assert(a != b); }"#,
        "int main(){ struct { int a, b; } s; assert(&s.a + 1 != &s.b); }",
        "int main(){ struct { int a[2], b; } s[2]; assert(s[0].a + 2 == s[1].a); }",
    ];
    judges("assert", UNKNOWN, &programs);
    let distinct = "int main(){ struct { int a, b; } s; assert(&s.a != &s.b); }";
    judges("assert", SAFE, &[distinct]);
}

#[test]
fn realloc_to_no_bytes_frees() {
    let program = |bytes: u32| {
        format!(
            "#include <stdlib.h>\n\
             int main(){{ int *p = malloc(4); if (p && !realloc(p, {bytes})) *p = 1; }}"
        )
    };
    judges("bounds", NOT_SAFE, &[&program(0)]);
    judges("bounds", SAFE, &[&program(8)]);
}

#[test]
fn a_struct_that_is_cut_short_may_have_a_field() {
    let program = "#include <stdlib.h>\n\
        int main(){ struct { int a, b; } *s = malloc(4); if (s) s->a = 1; }";
    judges("bounds", UNKNOWN, &[program]);
}
