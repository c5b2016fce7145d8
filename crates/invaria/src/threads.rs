//! The threads that the work runs on.

use std::num::NonZeroUsize;

use invaria_base::Diagnostic;

/// Room for recursion over the deepest input that the readers accept.
const STACK_BYTES: usize = 256 << 20;

/// Runs `work`, and the analyses that it calls, on `threads` threads; by default, one per core.
///
/// ```
/// let one = std::num::NonZeroUsize::new(1);
/// let options = invaria::Options::default();
/// let result = invaria::with_threads(one, || invaria::infer(&["missing.c".into()], &options));
/// assert!(result.unwrap_err().message.starts_with("missing.c"));
/// ```
pub fn with_threads<T: Send>(
    threads: Option<NonZeroUsize>,
    work: impl FnOnce() -> Result<T, Diagnostic> + Send,
) -> Result<T, Diagnostic> {
    let threads = threads.map_or(0, NonZeroUsize::get);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    pool.map_err(|error| Diagnostic::new(format!("threads cannot be started: {error}")))?
        .install(work)
}

/// Runs `work` in the pool that the caller is in, or else in one of its own.
pub(crate) fn in_a_pool<T: Send>(
    work: impl FnOnce() -> Result<T, Diagnostic> + Send,
) -> Result<T, Diagnostic> {
    if rayon::current_thread_index().is_some() { work() } else { with_threads(None, work) }
}
