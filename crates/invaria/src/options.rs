//! The options of an analysis. Each field is also the command-line option of the same name.

use std::fmt;
use std::sync::Arc;

use clap::Args;
use invaria_base::Deadline;

use crate::InputKind;

/// How to analyse. The defaults need no tuning.
#[derive(Clone, Debug, Default, Args)]
pub struct Options {
    /// The kind of input, where the file names do not tell it
    #[arg(long, value_name = "KIND")]
    pub input: Option<InputKind>,

    /// The seed of all random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// How to read C.
    #[command(flatten)]
    pub c: crate::COptions,

    /// How to analyse a program.
    #[command(flatten)]
    pub program: crate::ProgramOptions,

    /// Which facts to look for in samples.
    #[command(flatten)]
    pub mining: crate::MiningOptions,

    /// How to read tables.
    #[command(flatten)]
    pub tables: crate::TableOptions,

    /// How to find linear invariants.
    #[command(flatten)]
    pub linear: crate::LinearOptions,
    /// What to take from Daikon's traces.
    #[arg(skip)]
    pub calls: crate::CallOptions,

    /// Whether the report keeps the numbers of some samples, for plots.
    #[arg(skip)]
    pub plots: bool,

    /// When to stop and report what is established so far.
    #[arg(skip)]
    pub deadline: Deadline,

    /// Hears what long work is busy with.
    #[arg(skip)]
    pub progress: Progress,
}

/// A listener for short descriptions of the work in hand. The default ignores them.
#[derive(Clone)]
pub struct Progress(Arc<dyn Fn(&str) + Send + Sync>);

impl Progress {
    /// Passes each description to `listener`.
    pub fn new(listener: impl Fn(&str) + Send + Sync + 'static) -> Progress {
        Progress(Arc::new(listener))
    }

    /// Describes the work in hand.
    pub fn tell(&self, work: &str) {
        (self.0)(work);
    }
}

impl Default for Progress {
    fn default() -> Progress {
        Progress::new(|_| ())
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Progress")
    }
}
