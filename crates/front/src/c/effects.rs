//! What statements may change, in the words of the source, as ACSL's `assigns` wants it.

use std::collections::BTreeSet;

use super::tree::{Body, Expr, ExprKind, ObjectId, RoutineId, Stmt, StmtKind, Tree};

/// Calls are followed this deep.
const MAX_DEPTH: usize = 6;

/// WP takes `..` of an array, but refuses it of a pointer.
const ANY_OFFSET: &str = "-(1 << 62) .. 1 << 62";

/// How a variable leads to what is changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Route {
    Itself,
    /// `*p`.
    Pointee,
    /// `p[..]`.
    Elements,
}

/// A variable, the route from there, and the fields and indexes that follow.
type Written = (ObjectId, Route, String);

/// None where something is changed that has no name.
pub struct Effects(Option<BTreeSet<Written>>);

impl Effects {
    /// The changes that outlast `statements`. `active` has the functions whose calls are in progress.
    pub fn of(tree: &Tree, statements: &[Stmt], active: &mut Vec<RoutineId>) -> Effects {
        let all = || statements.iter().flat_map(Stmt::descendants);
        let is_inner =
            |id| all().any(|own| matches!(own.kind, StmtKind::Declare(own, _) if own == id));
        let mut written = Some(BTreeSet::new());
        let mut waiting: Vec<_> = all().flat_map(Stmt::expressions).collect();
        while let Some(expr) = waiting.pop() {
            waiting.extend(expr.operands());
            let own = match &expr.kind {
                ExprKind::Assign(target, _) | ExprKind::Update { target, .. } => {
                    place(tree, target).map(|own| vec![own])
                }
                ExprKind::Call(..) => called(tree, expr, active),
                _ => continue,
            };
            written = written.zip(own).map(|(all, own)| all.into_iter().chain(own).collect());
        }
        let has_assembly = all().any(|own| matches!(own.kind, StmtKind::Assembly { .. }));
        Effects(written.filter(|_| !has_assembly).and_then(|written| {
            let moves = |id| written.contains(&(id, Route::Itself, String::new()));
            let is_lost = |&(id, route, _): &Written| match route {
                Route::Itself => is_inner(id) && tree.objects[id].is_static,
                _ => is_inner(id) || moves(id),
            };
            let lasts = |own: &&Written| !is_inner(own.0) && tree.objects[own.0].name != "return";
            (!written.iter().any(is_lost)).then(|| written.iter().filter(lasts).cloned().collect())
        }))
    }

    /// The changes that a call of `id` makes, to globals and through its parameters.
    pub fn of_call(tree: &Tree, id: RoutineId, active: &mut Vec<RoutineId>) -> Effects {
        let definition = tree.routines[id].definition();
        let Some(definition) = definition.filter(|_| active.len() < MAX_DEPTH) else {
            return Effects(None);
        };
        active.push(id);
        let mut effects = Effects::of(tree, &definition.statements, active);
        active.pop();
        let is_local =
            |(id, route, _): &Written| *route == Route::Itself && !tree.objects[*id].is_static;
        effects.0.iter_mut().for_each(|written| written.retain(|own| !is_local(own)));
        effects
    }

    pub fn spelled(self, tree: &Tree) -> Option<Vec<String>> {
        let spell = |(id, route, path): Written| match (&tree.objects[id].name, route) {
            (name, Route::Itself) => format!("{name}{path}"),
            (name, Route::Elements) => format!("{name}[{ANY_OFFSET}]{path}"),
            (name, Route::Pointee) => match path.strip_prefix('.') {
                Some(field) => format!("{name}->{field}"),
                None if path.is_empty() => format!("*{name}"),
                None => format!("(*{name}){path}"),
            },
        };
        Some(self.0?.into_iter().map(spell).collect())
    }
}

fn place(tree: &Tree, expr: &Expr) -> Option<Written> {
    let extended = |whole: &Expr, step: &str| {
        place(tree, whole).map(|(id, route, path)| (id, route, path + step))
    };
    match &expr.kind {
        ExprKind::Object(id) => Some((*id, Route::Itself, String::new())),
        ExprKind::Index(array, _) => extended(array, "[..]"),
        ExprKind::Member(whole, number) => {
            match &*tree.types.record(&whole.ty)?.fields[*number].name {
                "" => place(tree, whole),
                name => extended(whole, &format!(".{name}")),
            }
        }
        ExprKind::Deref(pointer) => behind(tree, pointer, Route::Pointee),
        _ => None,
    }
}

/// What `pointer` leads to by `route`.
fn behind(tree: &Tree, pointer: &Expr, route: Route) -> Option<Written> {
    match &pointer.uncast().kind {
        ExprKind::Object(id) => Some((*id, route, String::new())),
        ExprKind::Offset(_, base, _) => behind(tree, base, Route::Elements),
        ExprKind::Address(whole) => {
            let (id, route, path) = place(tree, whole)?;
            Some((id, route, if whole.ty.is_array() { path + "[..]" } else { path }))
        }
        _ => None,
    }
}

fn called(tree: &Tree, call: &Expr, active: &mut Vec<RoutineId>) -> Option<Vec<Written>> {
    let (id, arguments) = call.as_call()?;
    let id = tree.linked_routine(id);
    let routine = &tree.routines[id];
    let is_harmless =
        matches!(routine.body, Body::Missing) && arguments.iter().all(|own| own.ty.is_arithmetic());
    if is_harmless || tree.role(id).is_some() {
        return Some(Vec::new());
    }
    let parameters = &routine.definition()?.parameters;
    if active.contains(&id) {
        // A call of itself adds nothing to the function's own changes, unless it is given other pointers.
        let is_passed_on = |(argument, id): (&Expr, &ObjectId)| {
            argument.ty.is_arithmetic()
                || matches!(argument.kind, ExprKind::Object(own) if own == *id)
        };
        return (active.last() == Some(&id) && arguments.iter().zip(parameters).all(is_passed_on))
            .then(Vec::new);
    }
    let for_caller = |(id, route, path): Written| match parameters.iter().position(|own| *own == id)
    {
        Some(number) => behind(tree, arguments.get(number)?, route)
            .map(|(id, route, start)| (id, route, start + &path)),
        None => Some((id, route, path)),
    };
    Effects::of_call(tree, id, active).0?.into_iter().map(for_caller).collect()
}
