//! A condition on the inputs of a C function, spelled as its source would, in ACSL and in C.

use std::collections::BTreeMap;

use invaria_base::Deadline;
use invaria_logic::{Atoms, Formula, Op, Scope, Sign, Sort, Term, Var, implies};
use invaria_math::{Int, Poly, Rat};
use invaria_program::{Program, Range};
use itertools::Itertools;

/// The names of a program's inputs, and of the memory behind its pointers.
pub struct Spelling<'a> {
    program: &'a Program,
    pub scope: Scope,
    /// The array behind each of the added names.
    arrays: BTreeMap<Var, Var>,
}

/// That the elements of `pointer` from 0 up to `edge` are valid, or those from `edge` up to 0.
struct Extent<'a> {
    pointer: &'a str,
    edge: Term,
    is_ahead: bool,
    is_denied: bool,
}

impl<'a> Spelling<'a> {
    pub fn new(program: &'a Program) -> Spelling<'a> {
        Spelling { program, scope: program.scope.clone(), arrays: BTreeMap::new() }
    }

    /// `formula` with `p[i]` and `p->size` for what it reads at the address `p`.
    pub fn in_source_terms(&mut self, formula: &Formula) -> Formula {
        formula.rewrite(&mut |read| {
            let (Op::Select, [Term::Var(array), address]) = read.as_app()? else { return None };
            let (mut atoms, address) = (Atoms::default(), self.in_source_terms(address));
            let poly = atoms.poly(&address);
            let is_pointer = |x: u32| atoms.terms()[x as usize].sort() == Sort::Pointer;
            let (x, _) = poly.lone_variables().find(|(x, c)| is_pointer(*x) && c.is_one())?;
            let pointer = self.scope.text(&atoms.terms()[x as usize]);
            let index = atoms.term(&(&poly - Poly::variable(x)));
            let (name, sort) = match self.scope.name(*array).split_once('.') {
                Some((_, field)) if index == Term::int(0) => {
                    (format!("{pointer}->{field}"), read.sort())
                }
                Some((_, field)) => (format!("{pointer}[].{field}"), array.sort),
                None => (format!("{pointer}[]"), array.sort),
            };
            let known = self.arrays.keys().copied().find(|&own| self.scope.name(own) == name);
            let var = known.unwrap_or_else(|| self.scope.declare(name, sort));
            self.arrays.insert(var, *array);
            Some(if sort == array.sort {
                Term::from(var).with(Op::Select, index)
            } else {
                var.into()
            })
        })
    }

    /// `formula` as an ACSL contract, with one clause for each conjunct.
    pub fn contract(&self, formula: &Formula) -> Option<String> {
        let clauses = self.conjuncts(formula.operands_of(Op::And), &[])?;
        Some(format!(
            "/*@ {} */",
            clauses.iter().map(|own| format!("requires {own};")).join("\n    ")
        ))
    }

    /// `formula` as C assertions. What C cannot test, such as the extent of a buffer, is left to ACSL.
    pub fn assertions(&self, formula: &Formula) -> Option<String> {
        let parts = formula.operands_of(Op::And).iter().map(|own| self.c(own).ok_or(own.clone()));
        let (tests, rest): (Vec<_>, Vec<_>) = parts.partition_result();
        let comments =
            self.conjuncts(&rest, &[])?.into_iter().map(|own| format!("//@ assert {own};"));
        Some(comments.chain(tests.iter().map(|own| format!("assert({own});"))).join("\n"))
    }

    /// Each of `parts` in ACSL. It only matters what they say where `known` holds.
    fn conjuncts(&self, parts: &[Formula], known: &[Formula]) -> Option<Vec<String>> {
        let extent = |part| self.extent(part).filter(|own| !own.is_denied);
        let known = known
            .iter()
            .chain(parts.iter().filter(|own| !self.has_ghost(own)))
            .cloned()
            .collect_vec();
        let mut texts = Vec::new();
        let mut left = parts.iter().collect_vec();
        // A first and a last index that are in order make one range.
        for (below, above) in parts.iter().cartesian_product(parts) {
            if let (Some(first), Some(last)) = (extent(below), extent(above))
                && (first.pointer, first.is_ahead, last.is_ahead) == (last.pointer, false, true)
                && implies(
                    &known,
                    &first.edge.with(Op::Le, &last.edge),
                    &mut Deadline::default().budget(5000),
                )
            {
                let (low, high) =
                    (self.leaf(&first.edge, &self.scope)?, self.leaf(&last.edge, &self.scope)?);
                let range = match first.edge.as_app() {
                    _ if low != high => format!("({low} .. {high})"),
                    Some(_) => format!("({low})"),
                    None => low,
                };
                texts.push(format!("\\valid({} + {range})", first.pointer));
                left.retain(|own| ![below, above].contains(own));
            }
        }
        let others = left.into_iter().map(|own| self.acsl(own, &known));
        texts.into_iter().map(Some).chain(others).collect()
    }

    fn acsl(&self, formula: &Formula, known: &[Formula]) -> Option<String> {
        if let Some(Extent { pointer, edge, is_ahead, is_denied }) = self.extent(formula) {
            let (not, edge) = (if is_denied { "!" } else { "" }, self.leaf(&edge, &self.scope)?);
            return Some(match is_ahead {
                true if edge == "0" => format!("{not}\\valid({pointer})"),
                true => format!("{not}\\valid({pointer} + (0 .. {edge}))"),
                false => format!("{not}\\valid({pointer} + ({edge} .. -1))"),
            });
        }
        match formula.as_app() {
            Some((Op::And, parts)) => {
                let texts = self.conjuncts(parts, known)?.into_iter();
                Some(
                    texts
                        .map(|own| if own.contains("||") { format!("({own})") } else { own })
                        .join(" && "),
                )
            }
            Some((Op::Or, parts)) => {
                let others =
                    parts.iter().filter(|own| !self.has_ghost(own)).map(|own| !own.clone());
                let known = others.chain(known.iter().cloned()).collect_vec();
                joined(parts, " || ", |own| self.acsl(own, &known))
            }
            Some((Op::Eq | Op::Ne, [a, b]))
                if self.has_ghost(formula)
                    && formula.variables().len() == 1
                    && *b == Term::int(0) =>
            {
                self.acsl(
                    &a.with(
                        if matches!(formula, Term::App(Op::Eq, _)) { Op::Le } else { Op::Gt },
                        0,
                    ),
                    known,
                )
            }
            _ if let Some(truth) = formula.as_bool() => Some(format!("\\{truth}")),
            _ => self.leaf(formula, &self.scope),
        }
    }

    /// What `literal` says of the extent of one buffer, if that is all that it says.
    fn extent(&self, literal: &Formula) -> Option<Extent<'_>> {
        let mut atoms = Atoms::default();
        let constraint = atoms.constraint(literal).filter(|own| own.sign == Sign::NonNegative)?;
        constraint.poly.lone_variables().find_map(|(x, c)| {
            let name = self.scope.name(atoms.terms()[x as usize].as_var()?).strip_suffix(')')?;
            let (what, pointer) = name.split_once('(')?;
            let (is_ahead, is_denied) = (what == "length", c.is_negative());
            (c.abs().is_one() && (is_ahead || what == "offset")).then_some(())?;
            let rest = &constraint.poly - Poly::variable(x).scaled(c);
            let count = if is_denied { rest + Poly::constant(1) } else { -rest };
            let edge = atoms.term(&if is_ahead { count - Poly::constant(1) } else { -count });
            Some(Extent { pointer, edge, is_ahead, is_denied })
        })
    }

    /// Whether `term` speaks of the extent or the object of a pointer, which C has no name for.
    fn has_ghost(&self, term: &Term) -> bool {
        term.occurrences().any(|var| self.scope.name(var).contains('('))
    }

    fn range(&self, var: Var) -> Option<&Range> {
        self.program.variable(*self.arrays.get(&var).unwrap_or(&var)).range.as_ref()
    }

    fn c(&self, formula: &Formula) -> Option<String> {
        let sides = match formula.as_app() {
            Some((Op::And, parts)) => return joined(parts, " && ", |own| self.c(own)),
            Some((Op::Or, parts)) => return joined(parts, " || ", |own| self.c(own)),
            _ if let Some(truth) = formula.as_bool() => return Some(u8::from(truth).to_string()),
            Some((_, sides)) => sides,
            None => &[],
        };
        // The test must not overflow or wrap around itself, so it is made in a type that is wide enough.
        let is_name =
            |own: &Term| matches!(own, Term::Const(_) | Term::Var(_) | Term::App(Op::Select, _));
        let signs =
            formula.occurrences().filter_map(|var| Some(self.range(var)?.low.is_negative()));
        if sides.iter().all(is_name) && signs.dedup().count() <= 1 {
            return self.leaf(formula, &self.scope);
        }
        let wider = match self.magnitude(formula)?.bits() {
            ..64 => "long long",
            64..128 => "__int128",
            _ => return None,
        };
        let cast = |var: Var| (format!("({wider}){}", self.scope.name(var)), var.sort);
        let text = self.leaf(formula, &self.scope.vars().map(cast).collect())?;
        Some(text.replace("[][", "["))
    }

    /// A bound on the size of `term`, and of every value on the way to it.
    fn magnitude(&self, term: &Term) -> Option<Int> {
        let parts = |parts: &[Term]| {
            parts.iter().map(|own| self.magnitude(own)).collect::<Option<Vec<_>>>()
        };
        match term {
            Term::Const(_) => Some(term.as_int()?.abs()),
            Term::Var(var) if var.sort == Sort::Pointer => None,
            Term::Var(var) => self.range(*var).map(|own| own.low.abs().max(own.high.abs())),
            Term::App(Op::Mul, own) => parts(own)?.into_iter().reduce(|a, b| a * b),
            Term::App(Op::Pow, own) => {
                Some(self.magnitude(&own[0])?.pow(own[1].as_int()?.to_i64()?.try_into().ok()?))
            }
            Term::App(op, own) if op.is_comparison() => parts(own)?.into_iter().max(),
            Term::App(_, own) => Some(parts(own)?.into_iter().sum()),
        }
    }

    /// `term` with the names of `scope`, if C's operators can say it.
    fn leaf(&self, term: &Term, scope: &Scope) -> Option<String> {
        use Op::*;
        let plain = in_c_operators(term);
        let is_c = |op: Op| {
            op.is_comparison()
                || matches!(
                    op,
                    Add | Sub | Neg | Mul | Div | Quot | Rem | Mod | Not | And | Or | Ite | Select
                )
                || matches!(op, BitAnd | BitOr | ToFloat | ToDouble)
        };
        let fits = plain.subterms().filter_map(Term::as_app).all(|(op, _)| is_c(op));
        let text = scope.text(&plain).replace('`', "").replace("double(", "(double)(");
        (fits && !self.has_ghost(term))
            .then(|| with_short_floats(text.replace("float(", "(float)(")))
    }
}

/// `text` with its long floating constants as C has them: `0.3`, not its 54 digits.
pub fn with_short_floats(text: String) -> String {
    let shortened = |word: String| {
        let decimals = word.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        match word.parse::<f64>() {
            Ok(number) if word.len() > 20 && format!("{number:.decimals$}") == word => match number
            {
                f64::MAX => "DBL_MAX".into(),
                _ if number == f64::from(f32::MAX) => "FLT_MAX".into(),
                _ => format!("{number:?}"),
            },
            _ => word,
        }
    };
    let words = text.chars().chunk_by(|c| c.is_alphanumeric() || "._".contains(*c));
    words.into_iter().map(|(_, word)| shortened(word.collect())).collect()
}

/// `parts` with `operator` between them, and those that have a connective themselves in parentheses.
fn joined(
    parts: &[Formula],
    operator: &str,
    text: impl Fn(&Formula) -> Option<String>,
) -> Option<String> {
    let part = |own: &Formula| {
        let text = text(own)?;
        Some(if text.contains("&&") || text.contains("||") { format!("({text})") } else { text })
    };
    Some(parts.iter().map(part).collect::<Option<Vec<_>>>()?.join(operator))
}

/// `term` without powers, and with C's remainder where it differs from ours.
fn in_c_operators(term: &Term) -> Term {
    term.rewrite(&mut |part| match part.as_app()? {
        (op @ (Op::Eq | Op::Ne), [Term::App(Op::Mod, own), rest])
            if rest
                .as_number()
                .is_some_and(|rest| rest >= Rat::ZERO && Some(rest) < own[1].as_number()) =>
        {
            Some((in_c_operators(&own[0]) - rest).with(Op::Rem, &own[1]).with(op, 0))
        }
        (Op::Mod, [a, modulus]) => {
            Some((in_c_operators(a).with(Op::Rem, modulus) + modulus).with(Op::Rem, modulus))
        }
        (Op::EuclidDiv, [a, b]) => {
            Some(in_c_operators(&(a.clone() - a.with(Op::Mod, b))).with(Op::Quot, b))
        }
        (Op::Pow, [base, exponent]) => {
            let count = usize::try_from(exponent.as_int()?.to_i64()?).ok()?;
            Some(Term::app(Op::Mul, vec![in_c_operators(base); count]))
        }
        (Op::ToReal, [a]) => Some(in_c_operators(a)),
        _ => None,
    })
}
