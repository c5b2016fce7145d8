//! Program points, what is declared about their variables, and the receiver of their samples.

use std::sync::Arc;

use invaria_base::Stop;
use invaria_logic::{Formula, Scope, Sort, Value, Var};
use serde::{Deserialize, Serialize};

use crate::Batch;

/// A place at which samples are taken.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The name, which is unique in a run.
    pub name: String,
    /// Its variables. Variable `i` is column `i` of each batch.
    pub scope: Scope,
    /// Where in a program it stands.
    pub kind: PointKind,
    /// What is declared about each variable. A table declares nothing, and leaves this empty.
    pub details: Vec<Details>,
    /// The more general points. The source declares them first, and sends them each of this
    /// point's samples too, so what holds there need not be said here.
    pub parents: Vec<Parent>,
    /// What the declarations state outright, such as bounds: true, and no news.
    pub given: Vec<Formula>,
    /// The conditions under which the user wants facts to be sought.
    pub conditions: Vec<Formula>,
}

/// The kinds of place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PointKind {
    /// A table, a loop head, or any other place whose samples stand alone.
    #[default]
    Plain,
    /// The start of a function. Its samples are those of the calls that returned.
    Enter,
    /// A return from a function, or all of them together. It has the `orig` variables too.
    Exit,
    /// The end of a function by an exception. It has the `orig` variables too.
    Throw,
    /// Every entry and exit of a class's public methods.
    Object,
    /// The same for the class's static variables.
    Class,
}

/// The link from a point to a more general one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    /// The name of the more general point.
    pub name: String,
    /// For each of its variables, the one that stands for it here.
    pub variables: Vec<Option<Var>>,
}

/// What a front end says about a variable, besides its name and its sort.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// The type as the program spells it, such as `char` or `java.lang.Object[]`.
    pub type_name: Option<Arc<str>>,
    /// What it is to the function.
    pub role: Role,
    /// The number of the variable that this is a field, the contents or a property of.
    pub enclosing: Option<u32>,
    /// Whether it is an `orig(…)`: a value on entry, seen from an exit.
    pub is_orig: bool,
    /// At an exit, the number of the `orig` of this variable, or of the variable of this `orig`.
    pub twin: Option<u32>,
    /// Variables in different groups have nothing to do with each other. For a sequence, this is
    /// the group of its elements. Without one, a variable may be related to any other.
    pub group: Option<u32>,
    /// The group of a sequence's indices.
    pub index_group: Option<u32>,
    /// Whether the order of a sequence means nothing, as in a set.
    pub unordered: bool,
    /// Whether it can change only with its enclosing variable, as a string's length does, or not
    /// at all, as a parameter that is recorded as it was passed.
    pub is_fixed: bool,
    /// The value of a declared constant. Its column holds it in every row.
    pub constant: Option<Value>,
    /// Whether it belongs to a node of a list, for which a sequence speaks.
    #[serde(default)]
    pub is_folded: bool,
}

/// What a variable is to its function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// A global, a local, a field or the contents of an array.
    #[default]
    Variable,
    /// A parameter or the receiver. The caller never sees the value that it has at an exit.
    Parameter,
    /// The result.
    Return,
    /// The name of the run-time type of the enclosing variable.
    ClassName,
    /// The text of the enclosing variable, which is a reference to a string.
    Text,
}

static UNDECLARED: Details = Details {
    type_name: None,
    role: Role::Variable,
    enclosing: None,
    is_orig: false,
    twin: None,
    group: None,
    index_group: None,
    unordered: false,
    is_fixed: false,
    constant: None,
    is_folded: false,
};

impl Point {
    /// A point of which nothing is known but the names and sorts of its variables.
    pub fn new(name: impl Into<String>, scope: Scope) -> Point {
        Point { name: name.into(), scope, ..Point::default() }
    }

    /// Adds a variable.
    pub fn declare(&mut self, name: impl Into<Arc<str>>, sort: Sort, details: Details) -> Var {
        self.details.resize(self.scope.len(), Details::default());
        self.details.push(details);
        self.scope.declare(name, sort)
    }

    /// What is declared about `var`.
    pub fn details(&self, var: Var) -> &Details {
        self.details.get(var.index()).unwrap_or(&UNDECLARED)
    }

    /// The part of the name before `:::`, which is the function or the class.
    pub fn owner(&self) -> &str {
        self.name.rsplit_once(":::").map_or(&self.name, |(owner, _)| owner)
    }
}

/// The number that a [`Sink`] gave to a point.
pub type PointId = usize;

/// Takes what a reader or a recorder finds, as it is found.
pub trait Sink {
    /// Announces a point, before its first samples. A source announces a point again when it widens:
    /// when a variable's sort does, or variables are added at the end. The number stays the same.
    fn declare(&mut self, point: Point) -> PointId;

    /// Takes samples of a point, or asks the source to stop.
    fn samples(&mut self, point: PointId, batch: Batch) -> Result<(), Stop>;

    /// Hears the line of `file` on which each row of the next batch stands, if the source knows.
    fn locate(&mut self, _file: &Arc<str>, _lines: &[u64]) {}

    /// Takes the entries of calls that never returned. They are no samples of `entry`.
    fn unreturned(&mut self, _entry: PointId, _batch: Batch) {}
}
