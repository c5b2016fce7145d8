//! An entry with parameters, and a driver that aims its pointers.

use itertools::Itertools;

use super::Feature::*;
use super::{Generated, Generator, Shape};

/// Sets up the memory that pointers are chosen from. `AIM` picks a pointer, the number of elements
/// before it and the number from it on, and prints them.
const POOLS: &str = r#"
#define NEXT(count) ((unsigned)__VERIFIER_nondet_int() % (count))
#define AIM(name, ...) struct { void *to; int before, after; } all_##name[] = { __VA_ARGS__ }, \
    name = all_##name[NEXT(sizeof all_##name / sizeof name)]; \
    dprintf(1, "input " #name " %lu\ninput offset(" #name ") %d\ninput length(" #name ") %d\n", \
        (unsigned long)name.to / sizeof(int), name.before, name.after)
int *ints = calloc(6, sizeof *ints), *other = calloc(4, sizeof *other);
unsigned char *text = calloc(4, 1);
struct pair *pairs = calloc(2, sizeof *pairs);
for (int i = 0; i < 4; i++) ints[i + 1] = i - 1, other[i] = 2 * i, text[i] = 60 * i, pairs[i / 2].v[i] = 5 - i;
"#;

impl Generator {
    pub(super) fn library(&mut self, shape: Shape) -> Generated {
        let is_plain = |(name, ty): &&(String, &str)| name.starts_with('v') && *ty == "int";
        let globals = self.names.variables.iter().filter(is_plain).map(|own| own.0.clone());
        let settable = ["x", "y"].map(String::from).into_iter().chain(globals).collect_vec();
        let second =
            if self.has(Types) { self.pick(&["short", "unsigned", "long"]) } else { "int" };
        let mut driver = format!("int x;\n{second} y;\n");
        for name in &settable {
            driver += &format!("{name} = __VERIFIER_nondet_int();\n");
            driver += &format!("dprintf(1, \"input {name} %lld\\n\", (long long){name});\n");
        }
        let (mut parameters, mut arguments) = (format!("int x, {second} y"), "x, y".to_owned());
        let pointers = self.pointer_parameters(&settable[2]);
        if !pointers.is_empty() {
            driver += POOLS;
            let targets = format!("{{ ints, ints + 3, &pairs[0].a, &{} }}", settable[2]);
            driver += &format!(
                "int *held[] = {targets};\npairs[0].to = held[NEXT(4)];\npairs[1].to = held[NEXT(4)];\n"
            );
        }
        for (name, declaration, choices) in &pointers {
            driver += &format!("AIM({name}, {choices});\n");
            parameters += &format!(", {declaration}");
            arguments += &format!(", {name}.to");
        }
        self.names.variables.extend([("y".into(), second), ("x".into(), "int")]);
        Generated {
            text: format!("int entry({parameters}) {}", self.body(shape)),
            driver: format!("{driver}return entry({arguments});"),
            settable,
            is_hazardous: !pointers.is_empty(),
            ..Generated::default()
        }
    }

    /// The name, the declaration and the possible values of each. `global` is an `int`.
    fn pointer_parameters(&mut self, global: &str) -> Vec<(&'static str, &'static str, String)> {
        let rows = "{ ints, 0, 6 }, { ints + 1, 1, 5 }, { ints + 2, 2, 4 }, { other, 0, 4 }, { pairs[1].v, 0, 4 }";
        let ints = format!("{rows}, {{ &pairs[0].a, 0, 1 }}, {{ &{global}, 0, 1 }}");
        let pairs = "{ pairs, 0, 2 }, { pairs + 1, 1, 1 }";
        let mut all = Vec::new();
        let mut maybe = |name, declaration, choices: &str, lvalue: &str, ty| {
            if self.random.u8(..4) > 0 {
                return;
            }
            let null = if self.has(Hazards) { ", { 0 }" } else { "" };
            all.push((name, declaration, format!("{choices}{null}")));
            match ty {
                "int[]" => self.names.arrays.extend([(); 3].map(|()| lvalue.into())),
                "struct pair" => self.names.structs.extend([(); 3].map(|()| lvalue.into())),
                _ => self.names.variables.push((lvalue.into(), ty)),
            }
        };
        maybe("one", "int *one", &ints, "(*one)", "int");
        maybe("plain", "unsigned *plain", &ints, "(*plain)", "unsigned");
        maybe("any", "void *any", &ints, "(*(int *)any)", "int");
        maybe("row", "int row[4]", &format!("{rows}, {{ ints + 4, 4, 2 }}"), "row", "int[]");
        maybe("column", "int *column", rows, "column", "int[]");
        maybe("left", "struct pair *left", pairs, "(*left)", "struct pair");
        maybe("right", "struct pair right[]", pairs, "right[0]", "struct pair");
        maybe("deep", "int **deep", "{ held, 0, 4 }, { &pairs[0].to, 0, 1 }", "(**deep)", "int");
        let bytes = format!(
            "{{ text, 0, 4 }}, {{ ints, 0, 24 }}, {{ pairs, 0, 4 }}, {{ &{global}, 0, 4 }}"
        );
        maybe("bytes", "unsigned char *bytes", &bytes, "bytes[0]", "unsigned char");
        all
    }
}
