//! What pointers may point to: an inclusion-based analysis by field, after Andersen, "Program
//! Analysis and Specialization for the C Programming Language" (1994).
//!
//! It has no pass of its own. Lowering records each flow that it translates, and is repeated
//! until it learns nothing new, so the analysis and the translation cannot disagree.

use std::collections::{BTreeMap, BTreeSet};

use invaria_math::Int;
use rustc_hash::FxHashMap;

use super::tree::{Body, Expr, ExprKind, ObjectId, RoutineId, Stmt, Tree};
use super::types::{Kind, Signature, Type};

/// With more targets than this, an access is approximated.
const MAX_CHOICES: usize = 16;

pub type CellId = usize;
pub type Targets = BTreeSet<Target>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// An element of the cell.
    Cell(CellId),
    /// Somewhere in this root, seen as another type.
    Within(CellId),
    Routine(RoutineId),
    /// Memory whose contents are never modelled: a union's, or the C library's.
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

/// What a function does itself.
#[derive(Default)]
pub struct Usage {
    pub calls: BTreeSet<RoutineId>,
    pub reads: BTreeSet<CellId>,
    pub writes: BTreeSet<CellId>,
}

pub struct Memory<'a> {
    tree: &'a Tree<'a>,
    /// Whether the entry is not the start of the program.
    pub is_open: bool,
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
    descendants: Vec<BTreeSet<RoutineId>>,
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
            cells: Vec::new(),
            roots: FxHashMap::default(),
            outside: Vec::new(),
            environments: FxHashMap::default(),
            offered: if is_open { offered_routines(tree) } else { BTreeSet::new() },
            untyped: Vec::new(),
            is_all_escaped: false,
            fates: BTreeSet::new(),
            usage: tree.routines.iter().map(|_| Usage::default()).collect(),
            descendants: vec![BTreeSet::new(); tree.routines.len()],
            callbacks: BTreeSet::new(),
            is_concurrent: false,
            has_grown: false,
        }
    }

    /// Draws the conclusions of a pass, and says whether that pass knew them all.
    pub fn settle(&mut self) -> bool {
        self.environments.clear();
        for id in 0..self.usage.len() {
            let (mut seen, mut waiting) = (BTreeSet::new(), vec![id]);
            while let Some(caller) = waiting.pop() {
                waiting.extend(self.usage[caller].calls.iter().filter(|&&own| seen.insert(own)));
            }
            let is_pointed_to = |cell: &Cell| match cell.origin {
                Origin::Object(own) => self.tree.objects[own].address_taken,
                _ => false,
            };
            self.has_grown |= seen != self.descendants[id] && self.cells.iter().any(is_pointed_to);
            self.descendants[id] = seen;
        }
        if self.is_all_escaped {
            self.roots_that(Fate::Aliased)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|root| self.mark(root, Fate::Escaped));
        }
        for callback in self.callbacks.clone() {
            let mut active = self.descendants[callback].clone();
            active.insert(callback);
            for usage in active.iter().map(|&id| &self.usage[id]).collect::<Vec<_>>() {
                let is_lasting = |root: &&CellId| match self.cells[**root].origin {
                    Origin::Object(id) => {
                        let object = &self.tree.objects[id];
                        !object.ty.element().constant && (object.is_static || object.address_taken)
                    }
                    _ => true,
                };
                let written = usage.writes.iter().filter(is_lasting);
                let used = usage.writes.iter().chain(&usage.reads).filter(is_lasting);
                let shared = used.filter(|_| self.is_concurrent).map(|&root| (Fate::Shared, root));
                for fate in written.map(|&root| (Fate::Escaped, root)).chain(shared) {
                    self.has_grown |= self.fates.insert(fate);
                }
            }
        }
        if self.is_concurrent {
            // A thread may hold a pointer to anything that has escaped, as its argument does.
            let escaped = self.roots_that(Fate::Escaped).filter(|&root| !self.is_constant(root));
            for root in escaped.collect::<Vec<_>>() {
                self.mark(root, Fate::Shared);
            }
        }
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
        let is_recursive = object.owner.is_some_and(|own| self.descendants[own].contains(&own));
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
        if own.constant {
            return;
        }
        if types.alike(own, ty) {
            out.insert(Target::Cell(cell));
        } else if let Some(record) = types.record(own) {
            for (number, field) in record.fields.iter().enumerate() {
                if self.contains(&field.ty, ty) {
                    match self.field(cell, number) {
                        Some(part) => self.find_parts(part, ty, out),
                        None => drop(out.insert(Target::Opaque)),
                    }
                }
            }
        }
    }

    fn contains(&self, whole: &Type, part: &Type) -> bool {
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

    /// `targets` as a pointer to `pointee` sees them.
    pub fn view(&mut self, targets: &Targets, pointee: &Type) -> Targets {
        let types = &self.tree.types;
        if types.is_untyped(pointee) {
            return targets.clone();
        }
        let mut seen = Targets::new();
        for &target in targets {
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
        let is_input = match self.cells[cell].origin {
            Origin::Object(id) => {
                let object = &self.tree.objects[id];
                !object.is_defined || self.is_open && object.is_static && !ty.constant
            }
            origin => origin == Origin::Outside,
        };
        let is_changed = self.has(cell, Fate::Escaped) && !ty.constant;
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
                let calls_owner = |id: RoutineId| self.descendants[id].contains(&owner);
                keeper.address_taken && keeper.owner.is_some_and(calls_owner)
            }
            None => true,
        };
        if outlives {
            self.mark(held, Fate::Dangling);
        }
    }
}

/// The functions with a body that other files can name, or whose address is taken anywhere.
fn offered_routines(tree: &Tree) -> BTreeSet<RoutineId> {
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
    offered.retain(|&id| !matches!(tree.routines[id].body, Body::Missing));
    offered
}
