//! Expressions. Only `effect` gives one that changes anything.

use itertools::Itertools;

use super::Feature::*;
use super::{Generator, INTEGERS};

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

impl Generator {
    pub(super) fn small(&mut self) -> String {
        self.random.i32(-3..10).to_string()
    }

    pub(super) fn index(&mut self, depth: u8) -> String {
        match self.random.u8(..4) {
            0 => self.random.u8(..4).to_string(),
            1 => format!("(unsigned){} % 4", self.integer(depth)),
            _ => format!("{} & 3", self.integer(depth)),
        }
    }

    pub(super) fn record(&mut self) -> String {
        match self.names.pointers.clone()[..] {
            [.., [_, _, ref pointer]] if self.random.bool() => format!("(*{pointer})"),
            _ => self.pick(&self.names.structs.clone()),
        }
    }

    pub(super) fn array(&mut self) -> String {
        match self.random.u8(..3) {
            0 if self.has(Pointers) => self.pick(&self.names.pointers.clone())[1].clone(),
            1 if !self.names.structs.is_empty() => format!("{}.v", self.record()),
            _ => self.pick(&self.names.arrays.clone()),
        }
    }

    /// An lvalue of type `int` that has an address.
    pub(super) fn whole_int(&mut self) -> String {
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

    pub(super) fn variable(&mut self, fits: fn(&str) -> bool) -> String {
        let fitting = self.names.variables.iter().filter(|(_, ty)| fits(ty)).cloned().collect_vec();
        // The latest ones are the likeliest, so that loops relate a few variables.
        let first = self.random.usize(..fitting.len());
        self.pick(&fitting[first..]).0
    }

    pub(super) fn lvalue(&mut self) -> String {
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

    pub(super) fn integer(&mut self, depth: u8) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return match self.random.u8(..20) {
                0 if self.has(Extremes) => format!("({})", self.pick(&EDGES)),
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

    pub(super) fn real(&mut self, depth: u8) -> String {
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

    pub(super) fn number(&mut self, depth: u8) -> String {
        let depth = self.random.u8(..=depth);
        if self.has(Floats) && self.random.u8(..6) == 0 {
            self.real(depth)
        } else {
            self.integer(depth)
        }
    }

    pub(super) fn condition(&mut self, depth: u8) -> String {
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
    pub(super) fn effect(&mut self) -> String {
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
}
