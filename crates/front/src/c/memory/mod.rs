//! What pointers may point to: an inclusion-based analysis by field, after Andersen, "Program
//! Analysis and Specialization for the C Programming Language" (1994).
//!
//! It has no pass of its own. Lowering records each flow that it translates, and is repeated
//! until it learns nothing new, so the analysis and the translation cannot disagree.

mod environment;
mod flow;
mod race;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use invaria_math::Int;
use rustc_hash::FxHashMap;

pub use self::race::{Race, Site};
pub use self::usage::{Usage, descendants};
use super::Aliasing;
use super::tree::{ObjectId, RoutineId, Tree};
use super::types::Type;

/// With more targets than this, an access is approximated.
const MAX_CHOICES: usize = 16;

pub type CellId = usize;
pub type Targets = BTreeSet<Target>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// An element of the cell.
    Cell(CellId),
    /// Somewhere in this root or union, seen as another type.
    Within(CellId),
    Routine(RoutineId),
    /// Memory whose contents are never modelled, such as the C library's.
    Opaque,
    /// What one `void *` from the environment points to, before it is given a type.
    Untyped(usize),
    /// Anything that has escaped, or that the environment can point to.
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Object(ObjectId),
    /// All that the call at this token allocates.
    Heap(usize),
    /// All the objects of one type that the environment provides.
    Outside,
}

/// What may happen to a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// A pointer from the environment may point into it.
    Aliased,
    /// Code that is not modelled may change it.
    Escaped,
    /// It is accessed as another type.
    Blurred,
    Freed,
    /// It may be freed through a pointer that is not modelled.
    Lost,
    /// A pointer to it may outlive its block.
    Dangling,
    /// A thread or a signal handler uses it.
    Shared,
}

/// A root, or one field of all the structs in another cell. An array is one cell.
pub struct Cell {
    pub origin: Origin,
    pub root: CellId,
    pub name: String,
    /// `void` for allocated memory that has not been given a type.
    pub ty: Type,
    pub fields: BTreeMap<usize, CellId>,
    /// Whether it is part of an array or of a struct in one.
    pub is_repeated: bool,
    /// The number of its elements in a root of fixed size.
    pub total: Option<u64>,
    contents: Targets,
}

pub struct Memory<'a> {
    tree: &'a Tree<'a>,
    /// Whether the entry is not the start of the program.
    pub is_open: bool,
    pub aliasing: Aliasing,
    pub cells: Vec<Cell>,
    roots: FxHashMap<Origin, CellId>,
    outside: Vec<CellId>,
    /// For each of those, all that may take its place. It is found again in each pass.
    environments: FxHashMap<CellId, Targets>,
    /// The functions that a pointer from the environment may point to.
    offered: BTreeSet<RoutineId>,
    /// The sources of `Target::Untyped`, each with the types that it is used as.
    untyped: Vec<(String, Vec<Type>)>,
    /// Whether code that is not modelled has a pointer of unknown type from the environment.
    is_all_escaped: bool,
    fates: BTreeSet<(Fate, CellId)>,
    pub usage: Vec<Usage>,
    /// For each function, those that may run during a call of it.
    descendants: Vec<FixedBitSet>,
    races: race::Races,
    /// The functions that code which is not modelled may call.
    pub callbacks: BTreeSet<RoutineId>,
    /// Whether it may call them at any moment.
    pub is_concurrent: bool,
    /// Whether anything was learnt since the last `settle`.
    has_grown: bool,
}

impl<'a> Memory<'a> {
    pub fn new(tree: &'a Tree<'a>, is_open: bool) -> Self {
        Memory {
            tree,
            is_open,
            aliasing: Aliasing::default(),
            cells: Vec::new(),
            roots: FxHashMap::default(),
            outside: Vec::new(),
            environments: FxHashMap::default(),
            offered: if is_open { environment::offered_routines(tree) } else { BTreeSet::new() },
            untyped: Vec::new(),
            is_all_escaped: false,
            fates: BTreeSet::new(),
            usage: tree.routines.iter().map(|_| Usage::default()).collect(),
            descendants: vec![FixedBitSet::new(); tree.routines.len()],
            races: race::Races::default(),
            callbacks: BTreeSet::new(),
            is_concurrent: false,
            has_grown: false,
        }
    }

    /// Draws the conclusions of a pass, and says whether that pass knew them all.
    pub fn settle(&mut self) -> bool {
        self.environments.clear();
        self.find_descendants();
        self.spread_escapes();
        self.run_callbacks();
        self.find_races();
        !std::mem::take(&mut self.has_grown)
    }

    /// Notes a discovery that calls for another pass.
    pub fn learn(&mut self, is_new: bool) {
        self.has_grown |= is_new;
    }

    /// Whether `cell` is part of a string literal or of a `const` object.
    pub fn is_constant(&self, cell: CellId) -> bool {
        self.cells[self.cells[cell].root].ty.element().constant
    }

    pub fn has(&self, cell: CellId, fate: Fate) -> bool {
        self.fates.contains(&(fate, self.cells[cell].root))
    }

    pub fn mark(&mut self, cell: CellId, fate: Fate) {
        self.has_grown |= self.fates.insert((fate, self.cells[cell].root));
    }

    pub fn roots_that(&self, fate: Fate) -> impl Iterator<Item = CellId> {
        self.fates.range((fate, 0)..=(fate, CellId::MAX)).map(|(_, root)| *root)
    }

    fn add_root(&mut self, origin: Origin, name: String, ty: Type) -> CellId {
        let (root, fields, contents) = (self.cells.len(), BTreeMap::new(), Targets::new());
        let total = ty.count().filter(|_| matches!(origin, Origin::Object(_)));
        let is_repeated = ty.is_array() || total.is_none();
        self.cells.push(Cell { origin, root, name, ty, fields, is_repeated, total, contents });
        self.roots.insert(origin, root);
        root
    }

    pub fn object(&mut self, id: ObjectId) -> CellId {
        let id = self.tree.linked_object(id);
        if let Some(root) = self.roots.get(&Origin::Object(id)) {
            return *root;
        }
        let object = &self.tree.objects[id];
        let root = self.add_root(Origin::Object(id), object.name.clone(), object.ty.clone());
        if self.is_open && object.is_static && (object.is_external || object.address_taken) {
            self.alias(root);
        }
        if !object.is_defined {
            self.mark(root, Fate::Escaped);
        }
        root
    }

    /// Lets pointers from the environment point to a root, unless it is a string or a table.
    fn alias(&mut self, root: CellId) {
        if !self.is_constant(root) {
            // Until there is such a pointer, this changes nothing.
            self.has_grown |= self.fates.insert((Fate::Aliased, root)) && !self.outside.is_empty();
        }
    }

    /// Whether `cell` starts with values that the program has not put there.
    pub fn is_input(&self, cell: CellId) -> bool {
        match self.cells[cell].origin {
            Origin::Object(id) => {
                let object = &self.tree.objects[id];
                !object.is_defined || self.is_open && object.is_static && !self.is_constant(cell)
            }
            origin => origin == Origin::Outside,
        }
    }

    /// Whether anything but its own function can reach `cell`.
    pub fn is_lasting(&self, cell: CellId) -> bool {
        let Origin::Object(id) = self.cells[cell].origin else { return true };
        self.tree.objects[id].is_static || self.tree.objects[id].address_taken
    }

    pub fn heap(&mut self, site: usize) -> CellId {
        let known = self.roots.get(&Origin::Heap(site)).copied();
        known.unwrap_or_else(|| self.add_root(Origin::Heap(site), "heap".into(), Type::VOID))
    }

    /// The cell of a field, unless its contents are never modelled.
    pub fn field(&mut self, cell: CellId, number: usize) -> Option<CellId> {
        let parent = &self.cells[cell];
        if let Some(field) = parent.fields.get(&number) {
            return Some(*field);
        }
        let record = self.tree.types.record(parent.ty.element()).filter(|own| !own.is_union)?;
        let field = record.fields.get(number).filter(|field| !field.is_flexible)?;
        let count = field.ty.count().filter(|&count| count > 0)?;
        let dot = if field.name.is_empty() { "" } else { "." };
        let child = Cell {
            name: format!("{}{dot}{}", parent.name, field.name),
            ty: field.ty.qualified(parent.ty.element().constant, parent.ty.element().volatile),
            fields: BTreeMap::new(),
            is_repeated: parent.is_repeated || field.ty.is_array(),
            total: parent.total.and_then(|total| total.checked_mul(count)),
            contents: Targets::new(),
            ..*parent
        };
        self.has_grown |= self.has(cell, Fate::Aliased) || self.has(cell, Fate::Escaped);
        let id = self.cells.len();
        self.cells.push(child);
        self.cells[cell].fields.insert(number, id);
        Some(id)
    }

    /// `cell` and the fields within it that have been used.
    pub fn family(&self, cell: CellId) -> Vec<CellId> {
        let fields = self.cells[cell].fields.values().flat_map(|&field| self.family(field));
        std::iter::once(cell).chain(fields).collect()
    }

    /// Whether the root of `cell` stands for any number of objects, which are told apart by address.
    pub fn is_dynamic(&self, cell: CellId) -> bool {
        let Origin::Object(id) = self.cells[cell].origin else { return true };
        let object = &self.tree.objects[id];
        let is_recursive = object.owner.is_some_and(|own| self.descendants[own].contains(own));
        object.address_taken && !object.is_static && is_recursive
    }

    /// What is added to the index of an element to give its address.
    pub fn base(&self, cell: CellId) -> Int {
        let is_indexed_by_address = self.is_dynamic(cell) && self.cells[cell].root == cell;
        if is_indexed_by_address { Int::ZERO } else { Self::band(cell) }
    }

    /// Where the addresses of `cell` start.
    pub fn band(cell: CellId) -> Int {
        Int::from(cell + 1) * Int::power_of_two(40)
    }

    /// The number of elements that a pointer into `cell` may reach, if it is always all of them.
    pub fn fixed_extent(&self, cell: CellId) -> Option<u64> {
        let own = &self.cells[cell];
        own.total.filter(|total| !self.is_dynamic(cell) && own.ty.count() == Some(*total))
    }

    /// The cells in `targets`, if an access can choose among them. One of the environment is last.
    pub fn choices(&self, targets: &Targets) -> Option<Vec<CellId>> {
        let cell = |target: &Target| if let Target::Cell(id) = target { Some(*id) } else { None };
        let mut cells: Vec<_> = targets.iter().map(cell).collect::<Option<_>>()?;
        cells.sort_by_key(|cell| self.outside.contains(cell));
        (cells.len() <= MAX_CHOICES).then_some(cells)
    }
}
