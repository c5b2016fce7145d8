//! Loops over arrays, plain enough to have facts about all elements.

use fastrand::Rng;
use itertools::Itertools;

use super::Generated;

const HEADS: [&str; 6] = [
    "for (int i = 0; i < n; i++)",
    "for (int i = 0; i < n; i++)",
    "for (int i = 1; i < n; i++)",
    "for (int i = n - 1; i >= 0; i--)",
    "for (int i = 0; i < n && #[i] != k; i++)",
    "for (int i = 0; i < n; i += 2)",
];
/// Each `#` is either array.
const STEPS: [&str; 16] = [
    "#[i] = k;",
    "#[i] = i;",
    "#[i] = #[i];",
    "#[i] = #[i] + 1;",
    "#[i] += #[0];",
    "#[n - 1 - i] = #[i];",
    "#[i + 1] = #[i];",
    "if (#[i] == k) return i;",
    "if (#[i] != #[i]) return -1;",
    "if (#[i] > r) r = #[i];",
    "if (#[i] < k) #[i] = k;",
    "if (i == 3 && k == 2) #[0] = 7;",
    "{ int t = #[i]; #[i] = #[i]; #[i] = t; }",
    "total = #[i];",
    "((char *)#)[i] = 1;",
    "r += #[i] == k;",
];
const WALKS: [&str; 3] =
    ["for (int i = 0; i < n; i++) *a++ = k;", "while (n-- > 0) *a++ = *b++;", "if (k > 1) b = a;"];

/// Aims `a` and `b` into one block or two, and prints what the exit may speak of.
const DRIVER: &str = r#"
int n = __VERIFIER_nondet_int() % 6, k = __VERIFIER_nondet_int() % 4, pool[24];
int *a = pool + (__VERIFIER_nondet_int() & 3), *b = pool + (__VERIFIER_nondet_int() & 15);
for (int i = 0; i < 24; i++) pool[i] = i < 20 ? __VERIFIER_nondet_int() % 3 : 1;
#define ARRAY(name, at) dprintf(1, "input " name " %d,%d,%d,%d,%d,%d\n", at[0], at[1], at[2], at[3], at[4], at[5])
ARRAY("orig(a[])", a), ARRAY("orig(b[])", b);
dprintf(1, "input return %d\n", entry(n, k, a, b));
ARRAY("a[]", a), ARRAY("b[]", b);
dprintf(1, "input n %d\ninput k %d\ninput total %d\ninput orig(total) 0\n", n, k, total);
dprintf(1, "input a %d\ninput b %d\n", (int)(a - pool) + 99, (int)(b - pool) + 99);
"#;

pub fn generate(random: &mut Rng) -> Generated {
    let count = 1 + usize::from(random.u8(..3) == 0);
    let part = |_| match random.u8(..8) {
        0 => WALKS[random.usize(..WALKS.len())].into(),
        _ => {
            let steps =
                (0..random.usize(1..3)).map(|_| STEPS[random.usize(..STEPS.len())]).join(" ");
            format!("{} {{ {steps} }}", HEADS[random.usize(..HEADS.len())])
        }
    };
    let body = (0..count).map(part).join("\n");
    let body: String =
        body.chars().map(|c| if c == '#' { ['a', 'b'][random.usize(..2)] } else { c }).collect();
    Generated {
        text: format!(
            "static int total;\n\
             int entry(int n, int k, int *a, int *b) {{\nint r = 0;\n{body}\nreturn r;\n}}\n"
        ),
        driver: DRIVER.into(),
        ..Generated::default()
    }
}
