//! The constructs that do not combine with others by a grammar, as templates in `idioms.txt`.

use itertools::Itertools;

use super::{Generator, INTEGERS};

const IDIOMS: &str = include_str!("idioms.txt");

impl Generator {
    /// One of the idioms whose features the program has.
    pub(super) fn idiom(&mut self, depth: u8) -> String {
        let (mut usable, mut is_open) = (Vec::new(), false);
        for line in IDIOMS.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
            let has = |word| self.features.iter().any(|own| format!("{own:?}") == word);
            match line.strip_prefix("==") {
                Some(needed) => is_open = needed.split_whitespace().all(has),
                None => usable.extend(is_open.then_some(line)),
            }
        }
        let template = self.pick(&usable).replace('@', &self.name("_"));
        let template = template.replace("$T", self.pick(&INTEGERS)).replace("$N", "\n");
        let (outside, inside) = template.split_once(" ||| ").unwrap_or(("", &template));
        let in_loop = std::mem::take(&mut self.names.in_loop);
        let [outside, inside] = [outside, inside].map(|text| self.filled(text, depth));
        self.names.in_loop = in_loop;
        self.definitions += &format!("{outside}\n");
        format!("{{ {inside} }}\n")
    }

    fn filled(&mut self, template: &str, depth: u8) -> String {
        let mut parts = template.split('$');
        let start = parts.next().unwrap_or_default();
        let hole = |part: &str| match part.split_at(1) {
            ("i", rest) => self.integer(1) + rest,
            ("d", rest) => format!("({}){rest}", self.small()),
            ("k", rest) => format!("({}){rest}", self.index(0)),
            ("f", rest) => self.real(1) + rest,
            ("c", rest) => format!("({}){rest}", self.condition(0)),
            ("l", rest) => self.lvalue() + rest,
            ("w", rest) => self.whole_int() + rest,
            ("a", rest) => self.array() + rest,
            ("r", rest) => self.record() + rest,
            ("s", rest) => format!("{{ {} }}{rest}", self.statement(depth.saturating_sub(1))),
            ("t", rest) => {
                let (values, rest) = rest[1..].split_once('}').unwrap();
                let types = values.split(';').map(|_| "long long").collect();
                self.trace_of(types, &values.replace(';', ",")) + rest
            }
            _ => panic!("`${part}` is no hole"),
        };
        format!("{start}{}", parts.map(hole).join(""))
    }
}
