//! The variables with fixed addresses, and which of them bear on a function.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use gimli::Operation;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dwarf::{Die, Info};
use super::names;
use super::types::{Type, Types};
use super::x86::{Flow, Instruction};
use crate::is_secret;

/// A function that uses fewer globals than this is given more: those that its callees use, and
/// the plain ones of its source file if they all fit.
const ENOUGH: usize = 12;
/// The most functions that are searched for them.
const MAX_CALLEES: usize = 64;

pub struct Global {
    pub name: String,
    pub ty: Rc<Type>,
    unit: usize,
    /// Whether it is a variable of the user's that can change.
    is_wanted: bool,
    is_in_function: bool,
}

/// What the code of a function refers to.
#[derive(Default)]
struct Uses {
    globals: Vec<u64>,
    callees: Vec<u64>,
}

pub struct Globals {
    pub by_address: BTreeMap<u64, Global>,
    /// For some, the address of the pointer that leads to them.
    pub redirections: FxHashMap<u64, u64>,
    redirected: FxHashMap<u64, u64>,
    by_unit: FxHashMap<usize, Vec<u64>>,
    uses: FxHashMap<u64, Uses>,
}

impl Globals {
    pub fn new<'a>(
        info: &'a Info<'a>,
        types: &Types<'a>,
        redirections: FxHashMap<u64, u64>,
    ) -> Globals {
        let global = |die: Die<'a>| {
            let locations = die.locations(gimli::DW_AT_location);
            let [(_, operations)] = &locations[..] else { return None };
            let [Operation::Address { address: address @ 1.. }] = operations[..] else {
                return None;
            };
            let (name, ty) = (names::tidy(&die.qualified_name()?), types.of(&die));
            let is_written = die.is_own() && !die.has(gimli::DW_AT_artificial);
            let is_wanted = is_written && !ty.is_const && !is_secret(&name);
            let is_block =
                |tag| matches!(tag, gimli::DW_TAG_subprogram | gimli::DW_TAG_lexical_block);
            let is_in_function = die.scope().is_some_and(|scope| is_block(scope.tag()));
            Some((address, Global { name, ty, unit: die.id.0, is_wanted, is_in_function }))
        };
        let dies = info.variables.iter().filter_map(|&id| info.die(id));
        let by_address: BTreeMap<_, _> = dies.filter_map(global).collect();
        let mut by_unit = FxHashMap::<_, Vec<_>>::default();
        for (&address, global) in by_address.iter().filter(|(_, it)| {
            it.is_wanted && !it.is_in_function && it.ty.innermost_record().is_none()
        }) {
            by_unit.entry(global.unit).or_default().push(address);
        }
        let redirected =
            redirections.iter().map(|(&variable, &pointer)| (pointer, variable)).collect();
        Globals { by_address, redirections, redirected, by_unit, uses: FxHashMap::default() }
    }

    /// Takes the code of the function that starts at `entry`.
    pub fn note_uses(&mut self, entry: u64, body: &[Instruction], has_fixed_addresses: bool) {
        let mut uses = Uses::default();
        for instruction in body {
            if let Flow::Call(target) | Flow::Jump(target) = instruction.flow {
                uses.callees.push(target);
            }
            let absolute =
                instruction.absolute.into_iter().flatten().filter(|_| has_fixed_addresses);
            for address in instruction.operand().into_iter().chain(absolute.map(u64::from)) {
                let address = self.redirected.get(&address).copied().unwrap_or(address);
                if let Some((&start, global)) = self.by_address.range(..=address).next_back()
                    && address - start < global.ty.size as u64
                    && global.is_wanted
                    && !uses.globals.contains(&start)
                {
                    uses.globals.push(start);
                }
            }
        }
        self.uses.insert(entry, uses);
    }

    /// The addresses of the globals to watch in the function at `entry`, which is in this unit.
    pub fn of(&self, entry: u64, unit: usize) -> Vec<u64> {
        let mut chosen: Vec<u64> = Vec::new();
        let (mut queue, mut seen) = (VecDeque::from([entry]), FxHashSet::from_iter([entry]));
        while let Some(function) = queue.pop_front()
            && let Some(Uses { globals, callees }) = self.uses.get(&function)
        {
            for &address in globals {
                let is_shared = !self.by_address[&address].is_in_function;
                if function == entry
                    || is_shared && chosen.len() < ENOUGH && !chosen.contains(&address)
                {
                    chosen.push(address);
                }
            }
            let known = callees.iter().filter(|callee| self.uses.contains_key(callee));
            queue.extend(known.filter(|&&callee| seen.len() < MAX_CALLEES && seen.insert(callee)));
        }
        let neighbours = self.by_unit.get(&unit).into_iter().flatten();
        let neighbours: Vec<_> = neighbours.filter(|it| !chosen.contains(it)).collect();
        if !chosen.is_empty() && chosen.len() + neighbours.len() <= ENOUGH {
            chosen.extend(neighbours);
        }
        chosen.sort_unstable();
        chosen
    }
}
