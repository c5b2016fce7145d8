//! Terms from SMT-LIB: Booleans, integers, reals, and arrays indexed by integers.

use invaria_math::{Int, Rat};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::sexp::{Sexp, SexpError, Shape};
use crate::{Op, Sort, Term, Var};

/// The most nodes in a term once its `let`s and definitions are written out.
const MAX_NODES: usize = 200_000;
/// The same for all terms together, each counted again in those around it.
const MAX_WORK: usize = 100_000_000;
/// The most bits in a number.
const MAX_BITS: usize = 1 << 16;
/// The most operands of `distinct`, which compares each pair.
const MAX_DISTINCT: usize = 500;

/// The variables that stand for applications of relations are numbered from here.
const FIRST_APPLICATION: u32 = 1 << 30;

type Read<T = Term> = Result<T, SexpError>;

/// A function that `define-fun` defined.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Definition {
    pub parameters: Vec<Var>,
    pub body: Term,
}

impl Definition {
    /// The body, with `arguments` for the parameters.
    pub fn apply(&self, arguments: &[Term]) -> Term {
        let place = |var| self.parameters.iter().position(|&own| own == var);
        self.body.substitute(|var| arguments.get(place(var)?).cloned())
    }
}

/// The names that terms may use.
#[derive(Default)]
pub struct SmtReader<'a> {
    /// Each name with its meanings, innermost last.
    bindings: FxHashMap<&'a str, Vec<Term>>,
    /// The defined functions.
    pub definitions: FxHashMap<&'a str, Definition>,
    /// The unknown predicates, with their numbers and the sorts of their parameters.
    relations: FxHashMap<&'a str, (usize, Vec<Sort>)>,
    /// Their applications, each of which stands in terms as a variable of its own.
    applications: Vec<(usize, Vec<Term>)>,
    work: usize,
}

impl<'a> SmtReader<'a> {
    /// Makes `name` stand for `term`, until it is unbound.
    pub fn bind(&mut self, name: &'a str, term: Term) {
        self.bindings.entry(name).or_default().push(term);
    }

    /// Undoes the last binding of `name`.
    pub fn unbind(&mut self, name: &str) {
        self.bindings.get_mut(name).map(Vec::pop);
    }

    /// Adds an unknown predicate with the next number, and says whether its name is new.
    pub fn declare_relation(&mut self, name: &'a str, sorts: Vec<Sort>) -> bool {
        self.relations.insert(name, (self.relations.len(), sorts)).is_none()
    }

    /// The number of the unknown predicate `name`.
    pub fn relation(&self, name: &str) -> Option<usize> {
        Some(self.relations.get(name)?.0)
    }

    /// The term for the relation numbered `relation`, applied to `arguments`.
    pub fn apply_relation(&mut self, relation: usize, arguments: Vec<Term>) -> Term {
        self.applications.push((relation, arguments));
        Var { id: FIRST_APPLICATION + self.applications.len() as u32 - 1, sort: Sort::Bool }.into()
    }

    /// The relation and the arguments that `term` stands for.
    pub fn application(&self, term: &Term) -> Option<(usize, Vec<Term>)> {
        self.applications.get(term.as_var()?.id.checked_sub(FIRST_APPLICATION)? as usize).cloned()
    }

    /// Reads a sort.
    pub fn sort(sort: &Sexp) -> Read<Sort> {
        let known = match sort.application() {
            Some(("Bool", [])) => Some(Sort::Bool),
            Some(("Int", [])) => Some(Sort::Int),
            Some(("Real", [])) => Some(Sort::Real),
            Some(("Array", [index, element])) if index.word() == Ok("Int") => {
                SmtReader::sort(element)?.as_element().map(Sort::Array)
            }
            _ => None,
        };
        known.ok_or_else(|| {
            sort.error("only Bool, Int, Real and arrays of those over Int are supported")
        })
    }

    /// Reads a list such as `((x Int) (y Real))`.
    pub fn sorted_names(list: &Sexp<'a>) -> Read<Vec<(&'a str, Sort)>> {
        let one = |pair: &Sexp<'a>| match pair.list()? {
            [name, sort] => Ok((name.word()?, SmtReader::sort(sort)?)),
            _ => Err(pair.error("expected a name and a sort")),
        };
        list.list()?.iter().map(one).collect()
    }

    /// Reads the operands of `define-fun`, and gives the name that they define.
    pub fn define(&mut self, command: &Sexp<'a>) -> Read<&'a str> {
        let Some((_, [name, parameters, sort, body])) = command.application() else {
            return Err(command.error("expected a name, parameters, a sort and a body"));
        };
        let named = SmtReader::sorted_names(parameters)?;
        // These ids are in no scope, so a parameter cannot be mistaken for a free variable.
        let ids = (u32::MAX / 2..).zip(&named);
        let parameters: Vec<_> = ids.map(|(id, &(_, sort))| Var { id, sort }).collect();
        named.iter().zip(&parameters).for_each(|((name, _), &var)| self.bind(name, var.into()));
        let applications = self.applications.len();
        let body = self.term_of(body, SmtReader::sort(sort)?);
        if self.applications.len() > applications {
            return Err(command.error("a definition must not use an unknown predicate"));
        }
        named.iter().for_each(|(name, _)| self.unbind(name));
        self.definitions.insert(name.word()?, Definition { parameters, body: body? });
        name.word()
    }

    /// Binds the names of a `let`, and gives them so that they can be unbound.
    fn bind_all(&mut self, pairs: &Sexp<'a>) -> Read<Vec<&'a str>> {
        let pairs = pairs.list()?.iter().map(|pair| match pair.list()? {
            [name, value] => Ok((name.word()?, self.term(value)?)),
            _ => Err(pair.error("expected a name and a term")),
        });
        let pairs: Vec<_> = pairs.try_collect()?;
        let names = pairs.iter().map(|pair| pair.0).collect();
        pairs.into_iter().for_each(|(name, term)| self.bind(name, term));
        Ok(names)
    }

    /// Reads a term that must be of `sort`, or an integer where that is `Real`.
    pub fn term_of(&mut self, term: &Sexp<'a>, sort: Sort) -> Read {
        Some(self.term(term)?)
            .filter(|read| fits(read, sort))
            .ok_or_else(|| term.error(format!("expected a term of sort {sort:?}")))
    }

    /// Reads a term without quantifiers.
    pub fn term(&mut self, term: &Sexp<'a>) -> Read {
        let read = match (term.application(), &term.shape) {
            (Some((name, [])), _)
                if let Some(bound) = self.bindings.get(name).and_then(|terms| terms.last()) =>
            {
                bound.clone()
            }
            (Some((word, [])), _) if let Some(constant) = constant(word) => constant,
            (Some(("!", [inner, ..])), _) => self.term(inner)?,
            (Some(("let", [pairs, body])), _) => {
                let names = self.bind_all(pairs)?;
                let body = self.term(body);
                names.iter().for_each(|name| self.unbind(name));
                body?
            }
            (Some(("forall" | "exists", _)), _) => {
                return Err(term.error("a quantifier is not supported here"));
            }
            (Some((name, operands)), _) => {
                let operands: Vec<_> =
                    operands.iter().map(|operand| self.term(operand)).try_collect()?;
                let applied = match self.definitions.get(name) {
                    Some(function) => {
                        let wanted = &function.parameters;
                        let fit = wanted.len() == operands.len()
                            && operands.iter().zip(wanted).all(|(a, p)| fits(a, p.sort));
                        fit.then(|| function.apply(&operands))
                    }
                    None if let Some(&(at, ref sorts)) = self.relations.get(name) => {
                        let is_plain = |own: &Term| {
                            own.subterms().all(|part| self.application(part).is_none())
                        };
                        let fit = sorts.len() == operands.len()
                            && operands.iter().all(is_plain)
                            && operands.iter().zip(sorts).all(|(a, &sort)| fits(a, sort));
                        fit.then(|| self.apply_relation(at, operands))
                    }
                    None => builtin(name, operands),
                };
                applied.ok_or_else(|| {
                    term.error(format!("`{name}` is unknown, or does not take these operands"))
                })?
            }
            (None, Shape::List(items))
                if let [head, value] = &items[..]
                    && let Some(("as", [name, sort])) = head.application()
                    && name.word() == Ok("const")
                    && let Some(element) = SmtReader::sort(sort)?.element() =>
            {
                Term::app(Op::Filled, [widened(self.term_of(value, element)?, element)])
            }
            _ => return Err(term.error("this kind of term is not supported")),
        };
        self.limit_size(&read).map_err(|message| term.error(message))?;
        Ok(read)
    }

    fn limit_size(&mut self, term: &Term) -> Result<(), String> {
        let nodes = term.subterms().take(MAX_NODES + 1).count();
        let bits = |number: Rat| number.numerator().bits().max(number.denominator().bits());
        self.work += nodes;
        if nodes > MAX_NODES {
            Err(format!("written out, this term has more than {MAX_NODES} nodes"))
        } else if self.work > MAX_WORK {
            Err(format!("written out, the terms and their parts have more than {MAX_WORK} nodes"))
        } else if term.as_number().is_some_and(|number| bits(number) > MAX_BITS) {
            Err(format!("this number has more than {MAX_BITS} bits"))
        } else {
            Ok(())
        }
    }
}

fn fits(term: &Term, sort: Sort) -> bool {
    term.sort() == sort || (term.sort(), sort) == (Sort::Int, Sort::Real)
}

/// `term`, which fits `sort`, as a term of that.
fn widened(term: Term, sort: Sort) -> Term {
    if term.sort() == sort { term } else { Term::app(Op::ToReal, [term]) }
}

fn constant(word: &str) -> Option<Term> {
    let truth = word.parse::<bool>().ok().map(Term::from);
    truth
        .or_else(|| word.parse::<Int>().ok().map(Term::int))
        .or_else(|| word.parse::<Rat>().ok().map(Term::real))
}

fn builtin(name: &str, operands: Vec<Term>) -> Option<Term> {
    let sorts: Vec<_> = operands.iter().map(Term::sort).collect();
    let all = |test: fn(Sort) -> bool| sorts.iter().all(|&sort| test(sort));
    let (truths, numbers, integers) =
        (all(|sort| sort == Sort::Bool), all(Sort::is_number), all(Sort::is_integer));
    let alike = numbers || sorts.iter().all_equal();
    let chain = |op| Term::all(operands.iter().tuple_windows().map(|(a, b)| a.with(op, b)));
    let fold = |op| operands.iter().cloned().reduce(|a, b| a.with(op, b));
    let real = |a: &Term| widened(a.clone(), Sort::Real);
    Some(match (name, &operands[..]) {
        ("and", _) if truths => Term::all(operands),
        ("or", _) if truths => Term::any(operands),
        ("not", [a]) if truths => !a.clone(),
        ("=>", [premises @ .., then]) if truths => {
            Term::all(premises.to_vec()).with(Op::Implies, then)
        }
        ("xor", [_, _, ..]) if truths => fold(Op::Ne)?,
        ("=", [_, _, ..]) if alike => chain(Op::Eq),
        ("distinct", [_, _, ..]) if alike && operands.len() <= MAX_DISTINCT => {
            Term::all(operands.iter().tuple_combinations().map(|(a, b)| a.with(Op::Ne, b)))
        }
        ("ite", [test, a, b])
            if sorts[0] == Sort::Bool && (fits(a, b.sort()) || fits(b, a.sort())) =>
        {
            Term::ite(test.clone(), a, b)
        }
        ("select", [array, at]) if sorts[0].element().is_some() && sorts[1] == Sort::Int => {
            array.with(Op::Select, at)
        }
        ("store", [_, _, value]) if sorts[1] == Sort::Int && fits(value, sorts[0].element()?) => {
            Term::app(Op::Store, operands)
        }
        ("div", [_, _, ..]) if integers => fold(Op::EuclidDiv)?,
        ("mod", [a, b]) if integers => a.with(Op::Mod, b),
        _ if !numbers => return None,
        ("<", [_, _, ..]) => chain(Op::Lt),
        ("<=", [_, _, ..]) => chain(Op::Le),
        (">", [_, _, ..]) => chain(Op::Gt),
        (">=", [_, _, ..]) => chain(Op::Ge),
        ("+", [_, ..]) => Term::app(Op::Add, operands),
        ("*", [_, ..]) => Term::app(Op::Mul, operands),
        ("-", [a]) => -a.clone(),
        ("-", _) => fold(Op::Sub)?,
        ("/", [a, b]) => real(a).with(Op::Div, b),
        ("abs", [_]) => Term::app(Op::Abs, operands),
        ("to_real", [a]) => real(a),
        ("to_int", [_]) => Term::app(Op::Floor, operands),
        _ => return None,
    })
}
