//! What a run found. The JSON report is this, field for field.

use std::collections::BTreeMap;
use std::fmt;

use invaria_base::{Diagnostic, Position};
use invaria_logic::{Formula, Op, Scope, Smt, Sort, Term};
use serde::{Deserialize, Serialize};

use crate::{Checked, Witness};

/// The version of the JSON format.
pub const FORMAT: u32 = 1;

/// The result of any command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// The version of the format.
    pub format: u32,
    /// Whether all the input was read and every search ran to its end.
    pub complete: bool,
    /// Why not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What made the report.
    #[serde(flatten)]
    pub provenance: Provenance,
    /// What `proved` takes for granted.
    pub assumptions: Vec<String>,
    /// What else the reader should know: failures met on the way, and code that is not modelled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Diagnostic>,
    /// Faults in a trace, and guesses that were made in reading it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
    /// The totals, if this is the result of checking saved facts against samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<Checked>,
    /// The places, each with its facts.
    pub points: Vec<Point>,
    /// For Horn clauses or a SyGuS problem: how they were stated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<crate::solution::Problem>,
    /// For a model: its transitions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub transitions: Vec<crate::Transition>,
    /// From `verify`: whether any check can fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<crate::Verdict>,
    /// From `verify`: a run that fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<crate::Counterexample>,
    /// From `verify`: what became of each check.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<crate::Check>,
    /// From `pre`: the inputs on which the entry cannot fail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precondition: Option<crate::Precondition>,
    /// From `pre`: the same for each entry, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub preconditions: Vec<crate::Precondition>,
}

impl Report {
    /// A complete report with nothing in it.
    pub fn new() -> Report {
        Report { format: FORMAT, complete: true, ..Report::default() }
    }

    /// Marks the report as incomplete. The first reason stays.
    pub fn cut_short(&mut self, reason: impl fmt::Display) {
        self.complete = false;
        self.reason.get_or_insert_with(|| reason.to_string());
    }
}

/// What it takes to make a report again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// The version of invaria.
    pub version: String,
    /// The seed of the random choices.
    pub seed: u64,
    /// The options that were given and can change the result, by their long names.
    pub options: BTreeMap<String, String>,
    /// The SMT solver that was asked, or `none`.
    pub solver: String,
}

/// A place, with what holds there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Point {
    /// The name, such as `main:loop@12` or `Stack.push(int):::EXIT`.
    pub name: String,
    /// The function that it stands in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// Where it stands.
    #[serde(flatten)]
    pub position: Option<Position>,
    /// The line of source code there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The number of samples seen.
    pub samples: u64,
    /// For each variable, its numbers in some of those samples, if a plot was asked for.
    #[serde(skip)]
    pub plotted: Vec<Vec<Option<f64>>>,
    /// Its variables, and every other symbol that an `smt` uses.
    pub variables: Vec<Variable>,
    /// The more general points, whose facts hold here too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<Parent>,
    /// The short list.
    pub invariants: Vec<Invariant>,
    /// From `pre`: if this holds as well, no check fails from here on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sufficient: Option<crate::Condition>,
    /// All that is proved here, as text. Unlike the short list, it is inductive.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub proof: Vec<String>,
    /// For a predicate of Horn clauses: the same as a `define-fun`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    /// Limits of the search at this point, in words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Point {
    /// The variables, in which the texts of the facts can be read.
    pub fn scope(&self) -> Scope {
        self.variables
            .iter()
            .filter(|variable| !variable.derived)
            .map(|variable| (&*variable.name, variable.sort()))
            .collect()
    }
}

/// The link from a point to a more general one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parent {
    /// The name of the more general point.
    pub name: String,
    /// Those of its variables that go by another name here.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub renamed: BTreeMap<String, String>,
}

/// A symbol that facts mention.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Variable {
    pub name: String,
    pub r#type: Type,
    /// The type of the elements of a sequence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub element: Option<Type>,
    /// Its type as the program spells it, where a trace says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared: Option<String>,
    /// Whether it is a term over the others, such as a size. These come last.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub derived: bool,
    /// What it is to its function, at the point where that matters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// The one value that a parameter, a result or a table's column had, if it never varied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub always: Option<String>,
    /// Why it is expected to differ from run to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub volatile: Option<Volatile>,
    /// Whether only its name says so, and its values do not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_name: bool,
}

impl Variable {
    /// The variable `name` of `sort`.
    pub fn new(name: impl Into<String>, sort: Sort) -> Variable {
        let r#type = match sort {
            Sort::Bool => Type::Bool,
            Sort::Int => Type::Int,
            Sort::Real => Type::Real,
            Sort::String => Type::String,
            Sort::Pointer => Type::Pointer,
            Sort::Sequence(_) | Sort::Array(_) => Type::Sequence,
        };
        let element = sort.element().map(|element| Variable::new("", element).r#type);
        let (role, always, volatile) = (None, None, None);
        Variable {
            name: name.into(),
            r#type,
            element,
            declared: None,
            derived: false,
            role,
            always,
            volatile,
            by_name: false,
        }
    }

    /// The term that it stands for in `scope`.
    pub fn term(&self, scope: &Scope) -> Option<Term> {
        scope.find(&self.name).map(Term::from).or_else(|| scope.parse(&self.name).ok())
    }

    /// Its sort.
    pub fn sort(&self) -> Sort {
        let scalar = |r#type| match r#type {
            Type::Int | Type::Sequence => Sort::Int,
            Type::Real => Sort::Real,
            Type::Bool => Sort::Bool,
            Type::String => Sort::String,
            Type::Pointer => Sort::Pointer,
        };
        let element = scalar(self.element.unwrap_or(Type::Int)).as_element();
        element
            .filter(|_| self.r#type == Type::Sequence)
            .map_or(scalar(self.r#type), Sort::Sequence)
    }

    /// The variables of `scope`, and then the sizes, elements and the like that `facts` mention.
    pub fn all<'a>(scope: &Scope, facts: impl IntoIterator<Item = &'a Formula>) -> Vec<Variable> {
        let is_free = |term: &Term| !term.has_bound_variable();
        let derived: BTreeMap<_, _> = (facts.into_iter().flat_map(Term::subterms))
            .filter(|term| term.is_derived() && is_free(term))
            .map(|term| (scope.text(term), term.sort()))
            .collect();
        let own = scope.vars().map(|var| Variable::new(scope.name(var), var.sort));
        own.chain(
            derived
                .into_iter()
                .map(|(name, sort)| Variable { derived: true, ..Variable::new(name, sort) }),
        )
        .collect()
    }
}

/// What a variable is to its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Role {
    Parameter,
    Result,
}

/// The kinds of value that differ from run to run by nature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Volatile {
    Clock,
    Address,
    Path,
}

impl fmt::Display for Volatile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Volatile::Clock => "a clock",
            Volatile::Address => "an address",
            Volatile::Path => "a path",
        })
    }
}

/// The type of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Type {
    Int,
    Real,
    Bool,
    String,
    Pointer,
    Sequence,
}

/// The evidence for a fact, weakest first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It holds on every sample, and is unlikely to do so by chance.
    #[default]
    Likely,
    /// No symbolic path up to the stated depth breaks it.
    Bounded,
    /// It follows from an inductive invariant that was checked exactly.
    Proved,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Status::Likely => "likely",
            Status::Bounded => "bounded",
            Status::Proved => "proved",
        })
    }
}

/// The shape of a fact, in the order in which facts are listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Kind {
    Equality,
    Inequality,
    MinMax,
    Congruence,
    Power,
    Disequality,
    OneOf,
    Sequence,
    Conditional,
    #[default]
    Other,
}

impl Kind {
    /// The shape of `formula`.
    pub fn of(formula: &Formula) -> Kind {
        let uses = |ops: [Op; 2]| {
            formula.subterms().filter_map(Term::as_app).any(|(op, _)| ops.contains(&op))
        };
        let subject = |case: &Term| match case.as_app() {
            Some((Op::Eq, [subject, Term::Const(_)])) => Some(subject.clone()),
            _ => None,
        };
        match formula.as_app() {
            Some((Op::Or, cases))
                if cases
                    .iter()
                    .all(|c| subject(c).is_some_and(|s| Some(s) == subject(&cases[0]))) =>
            {
                Kind::OneOf
            }
            Some((Op::Or | Op::Implies, _)) => Kind::Conditional,
            Some((Op::Eq, sides))
                if sides.iter().any(|s| s.sort() == Sort::Bool && s.as_app().is_some()) =>
            {
                Kind::Conditional
            }
            Some((Op::Forall | Op::Exists | Op::Sequence(_), _)) => Kind::Sequence,
            Some((Op::PowerOf, _)) => Kind::Power,
            Some((Op::Eq, [Term::App(Op::Mod | Op::Rem, _), Term::Const(_)])) => Kind::Congruence,
            Some((op, [side, _])) if op.is_comparison() && side.sort().element().is_some() => {
                Kind::Sequence
            }
            Some((op, _)) if op.is_comparison() && uses([Op::Min, Op::Max]) => Kind::MinMax,
            Some((Op::Eq | Op::Near, _)) => Kind::Equality,
            Some((Op::Ne, _)) => Kind::Disequality,
            Some((op, _)) if op.is_comparison() => Kind::Inequality,
            _ => Kind::Other,
        }
    }
}

/// One fact.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Invariant {
    /// The fact in C-like text, which [`Scope::parse`] reads back.
    pub text: String,
    /// The fact as an SMT-LIB term, if it has such a form.
    pub smt: Option<String>,
    /// Its shape.
    pub kind: Kind,
    /// The evidence for it.
    pub status: Status,
    /// For a bounded fact: the number of loop iterations and calls within which it holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<u32>,
    /// For a fact from a trace: the number of samples that have its values and meet its premise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub support: Option<u64>,
    /// For a fact from a trace: 1 less the probability that chance alone would give it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// After a check: the number of new samples in which it had a value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<u64>,
    /// After a check: the number of those that break it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violations: Option<u64>,
    /// The first of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    /// Why breaking it does not fail the check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excuse: Option<String>,
    /// Why it could not be checked, or the answer to `--why`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}

impl Invariant {
    /// The fact `formula`, whose variables `scope` names.
    pub fn new(formula: &Formula, scope: &Scope, status: Status) -> Invariant {
        let symbol = |term: &Term| match term.as_var() {
            Some(var) => var.bound_depth().map_or_else(|| Smt::quote(scope.name(var)), |_| None),
            None => term.is_derived().then(|| Smt::quote(&scope.text(term)))?,
        };
        let smt = Smt { symbol: &symbol, for_solver: false }.term(formula);
        Invariant {
            text: scope.text(formula),
            smt,
            kind: Kind::of(formula),
            status,
            ..Invariant::default()
        }
    }
}
