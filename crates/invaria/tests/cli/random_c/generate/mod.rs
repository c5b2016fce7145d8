//! Small random C programs that end. Their undefined behaviour is rare, and of the kinds that the
//! sanitizers notice.

mod expression;
mod idiom;
mod kernel;
mod library;
mod statement;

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
const PRELUDE: &str = include_str!("prelude.h");

/// What a program may use beyond `int`, conditions and loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Feature {
    Types,
    /// Constants at the ends of the ranges of types.
    Extremes,
    Bits,
    Floats,
    Arrays,
    Structs,
    Pointers,
    Heap,
    Calls,
    Jumps,
    /// Inputs other than the parameters of the entry.
    Inputs,
    /// The C library, through its own headers.
    Headers,
    /// Invalid accesses.
    Hazards,
    /// What is only approximated.
    Unmodelled,
}
use Feature::*;

const FEATURES: [Feature; 14] = [
    Types, Extremes, Bits, Floats, Arrays, Structs, Pointers, Heap, Calls, Jumps, Inputs, Headers,
    Hazards, Unmodelled,
];

/// Where a run starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// At `main`.
    Program,
    /// At `entry`, whose pointers may share memory with each other and with the globals.
    Library,
    /// The same, but short, and with no input after the start.
    Function,
    /// At an `entry` of a few loops over two arrays, which may overlap.
    Kernel,
}

#[derive(Default)]
pub struct Generated {
    pub text: String,
    /// For each `vtrace` function, the types of its parameters.
    pub traces: Vec<Vec<&'static str>>,
    /// Statements that start a run. Those of a library print the inputs that they choose.
    pub driver: String,
    /// The integers that the driver reads first, in order.
    pub settable: Vec<String>,
    /// Whether an access may be invalid.
    pub is_hazardous: bool,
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
    /// What the idioms define outside functions.
    definitions: String,
}

pub fn generate(seed: u64, shape: Shape) -> Generated {
    let mut random = Rng::with_seed(seed);
    let excluded: &[Feature] = match shape {
        Shape::Program => &[],
        Shape::Kernel => return kernel::generate(&mut random),
        // No interpreter stands by to notice the overflows that the compiler simplifies away.
        Shape::Library => &[Extremes],
        Shape::Function => &[Extremes, Heap, Inputs],
    };
    let share = random.f32() * if shape == Shape::Function { 0.5 } else { 0.9 };
    let is_used =
        |own: &Feature| !excluded.contains(own) && (*own == Inputs || random.f32() < share);
    let features = FEATURES.into_iter().filter(is_used).collect();
    let (names, traces, definitions) = Default::default();
    let mut own =
        Generator { random, features, names, functions: 0, fresh: 0, traces, definitions };
    let globals = own.globals();
    let started = match shape {
        Shape::Program => Generated {
            text: format!("int main(void) {}", own.body(shape)),
            driver: "return tested();".into(),
            ..Generated::default()
        },
        _ => own.library(shape),
    };
    let declare = |(number, types): (usize, &Vec<&str>)| {
        let parameters = types.iter().enumerate().map(|(at, ty)| format!("{ty} t{at}")).join(", ");
        format!("void vtrace{number}({parameters});\n")
    };
    let traces: String = own.traces.iter().enumerate().map(declare).collect();
    let headers = if own.has(Headers) { "#define HEADERS\n" } else { "" };
    Generated {
        text: [headers, PRELUDE, &traces, &own.definitions, &globals, &started.text].concat(),
        is_hazardous: started.is_hazardous || own.has(Hazards),
        traces: own.traces,
        ..started
    }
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

    /// The global variables, and the functions that the entry may call.
    fn globals(&mut self) -> String {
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
        code
    }

    fn body(&mut self, shape: Shape) -> String {
        let mut code = String::from("{\n");
        if self.has(Heap) {
            code += self.pick(&[
                "heap = calloc(6, sizeof *heap);\n",
                "heap = memset(malloc(20), 1, 20);\n",
            ]);
        }
        code += &self.declarations(false);
        let (count, depth) = if shape == Shape::Function { (1..4, 2) } else { (2..6, 3) };
        for _ in 0..self.random.usize(count) {
            code += &self.statement(depth);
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
            let is_input = !is_global && self.has(Inputs) && self.random.bool();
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
}
