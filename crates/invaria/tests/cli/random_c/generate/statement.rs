//! Statements. Every loop has a counter that nothing else assigns.

use itertools::Itertools;

use super::Feature::*;
use super::Generator;

impl Generator {
    pub(super) fn trace(&mut self) -> String {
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
        self.trace_of(types, &values.join(", "))
    }

    pub(super) fn trace_of(&mut self, types: Vec<&'static str>, values: &str) -> String {
        self.traces.push(types);
        format!("vtrace{}({values});\n", self.traces.len() - 1)
    }

    fn block(&mut self, depth: u8) -> String {
        let statements = (0..self.random.usize(1..4)).map(|_| self.statement(depth)).join("");
        format!("{{\n{statements}}}\n")
    }

    pub(super) fn statement(&mut self, depth: u8) -> String {
        let inner = depth.checked_sub(1);
        match (self.random.u8(..40), inner) {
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
            (26, _) if self.has(Inputs) => {
                format!("{{ int got = __VERIFIER_nondet_int(); {} = got; }}\n", self.lvalue())
            }
            (27, _) if self.random.u8(..4) == 0 => {
                format!("__VERIFIER_{}({});\n", self.pick(&["assert", "assume"]), self.condition(1))
            }
            (28, _) => self.trace(),
            (32.., _) => self.idiom(depth),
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
