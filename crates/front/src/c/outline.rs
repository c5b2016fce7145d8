//! How a program is written, for the tools that annotate its source or compile it.

use invaria_base::Position;
use itertools::Itertools;

pub use super::convention::Role;
use super::effects::Effects;
use super::tree::{Body, RoutineId, Stmt, StmtKind, Tree};
use super::types::{Kind, Precision, Rank, Type};
use super::{Options, lower};

/// The functions of a program.
pub struct Outline {
    /// The width of a pointer.
    pub pointer_bits: u32,
    /// Those that it defines.
    pub functions: Vec<Function>,
    /// A verifier's, and those that neither it nor the C library defines.
    pub helpers: Vec<Helper>,
}

/// A token of the source, in a form that survives preprocessing.
pub struct Anchor {
    /// Its line.
    pub position: Position,
    /// Its text.
    pub word: String,
    /// How many tokens like it come before it on its line.
    pub ordinal: usize,
    /// Whether no token at all does.
    pub starts_line: bool,
}

/// A function that is defined and modelled.
pub struct Function {
    /// Its name.
    pub name: String,
    /// Where its definition starts.
    pub start: Anchor,
    /// Whether a run can start here.
    pub is_entry: bool,
    /// The name of each parameter, and its type if that can be spelled.
    pub parameters: Vec<(String, Option<String>)>,
    /// The names of its outermost locals.
    pub locals: Vec<String>,
    /// The options that are assumed of its inputs.
    pub assumed: Vec<String>,
    /// All that a call may change, as ACSL lists it, if that is known.
    pub assigns: Option<Vec<String>>,
    /// Its loops, in the order of their points.
    pub loops: Vec<Loop>,
}

/// A loop that has a point.
pub struct Loop {
    /// Its keyword, or its label.
    pub start: Anchor,
    /// All that it may change, as ACSL lists it, if that is known.
    pub assigns: Option<Vec<String>>,
}

/// A function whose meaning does not come from a body.
pub struct Helper {
    /// Its name.
    pub name: String,
    /// None for one that merely lacks a definition.
    pub role: Option<Role>,
    /// The type of its result.
    pub result: String,
    /// A declaration that agrees with the program's, whose parameters are `p0`, `p1` and so on.
    pub prototype: String,
    /// Whether the program has a body for it.
    pub is_defined: bool,
    /// Whether only calls declare it.
    pub is_undeclared: bool,
}

impl Outline {
    pub(super) fn of(tree: &Tree, options: &Options) -> Outline {
        let entry = tree.entry(options.entry.as_deref()).ok().flatten();
        let own = || (0..tree.routines.len()).filter(|&id| !tree.routines[id].is_system);
        Outline {
            pointer_bits: tree.types.machine.pointer_bits,
            functions: own()
                .filter_map(|id| function(tree, id, entry.is_none_or(|own| own == id)))
                .collect(),
            helpers: own().filter_map(|id| helper(tree, id)).collect(),
        }
    }
}

fn anchor(tree: &Tree, at: usize) -> Anchor {
    let token = tree.tokens.list[at];
    let before = tree.tokens.list[..at].iter().rev();
    let before =
        before.take_while(|own| (own.file, own.line) == (token.file, token.line)).collect_vec();
    Anchor {
        position: tree.tokens.position(at),
        word: token.text.into(),
        ordinal: before.iter().filter(|own| own.text == token.text).count(),
        starts_line: before.is_empty(),
    }
}

fn function(tree: &Tree, id: RoutineId, is_entry: bool) -> Option<Function> {
    let routine = &tree.routines[id];
    let definition = routine.definition().filter(|_| tree.role(id).is_none())?;
    let has_point = |statement: &&Stmt| match &statement.kind {
        StmtKind::Loop { test, .. } => tree.repeats(test.as_ref()),
        StmtKind::Label(label) => definition.looping[*label],
        _ => false,
    };
    let loops =
        definition.statements.iter().flat_map(Stmt::descendants).filter(has_point).map(|own| {
            let assigns =
                Effects::of(tree, std::slice::from_ref(own), &mut Vec::new()).spelled(tree);
            Loop { start: anchor(tree, own.span.start), assigns }
        });
    let locals = definition.statements.iter().filter_map(|own| match own.kind {
        StmtKind::Declare(id, _) => Some(tree.objects[id].name.clone()),
        _ => None,
    });
    let parameters = definition.parameters.iter().map(|&id| &tree.objects[id]);
    Some(Function {
        name: routine.name.clone(),
        start: anchor(tree, routine.start),
        is_entry,
        parameters: parameters
            .map(|own| (own.name.clone(), spell(tree, &own.ty.unqualified())))
            .collect(),
        locals: locals.collect(),
        assumed: definition.assumed.clone(),
        assigns: Effects::of_call(tree, id, &mut Vec::new()).spelled(tree),
        loops: loops.collect(),
    })
}

fn helper(tree: &Tree, id: RoutineId) -> Option<Helper> {
    let (routine, role) = (&tree.routines[id], tree.role(id));
    let (name, is_defined) = (&routine.name, !matches!(routine.body, Body::Missing));
    let is_library =
        lower::is_modelled(name) || role == Some(Role::Stop) || name.starts_with("__assert");
    let signature =
        routine.ty.signature().filter(|_| !is_library && (role.is_some() || !is_defined))?;
    let parameter = |(number, ty)| Some(format!("{} p{number}", spell(tree, ty)?));
    let parameters = match &signature.parameters {
        Some(types) if types.is_empty() => "void".into(),
        Some(types) => {
            types.iter().enumerate().map(parameter).collect::<Option<Vec<_>>>()?.join(", ")
        }
        None if matches!(role, Some(Role::Assert | Role::Assume)) => "int p0".into(),
        None => String::new(),
    };
    let (result, storage) =
        (spell(tree, &signature.result)?, if routine.is_static { "static " } else { "" });
    let prototype = format!("{storage}{result} {name}({parameters})");
    Some(Helper {
        name: name.clone(),
        role,
        result,
        prototype,
        is_defined,
        is_undeclared: routine.is_undeclared,
    })
}

/// `ty` as it stands before a name, if it can.
fn spell(tree: &Tree, ty: &Type) -> Option<String> {
    let plain = match &ty.kind {
        Kind::Void => "void".into(),
        Kind::Int(own) => match (own.rank, if own.signed { "" } else { "unsigned " }) {
            (Rank::Bool, _) => "_Bool".into(),
            (Rank::Char, _) => "char".into(),
            (Rank::Byte, "") => "signed char".into(),
            (Rank::Byte, sign) => format!("{sign}char"),
            (Rank::Short, sign) => format!("{sign}short"),
            (Rank::Int, sign) => format!("{sign}int"),
            (Rank::Long, sign) => format!("{sign}long"),
            (Rank::LongLong, sign) => format!("{sign}long long"),
            (Rank::Int128 | Rank::Exact, sign) => format!("{sign}__int128"),
        },
        Kind::Float(Precision::Single) => "float".into(),
        Kind::Float(Precision::Double) => "double".into(),
        Kind::Float(Precision::Extended) => "long double".into(),
        Kind::Pointer(pointee) => format!("{} *", spell(tree, pointee)?),
        Kind::Record(id) => {
            let record = Some(&tree.types.records[*id]).filter(|own| !own.tag.is_empty())?;
            format!("{} {}", if record.is_union { "union" } else { "struct" }, record.tag)
        }
        Kind::Array(..) | Kind::Function(_) | Kind::Unsupported(_) => return None,
    };
    let qualifiers = [(ty.constant, " const"), (ty.volatile, " volatile")];
    Some(qualifiers.iter().filter(|(has, _)| *has).fold(plain, |text, (_, word)| text + word))
}
