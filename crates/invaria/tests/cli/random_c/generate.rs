//! Small random C programs that end, and whose results do not depend on the order of evaluation.
//!
//! Signed overflow, division by zero and a bad index are rare, but do happen. Pointers are valid.

use fastrand::Rng;
use itertools::Itertools;

const INTEGERS: [&str; 13] = [
    "int",
    "unsigned",
    "long",
    "unsigned long",
    "long long",
    "short",
    "unsigned short",
    "char",
    "signed char",
    "unsigned char",
    "_Bool",
    "enum colour",
    "__int128",
];
const EDGES: [&str; 12] = [
    "127",
    "255",
    "256",
    "32767",
    "0xffff",
    "2147483647",
    "0x80000000",
    "4294967295u",
    "-128",
    "1L << 40",
    "'\\xff'",
    "BLUE",
];

const PRELUDE: &str = "\
typedef unsigned long size_t;
void *malloc(size_t), *calloc(size_t, size_t), free(void *);
void *memmove(void *, const void *, size_t), *memset(void *, int, size_t);
size_t strlen(const char *);
int abs(int), __VERIFIER_nondet_int(void);
double fabs(double), floor(double), sqrt(double);
enum colour { RED, GREEN = 5, BLUE };
struct pair { int a; unsigned char b; int v[4]; int *to; signed low : 3; unsigned high : 9; };
union both { int whole; unsigned char bytes[4]; };
static const short table[20] = { 3, -1, 4, 1, -5, 9, 2, 6, [10] = 5, 3, 5, 8, 9, 7, 9, 3, 2, 3 };
";

/// What a program may use beyond `int`, conditions and loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Feature {
    Types,
    Bits,
    Floats,
    Arrays,
    Structs,
    Pointers,
    Heap,
    Calls,
    Jumps,
    /// What is only approximated.
    Unmodelled,
}
use Feature::*;

pub struct Generated {
    pub text: String,
    /// For each `vtrace` function, the types of its parameters.
    pub traces: Vec<Vec<&'static str>>,
}

/// What the code at hand can name.
#[derive(Clone, Default)]
struct Names {
    variables: Vec<(String, &'static str)>,
    counters: Vec<String>,
    /// Of four `int`s or more.
    arrays: Vec<String>,
    structs: Vec<String>,
    /// Pointers to one `int`, to four, and to a struct.
    pointers: Vec<[String; 3]>,
    in_loop: bool,
}

struct Generator {
    random: Rng,
    features: Vec<Feature>,
    names: Names,
    functions: usize,
    fresh: usize,
    traces: Vec<Vec<&'static str>>,
}

pub fn generate(seed: u64) -> Generated {
    let mut random = Rng::with_seed(seed);
    let all = [Types, Bits, Floats, Arrays, Structs, Pointers, Heap, Calls, Jumps, Unmodelled];
    let share = random.f32() * 0.8;
    let features = all.into_iter().filter(|_| random.f32() < share).collect();
    let names = Names::default();
    let mut own = Generator { random, features, names, functions: 0, fresh: 0, traces: Vec::new() };
    let code = own.program();
    let declare = |(number, types): (usize, &Vec<&str>)| {
        let parameters = types.iter().enumerate().map(|(at, ty)| format!("{ty} t{at}")).join(", ");
        format!("void vtrace{number}({parameters});\n")
    };
    let declarations: String = own.traces.iter().enumerate().map(declare).collect();
    Generated { text: format!("{PRELUDE}{declarations}{code}"), traces: own.traces }
}

impl Generator {
    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    fn name(&mut self, stem: &str) -> String {
        self.fresh += 1;
        format!("{stem}{}", self.fresh)
    }

    fn program(&mut self) -> String {
        let mut code = self.declarations(true);
        if self.has(Heap) {
            code += "int *heap;\n";
            self.names.arrays.push("heap".into());
        }
        if self.has(Unmodelled) {
            code += "union both mixed;\nvoid qsort(void *, size_t, size_t, int (*)(const void *, const void *));\n\
                int compared;\n\
                int order(const void *a, const void *b) { compared++; return *(int *)a > *(int *)b; }\n";
            self.names.variables.push(("compared".into(), "int"));
        }
        for _ in 0..if self.has(Calls) { self.random.usize(1..3) } else { 0 } {
            code += &self.function();
        }
        code += "int main(void) {\n";
        if self.has(Heap) {
            code += self.pick(&[
                "heap = calloc(6, sizeof *heap);\n",
                "heap = memset(malloc(20), 1, 20);\n",
            ]);
        }
        code += &self.declarations(false);
        for _ in 0..self.random.usize(2..6) {
            code += &self.statement(3);
        }
        let (trace, condition) = (self.trace(), self.condition(1));
        let free = if self.has(Heap) { "free(heap);\n" } else { "" };
        format!("{code}{trace}__VERIFIER_assert({condition});\n{free}return 0;\n}}\n")
    }

    /// A function that may call itself while it has fuel.
    fn function(&mut self) -> String {
        let (outer, name) = (self.names.clone(), format!("f{}", self.functions));
        self.names.variables.extend([("x".into(), "int"), ("(*out)".into(), "int")]);
        self.names.counters.push("fuel".into());
        let mut body = String::new();
        if self.has(Structs) {
            self.names.structs.push("given".into());
        }
        if self.random.bool() {
            body += "static unsigned calls = 7;\ncalls++;\n";
            self.names.variables.push(("calls".into(), "unsigned"));
        }
        body += &self.declarations(false);
        if self.random.u8(..3) == 0 {
            let arguments = self.arguments();
            body += &format!("if (fuel > 0) x = {name}(fuel - 1, {arguments});\n");
        }
        for _ in 0..self.random.usize(1..4) {
            body += &self.statement(2);
        }
        let (result, given) = (self.number(2), self.has(Structs));
        (self.names, self.functions) = (outer, self.functions + 1);
        let given = if given { ", struct pair given" } else { "" };
        format!("int {name}(int fuel, int x, int *out{given}) {{\n{body}return {result};\n}}\n")
    }

    fn arguments(&mut self) -> String {
        let given = self.has(Structs).then(|| self.record());
        [self.number(1), format!("&{}", self.whole_int())].into_iter().chain(given).join(", ")
    }

    fn declarations(&mut self, is_global: bool) -> String {
        let mut code = String::new();
        let mut ints = Vec::new();
        for at in 0..self.random.usize(1..4) + usize::from(!is_global) {
            let ty = match self.random.u8(..4) {
                0 | 1 if at > 0 && self.has(Types) => self.pick(&INTEGERS),
                2 if at > 0 && self.has(Floats) => self.pick(&["float", "double"]),
                _ => "int",
            };
            let is_input = !is_global && self.random.bool();
            let (name, small) = (self.name("v"), self.small());
            code += &format!(
                "{ty} {name} = {};\n",
                if is_input { "__VERIFIER_nondet_int()" } else { &small }
            );
            ints.extend((ty == "int").then(|| name.clone()));
            self.names.variables.push((name, ty));
        }
        let [array, grid, one, several] = ["a", "m", "s", "r"].map(|stem| self.name(stem));
        let [a, b, c] = [(); 3].map(|()| self.small());
        if self.has(Arrays) || self.has(Pointers) {
            code += &format!(
                "int {array}[5] = {{ {a}, [2] = {b}, {c} }}, {grid}[2][4] = {{ {b}, {a}, [1] = {{ {c} }} }};\n"
            );
            self.names.arrays.extend([array.clone(), format!("{grid}[0]"), format!("{grid}[1]")]);
        }
        if self.has(Structs) || self.has(Pointers) {
            let to = self.names.variables[0].0.clone();
            code += &format!("struct pair {one} = {{ {a}, {b}, {c}, .to = &{to}, {a} }};\n");
            code += &format!(
                "struct pair {several}[2] = {{ {{ .v = {{ 1, {b} }}, &{to} }}, [1].to = &{to} }};\n"
            );
            self.names.structs.extend([
                one.clone(),
                format!("{several}[0]"),
                format!("{several}[1]"),
            ]);
        }
        if self.has(Pointers) {
            let [p, q, r] = ["p", "q", "w"].map(|stem| self.name(stem));
            code += &format!(
                "int *{p} = &{}, *{q} = {array} + 1;\nstruct pair *{r} = &{one};\n",
                ints[0]
            );
            self.names.pointers.push([p, q, r]);
        }
        code
    }

    fn small(&mut self) -> String {
        self.random.i32(-3..10).to_string()
    }

    fn index(&mut self, depth: u8) -> String {
        match self.random.u8(..4) {
            0 => self.random.u8(..4).to_string(),
            1 => format!("(unsigned){} % 4", self.integer(depth)),
            _ => format!("{} & 3", self.integer(depth)),
        }
    }

    fn record(&mut self) -> String {
        match self.names.pointers.clone()[..] {
            [.., [_, _, ref pointer]] if self.random.bool() => format!("(*{pointer})"),
            _ => self.pick(&self.names.structs.clone()),
        }
    }

    fn array(&mut self) -> String {
        match self.random.u8(..3) {
            0 if self.has(Pointers) => self.pick(&self.names.pointers.clone())[1].clone(),
            1 if !self.names.structs.is_empty() => format!("{}.v", self.record()),
            _ => self.pick(&self.names.arrays.clone()),
        }
    }

    /// An lvalue of type `int` that has an address.
    fn whole_int(&mut self) -> String {
        match self.random.u8(..8) {
            0 | 1 if !self.names.arrays.is_empty() => {
                format!("{}[{}]", self.array(), self.index(0))
            }
            2 if !self.names.structs.is_empty() => format!("{}.a", self.record()),
            3 if !self.names.structs.is_empty() => format!("(*{}.to)", self.record()),
            4 | 5 if self.has(Pointers) => {
                format!("(*{})", self.pick(&self.names.pointers.clone())[0])
            }
            _ => self.variable(|ty| ty == "int"),
        }
    }

    fn variable(&mut self, fits: fn(&str) -> bool) -> String {
        let fitting = self.names.variables.iter().filter(|(_, ty)| fits(ty)).cloned().collect_vec();
        // The latest ones are the likeliest, so that loops relate a few variables.
        let first = self.random.usize(..fitting.len());
        self.pick(&fitting[first..]).0
    }

    fn lvalue(&mut self) -> String {
        match self.random.u8(..10) {
            0 if self.has(Structs) => {
                format!("{}.{}", self.record(), self.pick(&["b", "low", "high"]))
            }
            1 if self.has(Unmodelled) => match self.random.u8(..3) {
                0 => "mixed.whole".into(),
                1 => format!("mixed.bytes[{}]", self.index(0)),
                _ => format!("((unsigned char *)&{})[1]", self.whole_int()),
            },
            ..5 => self.whole_int(),
            _ => self.variable(|ty| INTEGERS.contains(&ty)),
        }
    }

    fn integer(&mut self, depth: u8) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return match self.random.u8(..20) {
                0 if self.has(Types) => format!("({})", self.pick(&EDGES)),
                ..6 => format!("({})", self.small()),
                6..9 if !self.names.counters.is_empty() => self.pick(&self.names.counters.clone()),
                _ => self.variable(|ty| INTEGERS.contains(&ty)),
            };
        };
        let (a, b) = (self.integer(depth), self.integer(depth));
        match self.random.u8(..32) {
            0 => format!("({a} * {b})"),
            1 => format!("({a} {} {})", self.pick(&["/", "%"]), self.pick(&["2", "3", "-4", "7"])),
            2 => format!("({b} ? {a} {} {b} : 1)", self.pick(&["/", "%"])),
            3 => format!("({} ? {a} : {b})", self.condition(depth)),
            4 => format!("({})", self.condition(depth)),
            5 => format!("({}{a})", self.pick(&["-", "~", "!", "+"])),
            6 => format!("abs({a})"),
            7..10 if self.has(Types) => format!("(({}){a})", self.pick(&INTEGERS)),
            10 if self.has(Types) => {
                format!("(sizeof({a} + {b}) + _Generic({a}, int: 1, default: 2))")
            }
            11 | 12 if self.has(Bits) => format!("({a} {} {b})", self.pick(&["&", "|", "^"])),
            13 if self.has(Bits) => {
                format!("({a} & {})", self.pick(&["1", "0xff", "0x38", "~7", "~3u", "10"]))
            }
            14 if self.has(Bits) => {
                format!("({a} >> {})", self.pick(&["1", "5", &format!("({b} & 7)")]))
            }
            15 if self.has(Bits) => {
                format!("((unsigned){a} << {})", self.pick(&["3", "31", &format!("({b} & 31)")]))
            }
            16 if self.has(Floats) => format!("((int){})", self.real(depth)),
            17 if self.has(Floats) => format!("((int)sqrt({a} & 1023))"),
            18 if self.has(Arrays) => format!("table[{a} % 23 < 0 ? 0 : {a} % 23]"),
            19 if self.has(Arrays) => format!("strlen(\"hello\" + ({a} & 3))"),
            20 if self.has(Pointers) => {
                let array = self.array();
                format!("(&{array}[{a} & 3] {} {array} + 1)", self.pick(&["-", "<", "=="]))
            }
            21 if self.has(Pointers) => format!("(&{} == &{})", self.whole_int(), self.whole_int()),
            22 if self.has(Structs) => format!("((struct pair){{ {a}, {b} }}).b"),
            23..26 => self.lvalue(),
            26..28 => a,
            _ => format!("({a} {} {b})", self.pick(&["+", "-"])),
        }
    }

    fn real(&mut self, depth: u8) -> String {
        let is_real = |ty: &str| !INTEGERS.contains(&ty);
        match (self.random.u8(..8), depth.checked_sub(1)) {
            (0..3, Some(depth)) => {
                format!(
                    "({} {} {})",
                    self.real(depth),
                    self.pick(&["+", "-", "*", "/"]),
                    self.real(depth)
                )
            }
            (3, Some(depth)) => {
                format!("{}({})", self.pick(&["fabs", "floor", "(float)"]), self.real(depth))
            }
            (4, _) => self.pick(&["0.1", "2.5f", "1e-3f", "0x1.8p1", "3.0"]).into(),
            _ if self.names.variables.iter().any(|(_, ty)| is_real(ty)) => self.variable(is_real),
            _ => format!("((float){})", self.integer(0)),
        }
    }

    fn number(&mut self, depth: u8) -> String {
        let depth = self.random.u8(..=depth);
        if self.has(Floats) && self.random.u8(..6) == 0 {
            self.real(depth)
        } else {
            self.integer(depth)
        }
    }

    fn condition(&mut self, depth: u8) -> String {
        match (self.random.u8(..8), depth.checked_sub(1)) {
            (0 | 1, Some(depth)) => {
                format!(
                    "({} {} {})",
                    self.condition(depth),
                    self.pick(&["&&", "||"]),
                    self.condition(depth)
                )
            }
            (2, _) => format!("!{}", self.number(depth)),
            _ => {
                let op = self.pick(&["<", "<=", "==", "!=", ">", ">="]);
                format!("{} {op} {}", self.number(depth), self.number(depth))
            }
        }
    }

    /// An expression with one effect.
    fn effect(&mut self) -> String {
        let (target, value) = (self.lvalue(), self.number(2));
        match self.random.u8(..12) {
            0 | 1 => format!("{target}{}", self.pick(&["++", "--"])),
            2 => format!("{}{target}", self.pick(&["++", "--"])),
            3 if self.has(Bits) => {
                format!("{target} {} {}", self.pick(&["&=", "|=", "^="]), self.integer(1))
            }
            4 => format!("{target} {}", self.pick(&["*= 2", "/= 2", "%= 5", ">>= 1"])),
            5 if self.has(Floats) => format!("{} = {}", self.variable(|_| true), self.real(2)),
            ..9 => format!("{target} {} {value}", self.pick(&["+=", "-="])),
            _ => format!("{target} = {value}"),
        }
    }

    fn trace(&mut self) -> String {
        let traced = (0..self.random.usize(2..5)).map(|_| {
            let counters = self.names.counters.iter().map(|name| (name.clone(), "int"));
            let all = self.names.variables.iter().cloned().chain(counters).collect_vec();
            let first = self.random.usize(..all.len());
            match self.pick(&all[first..]) {
                _ if self.random.u8(..4) == 0 => (self.lvalue(), "long long"),
                (name, "float" | "double") => (name, "double"),
                (name, "unsigned long") => (name, "unsigned long long"),
                (name, _) => (name, "long long"),
            }
        });
        let (values, types): (Vec<_>, Vec<_>) = traced.unique().unzip();
        self.traces.push(types);
        format!("vtrace{}({});\n", self.traces.len() - 1, values.join(", "))
    }

    fn block(&mut self, depth: u8) -> String {
        let statements = (0..self.random.usize(1..4)).map(|_| self.statement(depth)).join("");
        format!("{{\n{statements}}}\n")
    }

    fn statement(&mut self, depth: u8) -> String {
        let inner = depth.checked_sub(1);
        match (self.random.u8(..32), inner) {
            (0..3, Some(depth)) => format!("if ({}) {}", self.condition(1), self.block(depth)),
            (3..5, Some(depth)) => {
                format!(
                    "if ({}) {}else {}",
                    self.condition(1),
                    self.block(depth),
                    self.block(depth)
                )
            }
            (5..12, Some(depth)) => self.repetition(depth),
            (12, Some(depth)) if self.has(Jumps) => {
                let value = self.integer(1);
                let labels = ["case 0:", "case -1: case 5 ... 8:", "default:", "case 2:"];
                let arms = labels.map(|label| {
                    format!("{label} {}{}", self.statement(depth), self.pick(&["break;\n", ""]))
                });
                format!("switch ({value}) {{\n{}}}\n", arms.concat())
            }
            (13, Some(depth)) if self.has(Jumps) => {
                let (label, test) = (self.name("skip"), self.condition(1));
                let (passed, entered) = (self.statement(depth), self.statement(depth));
                format!(
                    "if ({test}) goto {label};\nif ({}) {{\n{passed}{label}: {entered}}}\n",
                    self.condition(0)
                )
            }
            (14, _) if self.names.in_loop => {
                format!("if ({}) {};\n", self.condition(1), self.pick(&["break", "continue"]))
            }
            (15, _) => {
                let (first, second) = (self.effect(), self.effect());
                match self.random.u8(..4) {
                    0 => format!("({first}) {} ({second});\n", self.pick(&["&&", "||", ","])),
                    1 => format!("{} ? ({first}) : ({second});\n", self.condition(0)),
                    2 => format!("{{ long kept = ({first}); {} = kept; }}\n", self.lvalue()),
                    _ => format!(
                        "{{ __auto_type kept = ({{ {first}; {second}; }}); {} = kept; }}\n",
                        self.lvalue()
                    ),
                }
            }
            (16..19, _) if self.functions > 0 => {
                let [f, g] = [(); 2].map(|()| self.random.usize(..self.functions));
                let callee = if f == g {
                    format!("f{f}")
                } else {
                    format!("({} ? f{f} : &f{g})", self.condition(0))
                };
                format!(
                    "{{ int got = {callee}(2, {}); {} += got; }}\n",
                    self.arguments(),
                    self.lvalue()
                )
            }
            (19..22, _) if self.has(Pointers) => {
                // The innermost pointers die first, so nothing dangles.
                let [p, q, r] = self.names.pointers[self.names.pointers.len() - 1].clone();
                match self.random.u8(..3) {
                    0 => format!("{p} = &{};\n", self.whole_int()),
                    1 => format!(
                        "{q} = {} ? {} : {};\n",
                        self.condition(0),
                        self.array(),
                        self.array()
                    ),
                    _ => format!("{r} = &{};\n", self.record()),
                }
            }
            (22, _) if self.has(Structs) => format!(
                "{{ struct pair kept = {}; kept.a++; {} = kept; }}\n",
                self.record(),
                self.record()
            ),
            (23, _) if !self.names.arrays.is_empty() => {
                let (to, count) = (self.array(), self.index(0));
                match self.random.bool() {
                    true => {
                        format!("memmove({to}, {} + 1, ({count}) * sizeof(int));\n", self.array())
                    }
                    false => format!(
                        "memset({to}, {}, sizeof(int) * ({count}));\n",
                        self.pick(&["0", "255", "1"])
                    ),
                }
            }
            (24, _) if self.has(Arrays) => {
                let (length, target) = (self.index(0), self.lvalue());
                format!(
                    "{{ int n = ({length}) + 1; long sized[n][2]; sized[n - 1][1] = sizeof sized; {target} = sized[n - 1][1]; }}\n"
                )
            }
            (25, _) if self.has(Unmodelled) => match self.random.bool() {
                true if !self.names.arrays.is_empty() => {
                    format!("qsort({}, 3, sizeof(int), order);\n", self.array())
                }
                _ => format!("{{ long bits = (long)&{}; *(int *)bits ^= 1; }}\n", self.whole_int()),
            },
            (26, _) => {
                format!("{{ int got = __VERIFIER_nondet_int(); {} = got; }}\n", self.lvalue())
            }
            (27, _) if self.random.u8(..4) == 0 => {
                format!("__VERIFIER_{}({});\n", self.pick(&["assert", "assume"]), self.condition(1))
            }
            (28, _) => self.trace(),
            _ => format!("{};\n", self.effect()),
        }
    }

    fn repetition(&mut self, depth: u8) -> String {
        let (outer, counter, limit) = (self.names.clone(), self.name("i"), self.name("n"));
        let bound = match self.random.bool() {
            true => self.random.u8(..12).to_string(),
            false => format!("{} % 12", self.integer(0)),
        };
        let shape = self.random.u8(..6);
        let is_goto = shape == 0 && self.has(Jumps);
        let walked = (shape == 1 && self.has(Pointers)).then(|| self.array());
        self.names.in_loop |= !is_goto;
        self.names.counters.extend([counter.clone(), limit.clone()]);
        let mut body = self.trace();
        let walker = self.name("at");
        self.names.variables.extend(walked.iter().map(|_| (format!("(*{walker})"), "int")));
        body += &self.block(depth);
        self.names = outer;
        let rest = match walked {
            _ if is_goto => {
                format!("again{counter}: {body}if (++{counter} < {limit}) goto again{counter};\n")
            }
            Some(array) => format!(
                "for (int *{walker} = {array}, *end = {walker} + 4; {walker} < end; {walker}++, {counter}++) {{\n{body}}}\n"
            ),
            None if shape == 2 => format!("do {{\n{body}}} while ({counter}++ < {limit});\n"),
            None if shape == 3 => format!("while ({limit}-- > 0) {{\n{counter} += 2;\n{body}}}\n"),
            None => format!("for (; {counter} < {limit}; {counter}++) {{\n{body}}}\n"),
        };
        format!("{{\nint {counter} = 0, {limit} = {bound};\n{rest}}}\n")
    }
}
