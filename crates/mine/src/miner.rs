//! Summaries of many points, built while their source reads on.

use std::sync::mpsc::{self, SyncSender};
use std::thread::{self, JoinHandle};

use invaria_base::{Deadline, Stop};
use invaria_trace::{Batch, Point, PointId, Sink};
use rustc_hash::FxHashMap;

use crate::{Settings, Summary};

/// The batches that may wait for a worker.
const QUEUE: usize = 8;

/// Takes the samples of any number of points, and keeps a [`Summary`] of each.
///
/// A point may be declared again with more variables, or with integers turned into reals. It keeps
/// its number and its samples.
pub struct Miner {
    ids: FxHashMap<String, PointId>,
    /// Point `i` belongs to worker `i % workers.len()`, which sees its batches in order.
    workers: Vec<Worker>,
    deadline: Deadline,
}

enum Message {
    Declare(Point),
    Samples(Batch),
    Unreturned(Batch),
}

/// The summaries of some points.
struct Share {
    settings: Settings,
    summaries: Vec<Summary>,
}

impl Share {
    fn take(&mut self, place: usize, message: Message) {
        match (self.summaries.get_mut(place), message) {
            (None, Message::Declare(point)) => self.summaries.push(Summary::new(point)),
            (Some(summary), Message::Declare(point)) => {
                summary.widen(&point).expect("a source only ever widens a point");
            }
            (_, Message::Unreturned(batch)) => self.summaries[place].add_unreturned(&batch),
            (_, Message::Samples(batch)) => self.summaries[place].add(&batch, &self.settings),
        }
    }
}

enum Worker {
    Inline(Share),
    Thread(SyncSender<(usize, Message)>, JoinHandle<Share>),
}

impl Worker {
    fn spawn(mut share: Share) -> Worker {
        let (sender, receiver) = mpsc::sync_channel(QUEUE);
        let work = move || {
            receiver.into_iter().for_each(|(place, message)| share.take(place, message));
            share
        };
        Worker::Thread(sender, thread::spawn(work))
    }

    fn finish(self) -> Share {
        match self {
            Worker::Inline(share) => share,
            Worker::Thread(sender, thread) => {
                drop(sender);
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }
        }
    }
}

impl Miner {
    /// A miner with no points. It uses as many threads as rayon has, counting the source's.
    pub fn new(settings: Settings, deadline: Deadline) -> Miner {
        let share = || Share { settings: settings.clone(), summaries: Vec::new() };
        let workers = match rayon::current_num_threads() {
            1 => vec![Worker::Inline(share())],
            threads => (1..threads.min(5)).map(|_| Worker::spawn(share())).collect(),
        };
        Miner { ids: FxHashMap::default(), workers, deadline }
    }

    /// The summaries, in the order of the points' numbers.
    pub fn into_summaries(self) -> Vec<Summary> {
        let shares = self.workers.into_iter().map(|worker| worker.finish().summaries.into_iter());
        let mut shares: Vec<_> = shares.collect();
        let count = shares.len();
        (0..self.ids.len()).filter_map(|id| shares[id % count].next()).collect()
    }

    fn send(&mut self, id: PointId, message: Message) {
        let count = self.workers.len();
        match &mut self.workers[id % count] {
            Worker::Inline(share) => share.take(id / count, message),
            // A worker hangs up only by panicking, which `into_summaries` passes on.
            Worker::Thread(sender, _) => drop(sender.send((id / count, message))),
        }
    }
}

impl Sink for Miner {
    fn declare(&mut self, point: Point) -> PointId {
        let next = self.ids.len();
        let id = *self.ids.entry(point.name.clone()).or_insert(next);
        self.send(id, Message::Declare(point));
        id
    }

    fn samples(&mut self, point: PointId, batch: Batch) -> Result<(), Stop> {
        self.send(point, Message::Samples(batch));
        self.deadline.check()
    }

    fn unreturned(&mut self, entry: PointId, batch: Batch) {
        self.send(entry, Message::Unreturned(batch));
    }
}
