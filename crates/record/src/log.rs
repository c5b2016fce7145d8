//! What a recorder tells the rest of this crate.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::SyncSender;

use invaria_base::Position;
use invaria_logic::{Sort, Value};
use invaria_trace::Details;

use crate::Settings;

/// A function of the recorded program. Those of one name count as one.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The name that its points start with, such as `Stack.push(int)`.
    pub name: String,
    /// The class whose invariant holds of the receiver on entry and exit: that of a public
    /// method or constructor. A constructor leaves the receiver out of its entry.
    pub class: Option<String>,
    /// Where it starts.
    pub position: Option<Position>,
    /// The identifiers in its code, if they are known.
    pub words: Option<Vec<String>>,
}

/// A place in a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// The start.
    Entry,
    /// The head of the loop on this line.
    Loop(u32),
    /// The `yield` of a generator on this line.
    Yield(u32),
    /// The return on this line.
    Exit(u32),
    /// The end by an exception.
    Throw,
}

impl Place {
    /// Whether it lies inside the function, so that its samples belong to no entry.
    pub fn is_inner(self) -> bool {
        matches!(self, Place::Loop(_) | Place::Yield(_))
    }

    /// The name of this point of `function`.
    pub fn name(self, function: &str) -> String {
        match self {
            Place::Entry => format!("{function}:::ENTER"),
            Place::Loop(line) => format!("{function}:::LOOP@{line}"),
            Place::Yield(line) => format!("{function}:::YIELD@{line}"),
            Place::Exit(line) => format!("{function}:::EXIT{line}"),
            Place::Throw => format!("{function}:::THROW"),
        }
    }
}

/// Something that has a value at a place.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// As Daikon prints it: `n`, `return`, `this.items` and its contents `this.items[]`.
    pub name: String,
    /// Its type.
    pub sort: Sort,
    /// The rest. `enclosing` counts within the [`Layout`], and names an earlier variable.
    pub details: Details,
    /// Whether its text comes from the program's source, as type and enum names do.
    /// Other text is private, and is masked before it goes any further.
    pub is_public: bool,
}

/// The variables that some samples of a place have. A place may have several layouts, which are
/// matched by the names of their variables.
#[derive(Clone, Debug)]
pub struct Layout {
    pub function: FunctionId,
    pub place: Place,
    pub variables: Vec<Variable>,
}

/// The number that a [`Log`] gave to a function.
pub type FunctionId = usize;
/// The number that a [`Log`] gave to a layout.
pub type LayoutId = usize;

/// One thing that a recorder found.
#[derive(Debug)]
pub enum Event {
    /// A function is watched.
    Function(FunctionId, Function),
    /// A layout, before its first sample.
    Layout(LayoutId, Layout),
    /// A place was reached.
    Sample {
        /// The place and its variables.
        layout: LayoutId,
        /// Pairs an exit with its entry: no two open calls, in any process, share it.
        call: u64,
        /// One for each variable of the layout.
        values: Vec<Option<Value>>,
    },
    /// Calls of this function were passed over, since it is hot.
    Sampled(FunctionId),
    /// The process with this id is the command, which is to be stopped at the deadline.
    Started(u32),
    /// The command has ended, and its id may go to another process.
    Ended,
    /// Something for the reader of the report. If nothing was recorded, it serves as the reason.
    Note(String),
    /// Part of the run was missed, for this reason. The report is incomplete.
    Missed(String),
}

/// The way from the recorders, on any thread, to the miner.
pub struct Log<'a> {
    /// What to watch.
    pub settings: &'a Settings,
    events: SyncSender<Vec<Event>>,
    ids: AtomicUsize,
}

impl<'a> Log<'a> {
    /// A log that passes what it is told to `events`.
    pub fn new(settings: &'a Settings, events: SyncSender<Vec<Event>>) -> Log<'a> {
        Log { settings, events, ids: AtomicUsize::new(0) }
    }

    /// Announces `function`, unless the patterns leave it out.
    pub fn function(&self, function: Function, is_own: bool) -> Option<FunctionId> {
        let is_watched = self.watches(&function.name, function.class.as_deref(), is_own);
        is_watched.then(|| self.announce(|id| Event::Function(id, function)))
    }

    /// Whether the patterns take any point of a function. Without any that select, only the
    /// user's own code is watched.
    pub fn watches(&self, function: &str, class: Option<&str>, is_own: bool) -> bool {
        let points = &self.settings.points;
        let admit = |end| points.admit(&format!("{function}:::{end}"), is_own);
        let feeds_selected = |class| {
            points.admit(&format!("{class}:::OBJECT"), false)
                && !points.omit.iter().any(|pattern| pattern.is_match(function))
        };
        ["ENTER", "EXIT", "THROW", "LOOP", "YIELD"].into_iter().any(admit)
            || class.is_some_and(feeds_selected)
    }

    /// Announces `layout`.
    pub fn layout(&self, layout: Layout) -> LayoutId {
        self.announce(|id| Event::Layout(id, layout))
    }

    fn announce(&self, event: impl FnOnce(usize) -> Event) -> usize {
        let id = self.ids.fetch_add(1, Ordering::Relaxed);
        self.send(vec![event(id)]);
        id
    }

    /// Tells the reader of the report something.
    pub fn note(&self, note: impl Into<String>) {
        self.send(vec![Event::Note(note.into())]);
    }

    /// Tells why part of the run was missed.
    pub fn missed(&self, reason: impl Into<String>) {
        self.send(vec![Event::Missed(reason.into())]);
    }

    /// Passes `events` on, and waits while the miner is behind. Samples go best by the hundred.
    pub fn send(&self, events: Vec<Event>) {
        // Once nothing listens, the program still runs to its end.
        let _ = self.events.send(events);
    }
}
