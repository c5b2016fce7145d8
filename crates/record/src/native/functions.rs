//! What the debugging information and the symbols say about a function.

use std::ops::Range;
use std::rc::Rc;

use gimli::{DW_AT_artificial, DW_AT_location, Operation};

use itertools::Itertools;

use super::abi::{self, Location};
use super::dwarf::{Die, MAX_NESTING, Operations, is_record};
use super::elf::{self, Symbol};
use super::names;
use super::protocol::{List, Local, Slot};
use super::tables::Tables;
use super::types::{Kind, Type, Types};

/// A function that has code.
pub struct Subprogram<'a> {
    pub die: Die<'a>,
    /// The first starts at the entry.
    pub ranges: Vec<Range<u64>>,
    pub symbol: Symbol<'a>,
}

/// A parameter whose value on entry can be had.
pub struct Parameter<'a> {
    pub name: &'a str,
    pub ty: Rc<Type>,
    pub location: Location,
}

impl<'a> Subprogram<'a> {
    pub fn entry(&self) -> u64 {
        self.ranges[0].start
    }

    pub fn short_name(&self) -> &'a str {
        self.die.name().unwrap_or_default()
    }

    /// The name with its scopes and, in C++, the types of its parameters.
    pub fn name(&self) -> String {
        let symbol = self.symbol.name.split('.').next();
        symbol
            .and_then(names::function)
            .unwrap_or_else(|| names::tidy(&self.die.qualified_name().unwrap_or_default()) + "()")
    }

    /// Whether its calls are calls of something that a programmer wrote.
    pub fn is_written(&self) -> bool {
        let symbol = self.symbol.name;
        let is_lambda = self.short_name().starts_with("operator()");
        // GCC splits off the rest of a function, and the destructor that frees calls the real one.
        let is_part = symbol.contains(".part.") || self.is_destructor() && symbol.ends_with("D0Ev");
        !self.short_name().is_empty() && !is_part && (is_lambda || !self.die.has(DW_AT_artificial))
    }

    fn class(&self) -> Option<Die<'a>> {
        self.die.scope().filter(|scope| is_record(scope.tag()))
    }

    pub fn is_constructor(&self) -> bool {
        let stem = |name: &'a str| name.split('<').next();
        self.class().and_then(|class| stem(class.name()?)) == stem(self.short_name())
    }

    pub fn is_destructor(&self) -> bool {
        self.short_name().starts_with('~')
    }

    /// The class whose invariant it keeps: that of a public method or constructor.
    pub fn kept_class(&self) -> Option<String> {
        let class = self.class().filter(|_| !self.is_destructor())?;
        let is_public = match self.die.number(gimli::DW_AT_accessibility) {
            Some(access) => access == u64::from(gimli::DW_ACCESS_public.0),
            None => class.tag() != gimli::DW_TAG_class_type,
        };
        is_public.then_some(names::tidy(&class.qualified_name()?))
    }

    pub fn is_optimised(&self) -> bool {
        let unit = self.die.unit();
        if !unit.is_gcc() {
            let marks = [gimli::DW_AT_call_all_calls, gimli::DW_AT_GNU_all_call_sites];
            return marks.into_iter().any(|mark| self.die.has(mark));
        }
        let level = unit.producer.split(' ').rfind(|word| word.starts_with("-O"));
        let moves =
            |it: &Die| it.own(DW_AT_location).is_some_and(|it| it.exprloc_value().is_none());
        level.is_some_and(|level| level != "-O0")
            || self.is_clone()
            || self.formals().iter().any(moves)
    }

    /// Whether it is a copy that GCC has fitted to some of its callers.
    fn is_clone(&self) -> bool {
        self.symbol.name.contains('.')
    }

    fn formals(&self) -> Vec<Die<'a>> {
        let unpack = |child: Die<'a>| match child.tag() {
            gimli::DW_TAG_GNU_formal_parameter_pack => child.children(),
            _ => vec![child],
        };
        let children = self.die.children().into_iter().flat_map(unpack);
        children.filter(|child| child.tag() == gimli::DW_TAG_formal_parameter).collect()
    }

    /// The ABI tells where the parameters are, as their descriptions may hold only from the end of
    /// the prologue on. Optimised code need not keep to it, so there the description must agree.
    pub fn parameters(&self, types: &Types<'a>) -> Vec<Parameter<'a>> {
        let formals = self.formals();
        let declared: Vec<_> = formals.iter().map(|formal| types.of(formal)).collect();
        let locations = abi::parameters(&types.of(&self.die), declared.iter().map(|ty| &**ty));
        let (is_optimised, base) = (self.is_optimised(), self.frame_base());
        let confirms = |formal: &Die, location: &Location| {
            let described = formal.locations(DW_AT_location);
            let on_entry = described.iter().find(|(code, _)| code.contains(&self.entry()));
            on_entry.is_some_and(|(_, operations)| location.is_described_by(operations, base))
        };
        // Without a prototype, a `float` arrives as a `double`.
        let is_old_style = self.die.unit().is_c && !self.die.has(gimli::DW_AT_prototyped);
        let parameter = |((formal, ty), location): ((Die<'a>, Rc<Type>), Location)| {
            let name =
                formal.name().filter(|&name| name == "this" || !formal.has(DW_AT_artificial))?;
            let is_promoted = is_old_style && matches!(ty.kind, Kind::Float) && ty.size == 4;
            let ty = if is_promoted { Rc::new(Type::new("float", 8, Kind::Float)) } else { ty };
            (!is_optimised || confirms(&formal, &location)).then_some(Parameter {
                name,
                ty,
                location,
            })
        };
        let parameters = formals.into_iter().zip(declared).zip(locations).filter_map(parameter);
        // The members of a pack share one name.
        parameters.unique_by(|parameter| parameter.name).collect()
    }

    /// The result, unless the optimiser may have dropped it: GCC then renames the function, and
    /// Clang does so only where it sees all the callers.
    pub fn result(&self, types: &Types<'a>) -> Option<(Rc<Type>, Location)> {
        let keeps_abi = !self.is_clone() && (self.symbol.is_global || self.die.unit().is_gcc());
        let ty = types.of(&self.die);
        let location = abi::result(&ty)?;
        (!self.is_optimised() || keeps_abi).then_some((ty, location))
    }

    fn frame_base(&self) -> Slot {
        match self.die.locations(gimli::DW_AT_frame_base).as_slice() {
            [(_, operations)] => match operations[..] {
                [Operation::CallFrameCFA] => Slot::Frame(0),
                // A frame pointer points to its saved self, just below the return address.
                [Operation::Register { register: gimli::X86_64::RBP }] => Slot::Frame(-16),
                [Operation::Register { register }] => elf::slot(register, 0),
                _ => Slot::Unknown,
            },
            _ => Slot::Unknown,
        }
    }

    /// Its variables that lie on the stack.
    pub fn locals(&self, types: &Types<'a>, tables: &mut Tables) -> List<Local> {
        let (base, mut locals) = (self.frame_base(), Vec::new());
        let mut scopes = vec![(self.die.clone(), self.ranges.clone(), 0)];
        while let Some((scope, ranges, nesting)) = scopes.pop() {
            for child in scope.children() {
                match child.tag() {
                    gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine
                        if nesting < MAX_NESTING =>
                    {
                        let own = Some(child.ranges()).filter(|own| !own.is_empty());
                        scopes.push((child, own.unwrap_or_else(|| ranges.clone()), nesting + 1));
                    }
                    gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                        for (code, operations) in child.locations(DW_AT_location) {
                            let Some(local) = local(&child, &operations, base, types, tables)
                            else {
                                continue;
                            };
                            let within = |range: &Range<u64>| Local {
                                start: range.start.max(code.start) as usize,
                                end: range.end.min(code.end) as usize,
                                ..local
                            };
                            locals.extend(ranges.iter().map(within).filter(|it| it.start < it.end));
                        }
                    }
                    _ => {}
                }
            }
        }
        tables.add(&locals)
    }
}

fn shift(base: Slot, offset: i64) -> Slot {
    match (base, i32::try_from(offset)) {
        (Slot::Frame(at), Ok(offset)) => Slot::Frame(at.saturating_add(offset)),
        (Slot::Rsp(at), Ok(offset)) => Slot::Rsp(at.saturating_add(offset)),
        _ => Slot::Unknown,
    }
}

/// The variable `die`, if `operations` put it on the stack.
fn local<'a>(
    die: &Die<'a>,
    operations: &Operations,
    base: Slot,
    types: &Types<'a>,
    tables: &mut Tables,
) -> Option<Local> {
    let slot = |operation: &Operation<_>| {
        let slot = match *operation {
            Operation::FrameOffset { offset } => shift(base, offset),
            Operation::RegisterOffset { register, offset, .. } => elf::slot(register, offset),
            _ => Slot::Unknown,
        };
        (slot != Slot::Unknown).then_some(slot)
    };
    let (place, last_index, ty) = match &operations[..] {
        [place] => (slot(place)?, Slot::Unknown, types.of(die)),
        [pointer, Operation::Deref { .. }] => {
            let array = die.type_die().filter(|ty| ty.tag() == gimli::DW_TAG_array_type)?;
            let Kind::Array { element, .. } = &types.of(die).kind else { return None };
            let (_, bound) = array.children().first()?.locations(gimli::DW_AT_upper_bound).pop()?;
            let [last, Operation::Deref { .. }] = &bound[..] else { return None };
            (slot(pointer)?, slot(last)?, element.clone())
        }
        _ => return None,
    };
    Some(Local { start: 0, end: 0, place, last_index, shape: tables.shape(&ty) })
}
