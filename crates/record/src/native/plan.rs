//! Makes the plan for one executable or library.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use invaria_base::Position;
use invaria_logic::Sort;
use invaria_trace::{Details, Role};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Failure;
use super::abi::Location;
use super::dwarf::Info;
use super::elf::Elf;
use super::functions::{Parameter, Subprogram};
use super::globals::Globals;
use super::protocol::{self, Body, Piece, Plan, Start, Static, Step, Watch};
use super::samples::{Column, Decoding, Watched, WatchedPoint};
use super::stub::{self, Stubs};
use super::tables::Tables;
use super::types::{Type, Types};
use super::variables::{Explorer, Root};
use super::x86::{self, Instruction};
use crate::focus::words_of_body;
use crate::survey::MAX_COLUMNS;
use crate::wire::BUDGET;
use crate::{Function, FunctionId, Log, Place, Variable, is_secret};

/// A parameter or a result with more bytes than this is not copied.
const MAX_COPIED: usize = 1 << 14;

/// A plan, and what the recorder needs to read its samples.
pub struct Planned {
    pub plan: Plan,
    pub tables: Tables,
    pub watched: Vec<Watched>,
}

struct Planner<'a> {
    log: &'a Log<'a>,
    types: Types<'a>,
    tables: Tables,
    globals: Globals,
    /// Many functions share a global, or a parameter of one name, type and place.
    explored: FxHashMap<Root, Arc<[Column]>>,
    /// Each unit has types of its own, which mostly give the same columns. These are by their paths.
    distinct: FxHashMap<Vec<protocol::Path>, Vec<Arc<[Column]>>>,
    exception: Arc<[Column]>,
}

/// The watches get the ids from `first_id` on. Source files are named from `home`.
pub fn plan<'a>(
    elf: &Elf<'a>,
    info: &'a Info<'a>,
    home: &Path,
    first_id: usize,
    log: &'a Log<'a>,
) -> Result<Planned, Failure> {
    let (sections, symbols) = (elf.code(), elf.functions());
    let code = |start: u64, end: u64| {
        let (&base, bytes) = sections.range(..=start).next_back()?;
        let bytes = bytes.get((start - base) as usize..)?;
        Some(&bytes[..bytes.len().min(end.checked_sub(start)? as usize)])
            .filter(|it| !it.is_empty())
    };
    let body = |function: &Subprogram| -> Vec<Instruction> {
        let decode = |range: &std::ops::Range<u64>| {
            x86::instructions(code(range.start, range.end).unwrap_or_default(), range.start)
        };
        function.ranges.iter().flat_map(decode).collect()
    };

    // The linker leaves the descriptions of the code that it drops, and of the code that it merges.
    let is_selective = !log.settings.points.select.is_empty();
    let mut functions = BTreeMap::<_, Vec<_>>::new();
    for die in info.functions.iter().filter_map(|&id| info.die(id)) {
        let ranges = die.ranges();
        if let Some(first) = ranges.first().filter(|it| code(it.start, it.end).is_some())
            && (is_selective || die.is_own())
            && let Some(&symbol) = symbols.get(&first.start)
        {
            functions.entry(first.start).or_default().push(Subprogram { die, ranges, symbol });
        }
    }
    let is_one = |all: &Vec<Subprogram>| all.iter().map(Subprogram::short_name).all_equal();
    let functions =
        functions.into_values().filter(is_one).filter_map(|mut all| all.drain(..).next());
    let functions = functions.collect_vec();

    let mut planner = Planner::new(info, elf, log);
    let mut bodies = Vec::new();
    for function in functions.iter().filter(|function| function.die.is_own()) {
        planner.globals.note_uses(function.entry(), &body(function), elf.has_fixed_addresses());
        let locals = function.locals(&planner.types, &mut planner.tables);
        let stretch = |it: &std::ops::Range<u64>| Body {
            start: it.start as usize,
            end: it.end as usize,
            locals,
        };
        bodies.extend(function.ranges.iter().map(stretch));
    }
    bodies.sort_by_key(|body| body.start);

    let (mut watches, mut watched, mut moved) = (Vec::new(), Vec::new(), Vec::new());
    let (mut unpatched, mut is_optimised) = (Vec::new(), false);
    for (function, description) in describe(&functions, home) {
        let name = description.name.clone();
        let line = description.position.as_ref().map_or(0, |position| position.line as u32);
        let Some(id) = log.function(description, function.die.is_own()) else { continue };
        let (entry, end) = (function.entry(), function.ranges[0].end);
        // A short function may be followed by padding, which the jump can take up.
        let next = symbols.range(entry + 1..).next().map_or(end, |(&next, _)| next);
        let start = code(entry, next.min(end + 16)).unwrap_or_default();
        let displaced = stub::displaced(x86::instructions(start, entry), &body(function));
        let Some((displaced, &original)) = displaced.zip(start.first_chunk()) else {
            unpatched.push(name);
            continue;
        };
        let (watch, reading) = planner.watch(function, id, line);
        watches.push(Watch { id: (first_id + watched.len()) as u32, original, ..watch });
        watched.push(reading);
        moved.push(displaced);
        is_optimised |= function.is_optimised();
    }
    if !unpatched.is_empty() {
        let cause = "not watched, as their first instructions cannot be replaced";
        log.note(format!("{cause}: {}", unpatched.join(", ")));
    }
    if is_optimised {
        log.note("optimised code does not show inlined calls and some values: build with -O0");
    }

    let Planner { mut tables, globals, .. } = planner;
    let statics = globals.by_address.iter();
    let statics =
        statics.map(|(&at, it)| Static { address: at as usize, shape: tables.shape(&it.ty) });
    let (statics, stubs) = (statics.collect_vec(), Stubs::new(&moved));
    let plan = Plan {
        watches: tables.add(&watches),
        stubs: tables.add(&stubs.code),
        fixups: tables.add(&stubs.fixups),
        statics: tables.add(&statics),
        bodies: tables.add(&bodies),
        unwinding: tables.add(&elf.unwinding()?),
        max_elements: log.settings.max_elements,
        sample_after: log.settings.sample.map_or(0, u64::from),
        budget: if log.settings.every_call { u64::MAX } else { BUDGET as u64 },
    };
    Ok(Planned { plan, tables, watched })
}

/// The functions that were written, under names that tell those of different files apart.
fn describe<'f, 'a>(
    functions: &'f [Subprogram<'a>],
    home: &Path,
) -> Vec<(&'f Subprogram<'a>, Function)> {
    let mut sources = FxHashMap::default();
    let mut words = |file: &'a Path, line: u64| {
        let (text, starts) = sources.entry(file).or_insert_with(|| source(file));
        Some(words_of_body(&text[*starts.get((line as usize).checked_sub(1)?)?..]))
    };
    let describe = |function: &'f Subprogram<'a>| {
        let line = function.die.number(gimli::DW_AT_decl_line);
        let words = function.die.file().zip(line).and_then(|(file, line)| words(file, line));
        let file = function.die.file().map(|file| file.strip_prefix(home).unwrap_or(file));
        let place = file.zip(line);
        let position = place.map(|(file, line)| Position::line(file.to_string_lossy(), line));
        (
            function,
            Function { name: function.name(), class: function.kept_class(), position, words },
        )
    };
    let mut described = functions.iter().filter(|it| it.is_written()).map(describe).collect_vec();
    let file = |it: &Function| Some(it.position.as_ref()?.file.rsplit('/').next()?.to_owned());
    let homes = described.iter().map(|(_, it)| (it.name.clone(), file(it))).unique();
    let homes = homes.counts_by(|(name, _)| name);
    for (_, function) in described.iter_mut().filter(|(_, it)| homes[&it.name] > 1) {
        function.name = format!("{}:{}", file(function).unwrap_or_default(), function.name);
    }
    described
}

/// The text of a source file, and where its lines start. One that is gone has none.
fn source(file: &Path) -> (String, Vec<usize>) {
    let bytes = file.is_file().then(|| std::fs::read(file).ok()).flatten().unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes).into_owned();
    let starts = text.lines().map(|line| line.as_ptr().addr() - text.as_ptr().addr()).collect();
    (text, starts)
}

impl<'a> Planner<'a> {
    fn new(info: &'a Info<'a>, elf: &Elf, log: &'a Log<'a>) -> Planner<'a> {
        let (types, mut tables) = (Types::new(info), Tables::new());
        let globals = Globals::new(info, &types, elf.redirections());
        let details = Details { role: Role::ClassName, ..Details::default() };
        let exception = Arc::new([Column {
            variable: Variable {
                name: "type(exception)".into(),
                sort: Sort::String,
                details,
                is_public: true,
            },
            decoding: Decoding::TypeName,
            path: protocol::Path { start: Start::Thrown, steps: tables.path(&[Step::TypeName]) },
        }]);
        let (explored, distinct) = Default::default();
        Planner { log, types, tables, globals, explored, distinct, exception }
    }

    fn explore(&mut self, root: Root) -> Arc<[Column]> {
        let explore = |root: &Root| {
            let columns =
                Explorer::new(&self.types, &mut self.tables, self.log.settings, root).explore();
            let alike =
                self.distinct.entry(columns.iter().map(|it| it.path).collect()).or_default();
            alike.iter().find(|known| known[..] == columns).cloned().unwrap_or_else(|| {
                alike.push(columns.into());
                alike[alike.len() - 1].clone()
            })
        };
        self.explored.entry(root).or_insert_with_key(explore).clone()
    }

    fn watch(&mut self, function: &Subprogram<'a>, id: FunctionId, line: u32) -> (Watch, Watched) {
        let mut record = Record::default();
        let (mut receiver, mut inputs) = (None, Vec::new());
        let parameters = function.parameters(&self.types);
        for it in parameters.iter().filter(|parameter| !is_secret(parameter.name)) {
            let root = record.add(it.name, &it.ty, Role::Parameter, &it.location);
            match root.map(|root| self.explore(root)) {
                columns if it.name == "this" && function.die.unit().is_cpp => receiver = columns,
                columns => inputs.extend(columns),
            }
        }
        inputs.extend(self.globals_of(function, &parameters));
        let arguments = self.tables.add(&std::mem::take(&mut record.pieces));
        let result = function.result(&self.types).filter(|_| !is_secret(function.short_name()));
        let result = result.and_then(|(ty, location)| {
            record.add("return", &ty, Role::Return, &location).map(|root| self.explore(root))
        });

        // There is no object before a constructor has returned, or once a destructor has started.
        let (is_made, is_unmade) = (function.is_constructor(), function.is_destructor());
        let point = |place, has_receiver: bool, last: Option<Arc<[Column]>>| {
            let receiver = receiver.clone().filter(|_| has_receiver);
            let groups = receiver.into_iter().chain(inputs.iter().cloned()).chain(last).collect();
            WatchedPoint { place, groups, layout: Default::default() }
        };
        let points = [
            point(Place::Entry, !is_made, None),
            point(Place::Exit(line), !is_unmade, result),
            point(Place::Throw, !is_made && !is_unmade, Some(self.exception.clone())),
        ];
        let paths = points.each_ref().map(|point| {
            let paths = point.columns().map(|column| column.path).filter(|path| path.steps.len > 0);
            self.tables.add(&paths.collect_vec())
        });
        let watch = Watch {
            id: 0,
            entry: function.entry() as usize,
            original: Default::default(),
            record_size: record.size as u32,
            arguments,
            result: self.tables.add(&record.pieces),
            paths,
        };
        (watch, Watched { function: id, points, is_sampled: false.into() })
    }

    /// The variables of the globals that bear on a function, without the largest if they are many.
    fn globals_of(
        &mut self,
        function: &Subprogram,
        parameters: &[Parameter],
    ) -> Vec<Arc<[Column]>> {
        let mut taken = parameters.iter().map(|parameter| parameter.name.to_owned()).collect_vec();
        let mut groups = Vec::new();
        for address in self.globals.of(function.entry(), function.die.id.0) {
            let name = &self.globals.by_address[&address].name;
            let free =
                [name.clone(), format!("::{name}")].into_iter().find(|it| !taken.contains(it));
            groups.extend(free.as_ref().map(|name| self.global(address, name)));
            taken.extend(free);
        }
        groups.sort_by_key(|group| group.len());
        let mut count = 0;
        groups.retain(|group| {
            count += group.len();
            count - group.len() <= MAX_COLUMNS
        });
        groups
    }

    fn global(&mut self, address: u64, name: &str) -> Arc<[Column]> {
        let start = match self.globals.redirections.get(&address) {
            Some(&pointer) => Start::Redirected(pointer as usize),
            None => Start::File(address as usize),
        };
        let ty = self.globals.by_address[&address].ty.clone();
        self.explore(Root {
            name: name.into(),
            ty,
            role: Role::Variable,
            start,
            is_indirect: false,
        })
    }
}

/// The copy of its arguments and its result that the probe keeps for each call.
#[derive(Default)]
struct Record {
    pieces: Vec<Piece>,
    size: usize,
}

impl Record {
    fn add(&mut self, name: &str, ty: &Rc<Type>, role: Role, from: &Location) -> Option<Root> {
        let size = if from.is_indirect { 8 } else { ty.size };
        if from.pieces.is_empty() || size > MAX_COPIED {
            return None;
        }
        let start = self.size;
        // A register is copied whole.
        self.size += size.max(16).next_multiple_of(16);
        self.pieces.extend(
            from.pieces.iter().map(|piece| Piece { to: piece.to + start as u32, ..*piece }),
        );
        let start = Start::Record(start as u32);
        Some(Root { name: name.into(), ty: ty.clone(), role, start, is_indirect: from.is_indirect })
    }
}
