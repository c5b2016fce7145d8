//! What the pointers that the environment provides may point to.

use std::collections::BTreeSet;

use super::{CellId, Fate, Memory, Origin, Target, Targets};
use crate::c::Aliasing;
use crate::c::tree::{Body, Expr, ExprKind, RoutineId, Stmt, Tree};
use crate::c::types::{Kind, Signature, Type};

impl Memory<'_> {
    /// What a pointer to `pointee` may point to, that the environment provides at `source`.
    pub fn environment(&mut self, pointee: &Type, source: &str) -> Targets {
        let types = &self.tree.types;
        if let Some(signature) = pointee.signature() {
            return self.routines_like(signature).chain([Target::Opaque]).collect();
        } else if types.is_untyped(pointee) {
            let known = self.untyped.iter().position(|(own, _)| own == source);
            self.untyped.extend(known.is_none().then(|| (source.into(), Vec::new())));
            return [Target::Untyped(known.unwrap_or(self.untyped.len() - 1))].into();
        }
        let known = self.outside.iter().find(|&&root| types.alike(&self.cells[root].ty, pointee));
        let own = known.copied().unwrap_or_else(|| {
            let name = types.record(pointee).map_or("memory", |record| &record.tag);
            let root = self.add_root(Origin::Outside, name.into(), pointee.element().unqualified());
            self.outside.push(root);
            self.mark(root, Fate::Aliased);
            root
        });
        if !self.environments.contains_key(&own) {
            let roots = self.roots_that(Fate::Aliased).chain(self.roots_that(Fate::Escaped));
            let (ty, mut targets) = (self.cells[own].ty.clone(), Targets::new());
            for root in roots.collect::<Vec<_>>() {
                self.find_parts(root, &ty, &mut targets);
            }
            self.environments.insert(own, targets);
        }
        self.environments[&own].clone()
    }

    /// Adds the mutable parts of `cell` that have type `ty` to `out`, also those that nothing names.
    fn find_parts(&mut self, cell: CellId, ty: &Type, out: &mut Targets) {
        let (types, own) = (&self.tree.types, self.cells[cell].ty.element());
        if self.is_constant(cell) {
            return;
        }
        if types.alike(own, ty) {
            out.insert(Target::Cell(cell));
        } else if let Some(record) = types.record(own) {
            for (number, field) in record.fields.iter().enumerate() {
                if !field.is_bit_field && self.contains(&field.ty, ty) {
                    match self.field(cell, number) {
                        Some(part) => self.find_parts(part, ty, out),
                        None => drop(out.insert(Target::Opaque)),
                    }
                }
            }
        }
    }

    pub(super) fn contains(&self, whole: &Type, part: &Type) -> bool {
        let types = &self.tree.types;
        let fields = types.record(whole.element()).map_or(&[][..], |record| &record.fields);
        types.alike(whole, part) || fields.iter().any(|field| self.contains(&field.ty, part))
    }

    /// The program's own functions that the environment may pass as a pointer with `signature`.
    pub fn routines_like(&self, signature: &Signature) -> impl Iterator<Item = Target> {
        let types = &self.tree.types;
        let fits = move |own: &Signature| {
            let parameters = own.parameters.as_ref().zip(signature.parameters.as_ref());
            types.alike(&own.result, &signature.result)
                && parameters.is_none_or(|(a, b)| {
                    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| types.alike(a, b))
                })
        };
        let like = move |id: &RoutineId| {
            self.tree.routines[*id].ty.signature().is_some_and(|own| fits(own))
        };
        self.offered.iter().copied().filter(like).map(Target::Routine)
    }

    /// Whether a pointer to `ty` from the environment may point into an object of any type.
    pub fn sees_bytes(&self, ty: &Type) -> bool {
        self.aliasing == Aliasing::Bytes && ty.element().integer().is_some_and(|own| own.bits == 8)
    }

    /// Whether a pointer from the environment may reach `cell`, and write there.
    pub fn is_exposed(&self, cell: CellId) -> bool {
        (self.has(cell, Fate::Aliased) || self.has(cell, Fate::Escaped)) && !self.is_constant(cell)
    }

    /// Whether `root` is a struct through which the environment passes a buffer of bytes.
    pub fn describes_buffer(&self, root: CellId) -> bool {
        let is_buffer =
            |&cell: &CellId| self.cells[cell].ty.pointee().is_some_and(|own| self.sees_bytes(own));
        self.is_input(root) && self.family(root)[1..].iter().any(is_buffer)
    }

    /// The roots that a write to `cell` also changes, if the environment's bytes lie over objects
    /// of other types. They are taken to keep clear of the structs that describe buffers.
    pub fn overlapping(&self, cell: CellId) -> Vec<CellId> {
        let is_bytes = |root: &CellId| self.sees_bytes(&self.cells[*root].ty);
        let Some(bytes) = self.outside.iter().copied().find(is_bytes) else { return Vec::new() };
        let is_other = |root: &CellId| {
            self.is_exposed(*root) && !is_bytes(root) && !self.describes_buffer(*root)
        };
        if cell == bytes {
            let roots = self.roots_that(Fate::Aliased).chain(self.roots_that(Fate::Escaped));
            return roots.filter(is_other).collect();
        }
        Vec::from_iter(is_other(&self.cells[cell].root).then_some(bytes))
    }

    /// Lets escape what the environment may have linked to the memory that has escaped. The program
    /// need not read those pointers for other code to follow them.
    pub(super) fn spread_escapes(&mut self) {
        let inputs = self.roots_that(Fate::Escaped).filter(|&root| self.is_input(root));
        let mut waiting: Vec<_> = inputs.map(|root| self.cells[root].ty.clone()).collect();
        let aliased: Vec<_> = self.roots_that(Fate::Aliased).collect();
        let (mut seen, mut reached) = (BTreeSet::new(), Targets::new());
        while let Some(ty) = waiting.pop() {
            match &ty.element().kind {
                Kind::Record(id) if seen.insert(*id) => {
                    let fields = &self.tree.types.records[*id].fields;
                    waiting.extend(fields.iter().map(|field| field.ty.clone()));
                }
                Kind::Function(signature) => reached.extend(self.routines_like(signature)),
                Kind::Pointer(pointee) if pointee.kind == Kind::Void => {
                    reached.insert(Target::Foreign);
                }
                Kind::Pointer(pointee) => {
                    let holds = |root: &&CellId| self.contains(&self.cells[**root].ty, pointee);
                    reached.extend(aliased.iter().filter(holds).map(|&root| Target::Cell(root)));
                    waiting.push((**pointee).clone());
                }
                _ => {}
            }
        }
        self.escape(&reached);
        if self.is_all_escaped {
            aliased.into_iter().for_each(|root| self.mark(root, Fate::Escaped));
        }
    }
}

/// The functions with a body that other files can name, or whose address is taken anywhere.
pub fn offered_routines(tree: &Tree) -> BTreeSet<RoutineId> {
    let mut offered = BTreeSet::new();
    let mut waiting: Vec<&Expr> = tree.objects.iter().flat_map(|own| &own.initializer).collect();
    for (id, routine) in tree.routines.iter().enumerate() {
        let is_exported = !routine.is_static && routine.name != "main" && tree.role(id).is_none();
        offered.extend(is_exported.then_some(id));
        match &routine.body {
            Body::Defined(definition) => {
                let statements = definition.statements.iter().flat_map(Stmt::descendants);
                waiting.extend(statements.flat_map(Stmt::expressions));
            }
            Body::Unsupported { routines, .. } => offered.extend(routines),
            Body::Missing => {}
        }
    }
    while let Some(expr) = waiting.pop() {
        match (&expr.kind, expr.as_call()) {
            (ExprKind::Routine(id), _) => drop(offered.insert(*id)),
            (_, Some((_, arguments))) => waiting.extend(arguments),
            _ => waiting.extend(expr.operands()),
        }
    }
    let offered = offered.into_iter().map(|id| tree.linked_routine(id));
    offered.filter(|&id| !matches!(tree.routines[id].body, Body::Missing)).collect()
}
