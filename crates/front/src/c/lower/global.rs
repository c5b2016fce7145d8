//! The values that the globals have at the start of a run.

use std::collections::{BTreeMap, BTreeSet};

use invaria_logic::Var;
use invaria_program::{Command, Function};

use super::Lowering;
use super::access::Source;
use super::cleanup::{Footprint, mentions};
use super::store::Store;
use crate::c::memory::{CellId, Memory, Origin};
use crate::c::tree::ObjectId;
use crate::c::types::Type;

impl Lowering<'_, '_> {
    /// Whether the run starts at a `main` whose `argv` has elements of type `ty`.
    fn is_word_of_main(&self, ty: &Type) -> bool {
        let main = self.entry.map(|id| &self.tree.routines[id]).filter(|own| own.name == "main");
        let words = main.and_then(|own| own.definition()?.parameters.get(1));
        let word = words.and_then(|&id| self.tree.objects[id].ty.pointee());
        word.is_some_and(|word| self.tree.types.alike(word, ty))
    }

    /// Gives each global in `footprint` its first value.
    pub(super) fn set_globals(&mut self, footprint: &Footprint) {
        let mut unset: BTreeSet<Var> = footprint
            .used
            .iter()
            .copied()
            .filter(|&var| self.program.variable(var).global)
            .collect();
        let mut initialized = Vec::new();
        for (cell, store) in self.variables.stores.clone() {
            if !store.vars().fold(false, |found, var| unset.remove(&var) | found) {
                continue;
            }
            let own = &self.memory.cells[cell];
            let (name, ty) = (own.name.clone(), own.ty.element().clone());
            let source = match own.origin {
                // Not every array of pointers is a command line.
                Origin::Outside if self.is_word_of_main(&ty) => Source::Unmodelled,
                Origin::Outside => Source::Input(&name),
                Origin::Heap(_) if self.variables.zeroed.contains(&own.root) => Source::Zero,
                _ if self.memory.is_dynamic(cell) => {
                    self.draw(store.value, &ty, Source::Input(&format!("uninitialised {name}")));
                    store.vars().skip(1).for_each(|ghost| self.draw(ghost, &ty, Source::Zero));
                    continue;
                }
                Origin::Object(id) if self.tree.objects[id].is_static => {
                    let is_fixed = self.tree.objects[id].ty.element().constant;
                    if !self.tree.objects[id].is_defined {
                        Source::Unmodelled
                    } else if self.memory.is_open && !is_fixed {
                        Source::Input(&name)
                    } else {
                        initialized.push(id);
                        Source::Zero
                    }
                }
                _ => Source::Zero,
            };
            if ty.pointee().is_some() && store.value.sort.is_number() {
                let value = self.arbitrary(&ty, false, source);
                self.emit(Command::Assign(store.parts(value).collect()));
                continue;
            }
            self.draw(store.value, &ty, source);
            for ghost in store.vars().skip(1) {
                let name = self.program.scope.name(ghost).to_owned();
                self.draw(
                    ghost,
                    &ty,
                    if let Source::Input(_) = source { Source::Input(&name) } else { source },
                );
            }
        }
        for (root, next) in self.variables.next.clone() {
            if unset.remove(&next) {
                self.set(next, Memory::band(root));
            }
        }
        if let Some(var) = self.variables.overlap.filter(|var| unset.remove(var)) {
            self.draw(var, &Type::VOID, Source::Input("\\overlap"));
        }
        for var in unset {
            self.draw(var, &Type::VOID, Source::Zero);
        }
        let owner = |(&cell, store): (&CellId, &Store)| match self.memory.cells[cell].origin {
            Origin::Object(id) => Some(store.vars().map(move |var| (var, id))),
            _ => None,
        };
        let owners = self.variables.stores.iter().filter_map(owner).flatten().collect();
        let (mut done, mut set) = (BTreeSet::new(), footprint.used.clone());
        initialized.sort();
        for id in initialized {
            self.run_initializer(id, &owners, &mut done, &mut set);
        }
    }

    /// Runs the initializer of `id`, after those of the constants and literals that it reads.
    /// `set` has the variables that already have a value.
    fn run_initializer(
        &mut self,
        id: ObjectId,
        owners: &BTreeMap<Var, ObjectId>,
        done: &mut BTreeSet<ObjectId>,
        set: &mut BTreeSet<Var>,
    ) {
        let Some(graph) = self.initializers.get(&id).filter(|_| done.insert(id)).cloned() else {
            return;
        };
        let vars: BTreeSet<_> =
            graph.edges.iter().flat_map(|edge| mentions(&edge.command)).collect();
        let parts: Vec<_> =
            vars.into_iter().filter_map(|var| Some((var, *owners.get(&var)?))).collect();
        for &(var, owner) in &parts {
            // Parts that nothing else uses are still to be zeroed, with all of their object.
            let root = self.memory.object(owner);
            if !set.contains(&var) {
                for var in self.vars_of(root).into_iter().filter(|var| set.insert(*var)) {
                    self.draw(var, &Type::VOID, Source::Zero);
                }
            }
        }
        parts.into_iter().for_each(|(_, owner)| self.run_initializer(owner, owners, done, set));
        let first = self.body.graph.locations;
        self.body.graph.locations += graph.locations;
        self.enter(first + Function::ENTRY);
        for edge in graph.edges {
            self.connect(first + edge.from, first + edge.to, edge.command);
        }
        self.body.here = first + Function::EXIT;
    }
}
