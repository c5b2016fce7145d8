//! What becomes of the targets of a pointer when it is converted, stored or given away.

use super::{CellId, Fate, Memory, Origin, Target, Targets};
use crate::c::tree::RoutineId;
use crate::c::types::{Kind, Type};

impl Memory<'_> {
    /// `targets` as a pointer to `pointee` sees them.
    pub fn view(&mut self, targets: &Targets, pointee: &Type) -> Targets {
        let types = &self.tree.types;
        if types.is_untyped(pointee) {
            return targets.clone();
        }
        let mut seen = Targets::new();
        for &target in targets {
            // The environment's object may lie in a larger one, which other pointers lead into.
            if let Target::Cell(id) | Target::Within(id) = target
                && self.cells[id].origin == Origin::Outside
                && types.record(pointee.element()).is_some()
                && !self.contains(&self.cells[id].ty, pointee)
            {
                seen.insert(Target::Foreign);
            }
            match target {
                Target::Cell(id) => {
                    let cell = &mut self.cells[id];
                    if cell.ty.kind == Kind::Void && types.size(pointee.element()) > Some(0) {
                        (cell.ty, self.has_grown) = (pointee.element().unqualified(), true);
                    }
                    seen.insert(if types.alike(&cell.ty, pointee) {
                        target
                    } else {
                        self.blur(id)
                    });
                }
                Target::Untyped(source) => {
                    let uses = &mut self.untyped[source].1;
                    if !uses.iter().any(|own| types.alike(own, pointee)) {
                        uses.push(pointee.clone());
                        self.has_grown = true;
                    }
                    let is_punned = uses.len() > 1;
                    seen.extend(if is_punned {
                        [Target::Foreign].into()
                    } else {
                        self.environment(pointee, "")
                    });
                }
                // A member of a union leads back to the structs around that.
                Target::Within(id)
                    if types.record(pointee.element()).is_some_and(|own| !own.is_union)
                        && self.contains(pointee, &self.cells[id].ty) =>
                {
                    seen.insert(self.blur(id));
                }
                other => drop(seen.insert(other)),
            }
        }
        seen
    }

    pub fn blur(&mut self, cell: CellId) -> Target {
        self.mark(cell, Fate::Blurred);
        Target::Within(self.cells[cell].root)
    }

    /// Hands `targets` to code that is not modelled.
    pub fn escape(&mut self, targets: &Targets) {
        for target in targets {
            match *target {
                Target::Cell(cell) | Target::Within(cell) => {
                    self.mark(cell, Fate::Escaped);
                    self.hold(cell, None);
                }
                Target::Routine(id) => self.has_grown |= self.callbacks.insert(id),
                Target::Untyped(_) | Target::Foreign => {
                    self.has_grown |= !std::mem::replace(&mut self.is_all_escaped, true)
                        && !self.outside.is_empty();
                }
                Target::Opaque => {}
            }
        }
    }

    /// What the pointers in `cell` may point to.
    pub fn contents(&mut self, cell: CellId) -> Targets {
        let mut targets = self.cells[cell].contents.clone();
        let ty = self.cells[cell].ty.element().clone();
        let is_input = self.is_input(cell);
        let is_changed = self.has(cell, Fate::Escaped) && !self.is_constant(cell);
        if let Some(pointee) = ty.pointee().filter(|_| is_input || is_changed) {
            targets.extend(self.environment(pointee, &cell.to_string()));
        }
        if self.has(cell, Fate::Blurred) {
            targets.insert(Target::Foreign);
        }
        if self.has(cell, Fate::Escaped) || self.has(cell, Fate::Blurred) {
            self.escape(&targets);
        }
        targets
    }

    /// Notes that `cell` may receive a pointer to one of `targets`.
    pub fn receive(&mut self, cell: CellId, targets: &Targets) {
        if self.has(cell, Fate::Escaped) || self.has(cell, Fate::Blurred) {
            self.escape(targets);
        }
        for &target in targets {
            self.has_grown |= self.cells[cell].contents.insert(target);
            if let Target::Cell(held) | Target::Within(held) = target {
                self.hold(held, Some(cell));
            }
        }
    }

    /// Notes that a pointer to `held` is kept in `holder`, or else in a place that is not known.
    fn hold(&mut self, held: CellId, holder: Option<CellId>) {
        let local = |cell: CellId| match self.cells[cell].origin {
            Origin::Object(id) => Some(&self.tree.objects[id]).filter(|object| !object.is_static),
            _ => None,
        };
        let Some((object, Some(owner))) = local(held).map(|own| (own, own.owner)) else { return };
        let outlives = match holder.and_then(local) {
            _ if object.depth == 1 && self.tree.routines[owner].name == "main" => false,
            Some(keeper) if keeper.owner == Some(owner) => {
                keeper.depth < object.depth
                    || keeper.name == "return"
                    || keeper.address_taken && self.is_dynamic(held)
            }
            Some(keeper) => {
                let calls_owner = |id: RoutineId| self.descendants[id].contains(owner);
                keeper.address_taken && keeper.owner.is_some_and(calls_owner)
            }
            None => true,
        };
        if outlives {
            self.mark(held, Fate::Dangling);
        }
    }
}
