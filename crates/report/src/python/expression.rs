//! Terms as Python expressions, over the helpers of `prelude.py`.

use invaria_logic::{Op, Scope, SequenceOp, Sort, Term, Value, Var};
use itertools::Itertools;

const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif \
    else except finally for from global if import in is lambda nonlocal not or pass raise return try \
    while with yield";
/// The names that the expressions use.
const USED: &str =
    "abs all any float getattr len list map math max min orig range repr set sorted sum zip";

fn is_reserved(name: &str) -> bool {
    KEYWORDS.split(' ').chain(USED.split(' ')).contains(&name)
}

/// `name` as an identifier that hides nothing.
pub fn identifier(name: &str) -> String {
    let is_letter = |c: char| c.is_alphabetic() || c.is_ascii_digit();
    let plain: String = name.chars().map(|c| if is_letter(c) { c } else { '_' }).collect();
    let start = if plain.starts_with(|c: char| c.is_alphabetic() || c == '_') { "" } else { "_" };
    let end = if is_reserved(name) { "_" } else { "" };
    format!("{start}{plain}{end}")
}

pub fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// `x`, for the name `function(x)`.
pub fn inside<'a>(function: &str, name: &'a str) -> Option<&'a str> {
    name.strip_prefix(function)?.strip_prefix('(')?.strip_suffix(')')
}

/// The code that reads a variable, and the one name that it needs.
pub struct Access {
    pub code: String,
    pub root: String,
}

pub fn variable(name: &str) -> Access {
    let around = |inner: &str, wrap: &dyn Fn(String) -> String| {
        let Access { code, root } = variable(inner);
        Access { code: wrap(code), root }
    };
    let is_word = |word: &str| identifier(word) == word || is_reserved(word);
    if let Some(inner) = inside("orig", name) {
        Access { code: format!("orig[{}]", literal(inner)), root: "orig".into() }
    } else if let Some(inner) = inside("type", name) {
        around(inner, &|own| format!("_type({own})"))
    } else if let Some(sequence) = name.strip_suffix(".__class__") {
        around(sequence, &|own| format!("list(map(_type, {own}))"))
    } else if let Some(inner) = inside("len", name) {
        around(inner, &|own| format!("len(_string({own}))"))
    } else if let Some(inner) = inside("size", name) {
        around(inner, &|own| format!("len({own})"))
    } else if let Some((start, link)) = inside("chain", name).and_then(|own| own.rsplit_once(':')) {
        around(start, &|own| format!("_chain({own}, {})", literal(link)))
    } else if let Some((collection, fields)) = name.split_once("[]") {
        let fields =
            fields.split('.').skip(1).map(|field| format!(", {}", literal(field))).join("");
        around(collection, &|own| format!("_items({own}{fields})"))
    } else if let Some((object, field)) =
        name.rsplit_once('.').filter(|_| name.split('.').all(is_word))
    {
        let is_keyword = KEYWORDS.split(' ').contains(&field);
        around(object, &|own| {
            if is_keyword {
                format!("getattr({own}, {})", literal(field))
            } else {
                format!("{own}.{field}")
            }
        })
    } else {
        Access { code: identifier(name), root: identifier(name) }
    }
}

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Prefix,
    Atom,
}

pub struct Printer<'a> {
    pub scope: &'a Scope,
    /// Whether values may be missing, so that a `None` must not pass for a number.
    pub is_partial: bool,
}

impl Printer<'_> {
    /// `term`, unless Python has no form for it.
    pub fn text(&self, term: &Term) -> Option<String> {
        self.at_least(Level::Or, term)
    }

    fn at_least(&self, least: Level, term: &Term) -> Option<String> {
        let (text, level) = self.print(term)?;
        Some(if level < least { format!("({text})") } else { text })
    }

    /// `term` as `==` can take it. Objects are compared by their identities.
    fn comparable(&self, term: &Term, are_objects: bool) -> Option<String> {
        match term.sort().element() {
            _ if !are_objects => self.at_least(Level::Sum, term),
            Some(_) => Some(format!("_identities({})", self.text(term)?)),
            None => Some(format!("_identity({})", self.text(term)?)),
        }
    }

    fn variable(&self, var: Var) -> String {
        if let Some(depth) = var.bound_depth() {
            return format!("_i{depth}");
        }
        let code = variable(self.scope.name(var)).code;
        match var.sort {
            Sort::Bool | Sort::Int | Sort::Real if self.is_partial => format!("_known({code})"),
            _ if code.starts_with("_type(") || code.starts_with("list(map(_type") => code,
            Sort::String => format!("_text({code})"),
            sort if sort.element() == Some(Sort::String) => format!("list(map(_text, {code}))"),
            _ => code,
        }
    }

    fn print(&self, term: &Term) -> Option<(String, Level)> {
        use Level::*;
        let (op, parts) = match term {
            Term::Const(value) => {
                return constant(value)
                    .map(|text| (text.clone(), if text.starts_with('-') { Prefix } else { Atom }));
            }
            Term::Var(var) => return Some((self.variable(*var), Atom)),
            Term::App(op, parts) => (*op, &parts[..]),
        };
        let all =
            |least| parts.iter().map(|part| self.at_least(least, part)).collect::<Option<Vec<_>>>();
        let call = |name: &str| Some((format!("{name}({})", all(Or)?.join(", ")), Atom));
        let infix = |symbol: &str, level, rest| {
            let others = parts[1..].iter().map(|part| self.at_least(rest, part));
            let operands: Option<Vec<_>> =
                [self.at_least(level, &parts[0])].into_iter().chain(others).collect();
            Some((operands?.join(symbol), level))
        };
        let are_objects = parts
            .iter()
            .map(Term::sort)
            .any(|sort| sort.element().unwrap_or(sort) == Sort::Pointer);
        let atoms = all(Atom)?;
        match (op, &atoms[..]) {
            (Op::Add, _) => infix(" + ", Sum, Product),
            (Op::Sub, _) => infix(" - ", Sum, Product),
            (Op::Mul, _) => infix(" * ", Product, Prefix),
            (Op::Div, _) => infix(" / ", Product, Prefix),
            (Op::And, _) => all(Not).map(|parts| (parts.join(" and "), And)),
            (Op::Or, _) => all(And).map(|parts| (parts.join(" or "), Or)),
            (Op::Neg, [a]) => Some((format!("-{a}"), Prefix)),
            (Op::Not, [a]) => Some((format!("not {a}"), Not)),
            (Op::Pow, [a, b]) => Some((format!("{a}**{b}"), Prefix)),
            (Op::Implies, [a, _]) => {
                Some((format!("not {a} or {}", self.at_least(And, &parts[1])?), Or))
            }
            (Op::Ite, [test, a, b]) => Some((format!("({a} if {test} else {b})"), Atom)),
            (Op::Mod, [a, b]) => Some((format!("{a} % abs({b})"), Product)),
            (Op::EuclidDiv, [a, b]) => Some((format!("({a} - {a} % abs({b})) // {b}"), Product)),
            (Op::Quot, _) => call("_quotient"),
            (Op::Rem, [a, b]) => Some((format!("{a} - {b} * _quotient({a}, {b})"), Sum)),
            (Op::Abs | Op::Min | Op::Max, _) => call(op.name()?),
            (Op::Gcd | Op::Isqrt | Op::Floor, _) => call(&format!("math.{}", op.name()?)),
            (Op::Log2, _) => call("_log2"),
            (Op::ToReal | Op::ToDouble, _) => call("float"),
            (Op::BitAnd, [a, b]) => Some((format!("({a} & {b})"), Atom)),
            (Op::BitOr, [a, b]) => Some((format!("({a} | {b})"), Atom)),
            (Op::BitXor, [a, b]) => Some((format!("({a} ^ {b})"), Atom)),
            (Op::Near, [a, b, tolerance]) => {
                Some((format!("abs({a} - {b}) <= {tolerance}"), Comparison))
            }
            (Op::PowerOf, _) => call("_is_power"),
            (Op::Select, _) => call("_at"),
            (Op::Forall | Op::Exists, [k, low, high, body]) => {
                let word = if op == Op::Forall { "all" } else { "any" };
                Some((format!("{word}({body} for {k} in range({low}, {high}))"), Atom))
            }
            (Op::Eq | Op::Ne, [a, null]) if null == "None" => {
                Some((format!("{a} is {}None", if op == Op::Ne { "not " } else { "" }), Comparison))
            }
            (Op::Sequence(op), _) => self.sequence(op, parts, are_objects),
            (_, [_, _]) => {
                let relation =
                    invaria_logic::Relation::ALL.into_iter().find(|own| own.op() == op)?;
                let [a, b] = [0, 1].map(|at| self.comparable(&parts[at], are_objects));
                Some((format!("{} {} {}", a?, relation.symbol(), b?), Comparison))
            }
            _ => None,
        }
    }

    fn sequence(
        &self,
        op: SequenceOp,
        parts: &[Term],
        are_objects: bool,
    ) -> Option<(String, Level)> {
        use SequenceOp::*;
        let compares = !matches!(op, Size | Length | Slice | Reverse);
        let operands = parts.iter().map(|part| self.comparable(part, are_objects && compares));
        let text = match (op, &operands.collect::<Option<Vec<_>>>()?[..]) {
            (Size | Length, [a]) => format!("len({a})"),
            (Sum, [a]) => format!("sum({a})"),
            (Min, [a]) => format!("min({a})"),
            (Max, [a]) => format!("max({a})"),
            (Slice, [a, first, last]) => format!("_slice({a}, {first}, {last})"),
            (Reverse, [a]) => format!("{a}[::-1]"),
            (Member, [x, a]) => return Some((format!("{x} in {a}"), Level::Comparison)),
            (Each(relation), [a, x]) => format!("all(_a {} {x} for _a in {a})", relation.symbol()),
            (Subset, [a, b]) => format!("set({a}).issubset({b})"),
            (Pairwise(relation), [a, b]) => {
                let pairs = format!("all(_a {} _b for _a, _b in zip({a}, {b}))", relation.symbol());
                return Some((format!("len({a}) == len({b}) and {pairs}"), Level::And));
            }
            (Sorted(relation), [a]) => {
                format!("all(_a {} _b for _a, _b in _pairs({a}))", relation.symbol())
            }
            (Distinct, [a]) => {
                return Some((format!("len(set({a})) == len({a})"), Level::Comparison));
            }
            (Subsequence, [a, b]) => format!("_occurs({a}, {b})"),
            (Permutation, [a, b]) => {
                return Some((
                    format!("sorted({a}, key=repr) == sorted({b}, key=repr)"),
                    Level::Comparison,
                ));
            }
            (StartsWith, [a, b]) => format!("{a}.startswith({b})"),
            (EndsWith, [a, b]) => format!("{a}.endswith({b})"),
            _ => return None,
        };
        Some((text, Level::Atom))
    }
}

fn constant(value: &Value) -> Option<String> {
    Some(match value {
        Value::Bool(truth) => if *truth { "True" } else { "False" }.into(),
        Value::Null => "None".into(),
        Value::Text(text) => literal(text),
        Value::Int(number) => number.to_string(),
        Value::Sequence(items) => {
            format!("[{}]", items.iter().map(constant).collect::<Option<Vec<_>>>()?.join(", "))
        }
        _ => format!("{:?}", value.to_f64()?).replace("inf", "math.inf").replace("NaN", "math.nan"),
    })
}
