//! The linking of names, within a translation unit and between them.

use super::declarator::Declared;
use super::{Parsed, Parser, Symbol};
use crate::c::tree::Body;

/// The most aliases that lead one to the next.
const MAX_CHAIN: usize = 8;

/// A symbol that stands for the one called `target`, unless something defines it.
pub struct Alias<'a> {
    symbol: Symbol,
    target: &'a str,
    /// What `target` means in the unit of the alias, once that has been read.
    local: Option<Symbol>,
    at: usize,
}

impl<'a> Parser<'a> {
    /// What `name` already stands for, in this file or, unless it is `private`, in another.
    pub(super) fn earlier(&self, name: &str, private: bool) -> Option<Symbol> {
        self.scopes[0].names.get(name).or(self.linked.get(name).filter(|_| !private)).cloned()
    }

    /// The name by which the linker knows `declared`.
    pub(super) fn link_name(&self, declared: &Declared<'a>) -> &'a str {
        let label = declared.attributes.label;
        label.map_or(declared.name, |at| self.tree.tokens.list[at].text.trim_matches('"'))
    }

    /// What `declared` declares again, under either of its names.
    pub(super) fn redeclared(&self, declared: &Declared<'a>, private: bool) -> Option<Symbol> {
        self.earlier(self.link_name(declared), private)
            .or_else(|| self.earlier(declared.name, private))
    }

    pub(super) fn note_alias(&mut self, declared: &Declared<'a>, symbol: Symbol) {
        if let Some(at) = declared.attributes.alias {
            let target = self.tree.tokens.list[at].text.trim_matches('"');
            self.aliases.push(Alias { symbol, target, local: None, at });
        }
    }

    /// Ends a unit, with what its pragmas say to the linker.
    pub(super) fn apply_pragmas(&mut self) {
        for (name, target) in self.unit.renames.clone() {
            let symbol = self.earlier(name, false);
            let at = self.unit.start;
            self.aliases.extend(symbol.map(|symbol| Alias { symbol, target, local: None, at }));
        }
        for name in &self.unit.weak {
            match self.scopes[0].names.get(name) {
                Some(&Symbol::Routine(id)) => {
                    let routine = &mut self.tree.routines[id];
                    routine.is_weak |= matches!(routine.body, Body::Missing);
                }
                Some(&Symbol::Object(id)) => {
                    let object = &mut self.tree.objects[id];
                    object.is_weak |= !object.is_defined;
                }
                _ => {}
            }
        }
        for alias in self.aliases.iter_mut().filter(|alias| alias.at >= self.unit.start) {
            alias.local = self.scopes[0].names.get(alias.target).cloned();
        }
    }

    pub(super) fn link_aliases(&mut self) -> Parsed<()> {
        let aliases = std::mem::take(&mut self.aliases);
        // The target of an alias may be one too, and each round follows one more link.
        for Alias { symbol, target, local, at } in
            aliases.iter().cycle().take(aliases.len() * MAX_CHAIN)
        {
            let tree = &mut self.tree;
            match (symbol, local.as_ref().or(self.linked.get(target))) {
                (&Symbol::Routine(id), Some(&Symbol::Routine(other))) => {
                    let is_missing = matches!(tree.routines[id].body, Body::Missing);
                    tree.routines[id].alias = is_missing.then(|| tree.linked_routine(other));
                }
                (&Symbol::Object(id), _) if tree.objects[id].is_defined => {}
                (&Symbol::Object(id), Some(&Symbol::Object(other)))
                    if let (own, theirs) = (&tree.objects[id].ty, &tree.objects[other].ty)
                        && tree.types.alike(own, theirs)
                        && own.is_array() == theirs.is_array() =>
                {
                    let other = tree.linked_object(other);
                    (tree.objects[id].alias, tree.objects[other].address_taken) =
                        (Some(other), true);
                }
                (_, None) => {}
                _ => return Err(self.unsupported(*at, "an alias of another type")),
            }
        }
        Ok(())
    }
}
