//! From a stream of entries and exits to batches of samples: pairs each exit with its entry, and
//! gives each sample to the more general points too.

mod hierarchy;
mod open;

use std::mem;
use std::sync::Arc;

use invaria_base::Stop;
use invaria_logic::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Batch, Point, PointKind, Sink, Values};
use hierarchy::Hierarchy;
use open::{Call, OpenCalls};

/// The rows in a full batch.
const BATCH_ROWS: usize = 1024;
/// The values that may wait in batches, over all points.
const MAX_WAITING: usize = 1 << 19;
/// The fewest declarations that are replaced before their room is used again.
const MIN_REPLACED: usize = 64;

/// A point as a front end declares it: without `orig` variables, and with no `parents` yet.
///
/// Entries and exits belong together if their names agree up to the `:::`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    /// The point.
    pub point: Point,
    /// The object and class points whose invariants hold here. They may be declared later.
    pub links: Vec<Link>,
}

/// Names a more general point. Each of its variables is the one of the same name here.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Link {
    /// The name of that point.
    pub parent: String,
    /// The exceptions: a name there, and the name here.
    pub renamed: Vec<(String, String)>,
}

impl Link {
    /// A link with no renaming.
    pub fn to(parent: impl Into<String>) -> Link {
        Link { parent: parent.into(), renamed: Vec::new() }
    }
}

/// The number of a site, from 0. That of a replaced site may be given to another.
pub type SiteId = usize;

/// What was seen on one visit to a site.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// Where.
    pub site: SiteId,
    /// What an entry and its exit share, and no other open call has. Without it, calls must nest.
    pub call: Option<u64>,
    /// One for each of the site's variables.
    pub values: &'a [Option<Value>],
    /// The variables that were not assigned since the last visit, where that is known.
    pub unmodified: &'a [u32],
}

/// Takes a run as it happens. Whether a sample is an entry or an exit follows from its site.
pub trait Observer {
    /// Announces a site. One whose name is known takes the place of the earlier, as in another run.
    fn declare(&mut self, site: Site) -> SiteId;

    /// Hears where in a file the next sample stands, if the source knows.
    fn locate(&mut self, _file: &Arc<str>, _line: u64) -> Result<(), Stop> {
        Ok(())
    }

    /// Takes a sample, or asks the source to stop.
    fn observe(&mut self, sample: Sample<'_>) -> Result<(), Stop>;
}

/// The observer that feeds a [`Sink`].
pub struct Calls<'a> {
    hierarchy: Hierarchy<'a>,
    sites: Vec<Slot>,
    /// The slots of replaced entries whose calls have all ended.
    spare: Vec<SiteId>,
    /// The declarations that were replaced since `spare` was made.
    replaced: usize,
    named: FxHashMap<String, SiteId>,
    /// The number of each function, and the sites at which it ends.
    functions: FxHashMap<String, (usize, Vec<SiteId>)>,
    open: OpenCalls,
    /// The line of the present sample.
    line: u64,
    waiting: usize,
    unentered: u64,
}

/// The samples of a site that have not yet been passed on.
struct Slot {
    site: Site,
    node: usize,
    function: usize,
    /// At an exit, from its first sample on: the node of the entry, and those of its variables
    /// that have an `orig`.
    origs: Option<(Option<usize>, Vec<usize>)>,
    batch: Batch,
    /// The line of each of its rows.
    lines: Vec<u64>,
    unreturned: Batch,
}

impl Slot {
    fn new(site: Site, function: usize, hierarchy: &mut Hierarchy) -> Slot {
        let batch = Batch::new(site.point.scope.len());
        let node = hierarchy.add(site.clone());
        Slot {
            site,
            node,
            function,
            origs: None,
            lines: Vec::new(),
            unreturned: batch.clone(),
            batch,
        }
    }

    fn rows(&self) -> usize {
        self.batch.rows + self.unreturned.rows
    }
}

impl<'a> Calls<'a> {
    /// An observer for `sink`.
    pub fn new(sink: &'a mut dyn Sink) -> Calls<'a> {
        Calls {
            hierarchy: Hierarchy::new(sink),
            sites: Vec::new(),
            spare: Vec::new(),
            replaced: 0,
            named: FxHashMap::default(),
            functions: FxHashMap::default(),
            open: OpenCalls::default(),
            line: 0,
            waiting: 0,
            unentered: 0,
        }
    }

    /// Likewise, but no point takes the samples of another, except the combined exits.
    pub fn flat(sink: &'a mut dyn Sink) -> Calls<'a> {
        let mut calls = Calls::new(sink);
        calls.hierarchy.is_flat = true;
        calls
    }

    /// The number of exits whose entry was not seen. Their `orig` variables are missing.
    pub fn unentered(&self) -> u64 {
        self.unentered
    }

    /// Passes on all that is left, and declares the points that were never reached.
    pub fn finish(mut self) -> Result<(), Stop> {
        let open = self.open.drain();
        let abandoned = open.into_iter().try_for_each(|call| self.abandon(call));
        // Even after a stop, each batch is offered: a sink may still want what was read.
        (0..self.sites.len()).map(|site| self.flush(site)).fold(abandoned, Result::and)
    }

    fn enter(&mut self, sample: Sample<'_>) -> Result<(), Stop> {
        let function = self.sites[sample.site].function;
        if self.hierarchy.is_flat {
            self.add(sample, self.line)?;
        }
        self.open
            .enter(function, sample, self.line)
            .into_iter()
            .try_for_each(|call| self.abandon(call))
    }

    fn leave(&mut self, sample: Sample<'_>) -> Result<(), Stop> {
        let (mut call, mut skipped) =
            self.open.leave(self.sites[sample.site].function, sample.call);
        let entered = call.as_ref().map(|call| self.sites[call.site].node);
        let slot = &mut self.sites[sample.site];
        let (entry, origs) = slot.origs.get_or_insert_with(|| {
            (self.hierarchy.entry(slot.node), self.hierarchy.origs(slot.node).to_vec())
        });
        // A call that an earlier run left open may have had other variables.
        skipped.extend(call.take_if(|_| entry.is_some() && entered != *entry));
        let width = sample.values.len();
        slot.batch.columns.resize_with(width + origs.len(), Default::default);
        self.unentered += u64::from(call.is_none() && !origs.is_empty());

        let was_unmodified =
            |at: usize| call.iter().any(|call| call.unmodified.contains(&(origs[at] as u32)));
        let unmodified_origs =
            (0..origs.len()).filter(|&at| was_unmodified(at)).map(|at| (width + at) as u32);
        let before = origs.iter().map(|&at| call.as_ref().map_or(&None, |call| &call.values[at]));
        self.waiting += append(
            &mut slot.batch,
            sample.values.iter().chain(before),
            sample.unmodified.iter().copied().chain(unmodified_origs),
        );
        slot.lines.push(self.line);
        let returned = slot.site.point.kind == PointKind::Exit;
        self.flush_if_due(sample.site)?;

        match call {
            Some(call) if returned && !self.hierarchy.is_flat => {
                self.add(call.sample(), call.line)?
            }
            Some(call) => self.abandon(call)?,
            None => {}
        }
        skipped.into_iter().try_for_each(|call| self.abandon(call))
    }

    /// Sets aside the entry of a call that did not return, if a return could have been seen.
    fn abandon(&mut self, call: Call) -> Result<(), Stop> {
        let slot = &mut self.sites[call.site];
        if self.hierarchy.is_flat {
            Ok(())
        } else if self.hierarchy.can_end(slot.node) {
            self.waiting += append(&mut slot.unreturned, call.values.iter(), std::iter::empty());
            self.flush_if_due(call.site)
        } else {
            self.add(call.sample(), call.line)
        }
    }

    fn add(&mut self, sample: Sample<'_>, line: u64) -> Result<(), Stop> {
        let slot = &mut self.sites[sample.site];
        self.waiting +=
            append(&mut slot.batch, sample.values.iter(), sample.unmodified.iter().copied());
        slot.lines.push(line);
        self.flush_if_due(sample.site)
    }

    /// Now and then, frees what replaced declarations have left behind.
    fn sweep_if_due(&mut self) {
        if self.replaced < MIN_REPLACED + self.named.len() {
            return;
        }
        self.replaced = 0;
        let in_use: FxHashSet<_> = self.named.values().copied().chain(self.open.sites()).collect();
        let is_spare = |id: &SiteId| !in_use.contains(id) && self.sites[*id].rows() == 0;
        self.spare = (0..self.sites.len()).filter(is_spare).collect();
        self.hierarchy.sweep(self.sites.iter().map(|slot| slot.node));
    }

    fn flush_if_due(&mut self, site: SiteId) -> Result<(), Stop> {
        if self.waiting > MAX_WAITING {
            self.flush_all()
        } else if self.sites[site].rows() >= BATCH_ROWS {
            self.flush(site)
        } else {
            Ok(())
        }
    }

    fn flush_all(&mut self) -> Result<(), Stop> {
        self.waiting = 0;
        let sites = self.sites.len();
        let flush = |at: usize| if self.sites[at].rows() > 0 { self.flush(at) } else { Ok(()) };
        (0..sites).map(flush).fold(Ok(()), Result::and)
    }

    fn flush(&mut self, site: SiteId) -> Result<(), Stop> {
        let slot = &mut self.sites[site];
        let take = |batch: &mut Batch| mem::replace(batch, Batch::new(batch.columns.len()));
        let (batch, unreturned) = (take(&mut slot.batch), take(&mut slot.unreturned));
        self.waiting = self.waiting.saturating_sub(batch.rows * (batch.columns.len() + 1));
        self.hierarchy.deliver(slot.node, batch, &mem::take(&mut slot.lines), unreturned)
    }
}

impl Observer for Calls<'_> {
    fn declare(&mut self, site: Site) -> SiteId {
        let (kind, earlier) = (site.point.kind, self.named.get(&site.point.name).copied());
        if let Some(id) = earlier.filter(|&id| self.sites[id].site == site) {
            return id;
        } else if earlier.is_some() && self.waiting > 0 {
            // A sink that asks to stop will ask again.
            let _ = self.flush_all();
        }
        self.replaced += usize::from(earlier.is_some());
        self.sweep_if_due();
        let known = self.functions.len();
        let (function, ends) =
            self.functions.entry(site.point.owner().into()).or_insert((known, Vec::new()));
        let is_end = matches!(kind, PointKind::Exit | PointKind::Throw);
        // An earlier entry keeps its slot, for the calls that are still open.
        let id = match earlier {
            Some(id) if kind != PointKind::Enter => id,
            Some(_) if let Some(id) = self.spare.pop() => id,
            _ => self.sites.len(),
        };
        if earlier.is_some() && (is_end || kind == PointKind::Enter) {
            // The `orig` variables and the combined exit are made from these declarations.
            self.hierarchy.forget_ends(site.point.owner());
            for &end in ends.iter().filter(|&&end| end != id) {
                self.sites[end] =
                    Slot::new(mem::take(&mut self.sites[end].site), *function, &mut self.hierarchy);
            }
        }
        ends.extend((is_end && earlier.is_none()).then_some(id));
        self.named.insert(site.point.name.clone(), id);
        let slot = Slot::new(site, *function, &mut self.hierarchy);
        match self.sites.get_mut(id) {
            Some(old) => *old = slot,
            None => self.sites.push(slot),
        }
        id
    }

    fn locate(&mut self, file: &Arc<str>, line: u64) -> Result<(), Stop> {
        if self.hierarchy.file.as_ref().is_none_or(|known| !Arc::ptr_eq(known, file)) {
            self.flush_all()?;
            self.hierarchy.file = Some(file.clone());
        }
        self.line = line;
        Ok(())
    }

    fn observe(&mut self, sample: Sample<'_>) -> Result<(), Stop> {
        match self.sites[sample.site].site.point.kind {
            PointKind::Enter => self.enter(sample),
            PointKind::Exit | PointKind::Throw => self.leave(sample),
            _ => self.add(sample, self.line),
        }
    }
}

/// Adds a row, and returns about how many more values `batch` now keeps alive.
fn append<'v>(
    batch: &mut Batch,
    values: impl Iterator<Item = &'v Option<Value>>,
    unmodified: impl Iterator<Item = u32>,
) -> usize {
    let mut weight = batch.columns.len() + 1;
    for (column, value) in batch.columns.iter_mut().zip(values) {
        if let (Some(value), Values::General(earlier)) = (value, &column.values) {
            weight += match (value, earlier.last()) {
                (Value::Sequence(new), Some(Value::Sequence(old))) if Arc::ptr_eq(new, old) => 0,
                (Value::Text(new), Some(Value::Text(old))) if Arc::ptr_eq(new, old) => 0,
                _ => extent(value),
            };
        }
        column.push(value.clone());
    }
    unmodified.for_each(|at| batch.columns[at as usize].unmodified.push(batch.rows as u32));
    batch.rows += 1;
    weight
}

/// The memory behind `value`, counted in values.
pub(crate) fn extent(value: &Value) -> usize {
    match value {
        Value::Sequence(items) => items.len(),
        Value::Text(text) => text.len() / size_of::<Value>(),
        _ => 0,
    }
}
