//! Puts calls of the recorder at the entry, the exits and the loop heads of methods.
//!
//! The calls add no locals and no branches, so the compiler's stack maps stay true.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use invaria_base::Position;
use itertools::Itertools;

use super::class::{Class, FINAL, INTERFACE, Member, PRIVATE, Pool, Reader, STATIC, SYNTHETIC};
use super::class::{put, signature, type_name};
use super::code::{Code, Insertions, WIDE};
use super::frames::Type;
use crate::wire::{FIRST_EXIT, Field, Registry, Routine, THROW};
use crate::{Function, FunctionId, Place, is_secret};

const ACONST_NULL: u8 = 1;
const LDC_W: u8 = 19;
const ALOAD_0: u8 = 42;
const AASTORE: u8 = 83;
const DUP: u8 = 89;
const DUP2: u8 = 92;
const GETSTATIC: u8 = 178;
const PUTSTATIC: u8 = 179;
const INVOKESPECIAL: u8 = 183;
const INVOKESTATIC: u8 = 184;
const INVOKEINTERFACE: u8 = 185;
const NEW: u8 = 187;
const ANEWARRAY: u8 = 189;
const ATHROW: u8 = 191;

/// The first version of class file with stack maps.
const MAPPED_VERSION: u16 = 50;
const MAX_GLOBALS: usize = 16;
const RECORDER: &str = "invaria/Recorder";

/// A variable that inserted code reads.
struct Operand {
    field: Field,
    descriptor: String,
    load: Vec<u8>,
}

impl Operand {
    fn new(name: String, descriptor: &str, load: Vec<u8>) -> Operand {
        let field = Field { name, declared: Some(type_name(descriptor).into()) };
        Operand { field, descriptor: descriptor.into(), load }
    }

    fn local(name: String, descriptor: &str, slot: u16) -> Operand {
        let opcode = match Type::of(descriptor).descriptor() {
            Some("I") => 21,
            Some("J") => 22,
            Some("F") => 23,
            Some("D") => 24,
            _ => 25,
        };
        let [high, low] = slot.to_be_bytes();
        Operand::new(
            name,
            descriptor,
            if high == 0 { vec![opcode, low] } else { vec![WIDE, opcode, high, low] },
        )
    }

    fn is_shown(&self) -> bool {
        !self.field.name.rsplit('.').next().is_some_and(|own| own.contains('$') || is_secret(own))
    }
}

fn fields(operands: &[Operand]) -> Vec<Field> {
    operands.iter().map(|operand| operand.field.clone()).collect()
}

/// Writes a stretch of code.
struct Assembler<'a, 'b> {
    pool: &'a mut Pool<'b>,
    code: Vec<u8>,
}

impl<'a, 'b> Assembler<'a, 'b> {
    fn new(pool: &'a mut Pool<'b>, code: &[u8]) -> Self {
        Assembler { pool, code: code.into() }
    }

    fn with(mut self, opcode: u8, constant: impl FnOnce(&mut Pool<'_>) -> u16) -> Self {
        self.code.push(opcode);
        put(&mut self.code, [constant(self.pool)]);
        self
    }

    fn number(self, number: i64) -> Self {
        self.with(LDC_W, |pool| pool.add_integer(number as i32))
    }

    /// Makes an object of the value on the stack.
    fn boxed(self, descriptor: &str) -> Self {
        let (class, primitive) = match descriptor {
            "B" | "C" | "I" | "S" => ("java/lang/Integer", "I"),
            "D" => ("java/lang/Double", "D"),
            "F" => ("java/lang/Float", "F"),
            "J" => ("java/lang/Long", "J"),
            "Z" => ("java/lang/Boolean", "Z"),
            _ => return self,
        };
        self.with(INVOKESTATIC, |pool| {
            pool.add_method(class, "valueOf", &format!("({primitive})L{class};"))
        })
    }

    fn array(mut self, operands: &[Operand]) -> Self {
        if operands.is_empty() {
            self.code.push(ACONST_NULL);
            return self;
        }
        self = self
            .number(operands.len() as i64)
            .with(ANEWARRAY, |pool| pool.add_class("java/lang/Object"));
        for (index, operand) in (0..).zip(operands) {
            self.code.push(DUP);
            self = self.number(index);
            self.code.extend(&operand.load);
            self = self.boxed(&operand.descriptor);
            self.code.push(AASTORE);
        }
        self
    }

    fn call(self, name: &str, parameters: &str) -> Vec<u8> {
        self.with(INVOKESTATIC, |pool| pool.add_method(RECORDER, name, &format!("({parameters})V")))
            .code
    }

    /// Reports the end of a call, whose result is on the stack.
    fn exit(self, globals: &[Operand], function: FunctionId, place: i64) -> Vec<u8> {
        let ready = self.array(globals).number(function as i64).number(place);
        ready.call("exit", "Ljava/lang/Object;[Ljava/lang/Object;II")
    }
}

/// Replaces the code of each method of `class` by what `rewrite` makes of it.
fn rewrite_methods(
    class: &mut Class<'_>,
    mut rewrite: impl FnMut(&mut Class<'_>, &Member<'_>, Code<'_>) -> Option<Vec<u8>>,
) {
    for (index, method) in class.methods.clone().iter().enumerate() {
        let Some(at) = method.attributes.iter().position(|own| class.pool.text(own.name) == "Code")
        else {
            continue;
        };
        let descriptor = class.pool.text(method.descriptor);
        let receiver = match (method.access & STATIC, &*class.pool.text(method.name)) {
            (0, "<init>") => Some(Type::UNFINISHED_THIS),
            (0, _) => Some(Type::object(class.this)),
            _ => None,
        };
        let code = signature(&descriptor).and_then(|(parameters, _)| {
            let types = receiver.into_iter().chain(parameters.into_iter().map(Type::of));
            Code::parse(Reader(&method.attributes[at].data), &class.pool, types.collect())
        });
        if let Some(data) = code.and_then(|code| rewrite(class, method, code)) {
            class.methods[index].attributes[at].data = data.into();
        }
    }
}

/// `ProcessBuilder`, with a call that adds the agent to the environment of each new process.
pub fn pass_on_to_children(mut class: Class<'_>) -> Option<Vec<u8>> {
    rewrite_methods(&mut class, |class, method, code| {
        (class.pool.text(method.name) == "start" && method.access & STATIC == 0).then_some(())?;
        let prologue =
            Assembler::new(&mut class.pool, &[ALOAD_0]).call("spawn", "Ljava/lang/ProcessBuilder;");
        code.with(&Insertions { prologue, ..Insertions::default() }, &mut class.pool, true)
    });
    class.to_bytes()
}

/// `class` with its watched methods rewritten, unless it is of no interest at all.
pub fn watch(mut class: Class<'_>, is_own: bool, registry: &Registry<'_>) -> Option<Vec<u8>> {
    let mut is_watched = is_own;
    rewrite_methods(&mut class, |class, method, code| {
        let (insertions, name) = insertions(class, method, &code, is_own, registry)?;
        is_watched = true;
        let rewritten = code.with(&insertions, &mut class.pool, class.version >= MAPPED_VERSION);
        if rewritten.is_none() {
            registry.log.note(format!("{name} is too long to be watched"));
        }
        rewritten
    });
    class.to_bytes().filter(|_| is_watched)
}

/// The offset at which a constructor has called its superclass's, if there is one such place.
/// No handler may cover the code before it.
fn initialised_from(code: &Code<'_>, pool: &Pool<'_>) -> Option<usize> {
    let (mut unfinished, mut found) = (0, Vec::new());
    for (instruction, next) in code.instructions.iter().tuple_windows() {
        let is_constructor = || {
            instruction
                .constant()
                .and_then(|at| pool.member_name(at))
                .is_some_and(|name| name == "<init>")
        };
        match instruction.opcode {
            NEW => unfinished += 1,
            INVOKESPECIAL if is_constructor() && unfinished > 0 => unfinished -= 1,
            INVOKESPECIAL if is_constructor() => found.push(next.offset),
            _ if instruction.replaces_this() => return None,
            _ => {}
        }
    }
    let [start] = found[..] else { return None };
    let mut later = code.frames.iter().filter(|frame| frame.offset >= start);
    later.all(|frame| !frame.locals.contains(&Type::UNFINISHED_THIS)).then_some(start)
}

/// The name and the descriptor that the debugging table has for `slot` at `offset`.
fn named(code: &Code<'_>, pool: &Pool<'_>, slot: u16, offset: usize) -> Option<(String, String)> {
    let [_, _, name, descriptor, _] =
        *code.locals.iter().find(|&&[start, length, _, _, own]| {
            own == slot
                && (usize::from(start)..usize::from(start) + usize::from(length)).contains(&offset)
        })?;
    Some((pool.text(name).into(), pool.text(descriptor).into()))
}

/// The names of the fields and methods in those instructions of `code` that have these `opcodes`.
fn members(code: &Code<'_>, pool: &Pool<'_>, opcodes: RangeInclusive<u8>) -> BTreeSet<String> {
    let uses = code.instructions.iter().filter(|own| opcodes.contains(&own.opcode));
    uses.filter_map(|own| Some(pool.member_name(own.constant()?)?.into())).collect()
}

/// The static fields of `class` that can change, or that `code` uses.
fn globals(class: &mut Class<'_>, code: &Code<'_>) -> Option<Vec<Operand>> {
    let (owner, pool) = (class.name()?, &mut class.pool);
    let used = members(code, pool, GETSTATIC..=PUTSTATIC);
    let mut globals = Vec::new();
    for field in class.fields.iter().filter(|field| field.access & (STATIC | SYNTHETIC) == STATIC) {
        let (name, descriptor) =
            (pool.text(field.name).into_owned(), pool.text(field.descriptor).into_owned());
        let is_table = descriptor.len() > 1 && !name.contains(char::is_lowercase);
        if field.access & FINAL == 0 || used.contains(&name) && !is_table {
            let mut load = vec![GETSTATIC];
            put(&mut load, [pool.add_field(class.this, field)]);
            globals.push(Operand::new(format!("{owner}.{name}"), &descriptor, load));
        }
    }
    Some(globals.into_iter().filter(Operand::is_shown).take(MAX_GLOBALS).collect())
}

/// The receiver and the parameters, each with its slot.
fn parameters(
    class: &Class<'_>,
    method: &Member<'_>,
    code: &Code<'_>,
    types: &[&str],
) -> Option<Vec<(u16, Operand)>> {
    let pool = &class.pool;
    let declared =
        pool.find(&method.attributes, "MethodParameters").map_or(&[][..], |names| names.0);
    let mut operands = Vec::new();
    if method.access & STATIC == 0 {
        operands.push((0, Operand::local("this".into(), &format!("L{};", class.name()?), 0)));
    }
    let mut slot = operands.len() as u16;
    // A coverage agent puts code of its own before the parameters come into scope.
    let start = code.locals.iter().map(|[start, ..]| usize::from(*start)).min().unwrap_or(0);
    for (index, descriptor) in types.iter().enumerate() {
        let listed = || Reader(declared.get(1 + 4 * index..)?).u16().filter(|&name| name != 0);
        let name = named(code, pool, slot, start)
            .map(|(name, _)| name)
            .or_else(|| Some(pool.text(listed()?).into()));
        let name = name.or_else(|| code.locals.is_empty().then(|| format!("arg{index}")));
        operands.extend(name.map(|name| (slot, Operand::local(name, descriptor, slot))));
        slot += Type::of(descriptor).slots();
    }
    Some(operands)
}

/// Each loop head, with the locals that the verifier knows to be set there. Of the objects,
/// only arrays and those that the loop uses bear on it.
fn loops(
    code: &Code<'_>,
    pool: &Pool<'_>,
    parameters: &[(u16, Operand)],
) -> Vec<(usize, Vec<Operand>)> {
    let backward = code.instructions.iter().flat_map(|own| {
        own.jumps().map(|(.., target)| (target, own.offset)).filter(|(head, end)| head <= end)
    });
    let ends: BTreeMap<_, _> = backward.collect();
    let frames = code.frames.iter().filter(|frame| ends.contains_key(&frame.offset));
    let at_head = |frame: &super::frames::Frame| {
        let body = frame.offset..=ends[&frame.offset];
        let body = code.instructions.iter().filter(|own| body.contains(&own.offset));
        let used: BTreeSet<_> = body.filter_map(|own| own.loaded_reference()).collect();
        let (mut operands, mut next) = (Vec::new(), 0);
        for local in &frame.locals {
            let slot = next;
            next += local.slots();
            let Some(loaded) = local.descriptor() else { continue };
            let parameter = parameters.iter().find(|(own, _)| *own == slot);
            let parameter =
                parameter.map(|(_, own)| (own.field.name.clone(), own.descriptor.clone()));
            let unnamed = (loaded.len() == 1).then(|| (format!("local{slot}"), loaded.to_owned()));
            let found = if code.locals.is_empty() {
                parameter.or(unnamed)
            } else {
                named(code, pool, slot, frame.offset)
            };
            let found = found.filter(|(_, descriptor)| {
                Type::of(descriptor).descriptor() == Some(loaded)
                    && (!descriptor.starts_with('L') || used.contains(&slot))
            });
            operands.extend(
                found
                    .map(|(name, descriptor)| Operand::local(name, &descriptor, slot))
                    .filter(Operand::is_shown),
            );
        }
        (frame.offset, operands)
    };
    frames.map(at_head).collect()
}

/// What to add to `method`, and its name, if it is to be watched.
fn insertions(
    class: &mut Class<'_>,
    method: &Member<'_>,
    code: &Code<'_>,
    is_own: bool,
    registry: &Registry<'_>,
) -> Option<(Insertions, String)> {
    let (owner, own_name) = (class.name()?, class.pool.text(method.name).into_owned());
    let descriptor = class.pool.text(method.descriptor).into_owned();
    let (types, result) = signature(&descriptor)?;
    if method.access & SYNTHETIC != 0 || own_name == "<clinit>" {
        return None;
    }
    let is_constructor = own_name == "<init>";
    let start = if is_constructor { initialised_from(code, &class.pool)? } else { 0 };

    let parameters = parameters(class, method, code, &types)?;
    let loops = loops(code, &class.pool, &parameters);
    let mut parameters =
        parameters.into_iter().map(|(_, operand)| operand).filter(Operand::is_shown).collect_vec();
    let globals = globals(class, code)?;
    let result = match result {
        _ if is_constructor && method.access & STATIC != 0 => return None,
        _ if is_constructor => Some(parameters.remove(0)),
        "V" => None,
        _ if is_secret(&own_name) => None,
        _ => Some(Operand::new(
            "return".into(),
            result,
            vec![if Type::of(result).slots() == 2 { DUP2 } else { DUP }],
        )),
    };

    let (package, simple) = owner.rsplit_once('.').unwrap_or(("", &owner));
    let shown = if is_constructor { simple } else { &own_name };
    let name = format!("{owner}.{shown}({})", types.iter().map(|own| type_name(own)).join(", "));
    let file = class.pool.find(&class.attributes, "SourceFile").and_then(|mut file| file.u16());
    let file =
        file.map(|file| package.split_terminator('.').chain([&*class.pool.text(file)]).join("/"));
    let keeps_invariant = method.access & (STATIC | PRIVATE) == 0 && class.access & INTERFACE == 0;
    let function = Function {
        name: name.clone(),
        class: keeps_invariant.then(|| owner.clone()),
        position: file.map(|file| Position::line(file, code.line(0).into())),
        words: Some(members(code, &class.pool, GETSTATIC..=INVOKEINTERFACE).into_iter().collect()),
    };
    let routine = Routine {
        parameters: fields(&parameters),
        globals: fields(&globals),
        result: result.as_ref().map(|result| result.field.clone()),
        inner: Vec::new(),
    };
    let id = registry.function(function, is_own, routine)?;
    if code.locals.is_empty() && !types.is_empty() {
        let note =
            "classes that were compiled without -g have no names for their parameters and locals";
        registry.log.note(note);
    }

    let pool = &mut class.pool;
    let entry = Assembler::new(pool, &[]).array(&parameters).array(&globals).number(id as i64);
    let mut insertions = Insertions {
        prologue: entry.call("enter", "[Ljava/lang/Object;[Ljava/lang/Object;I"),
        ..Insertions::default()
    };
    for (offset, locals) in loops {
        let place = registry.add_inner(id, Place::Loop(code.line(offset)), fields(&locals))?;
        let ready = Assembler::new(pool, &[]).array(&locals).number(id as i64).number(place);
        insertions.before.insert(offset, ready.call("loop", "[Ljava/lang/Object;II"));
    }
    for exit in code.instructions.iter().filter(|instruction| instruction.is_return()) {
        let ready = match &result {
            Some(result) => Assembler::new(pool, &result.load).boxed(&result.descriptor),
            None => Assembler::new(pool, &[ACONST_NULL]),
        };
        let place = FIRST_EXIT + i64::from(code.line(exit.offset));
        insertions.before.entry(exit.offset).or_default().extend(ready.exit(&globals, id, place));
    }
    let handler = [Assembler::new(pool, &[DUP]).exit(&globals, id, THROW), vec![ATHROW]].concat();
    insertions.handler = Some((start, handler));
    Some((insertions, name))
}
