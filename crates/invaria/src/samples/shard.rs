//! Digests as files, so that the shards of a trace can be read apart and merged later.
//!
//! A summary is gzipped JSON: a line that states the format, and then the digest. The checksum of
//! gzip is what keeps a damaged one from being believed.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;

use flate2::write::GzEncoder;
use invaria_base::{Diagnostic, replace_file};
use invaria_trace::Source;
use itertools::Itertools;

use super::Digest;
use crate::Options;
use crate::guard::refusal;

/// The version of the format. Summaries of every earlier version must still be read.
const FORMAT: u32 = 1;
const SIGNATURE: &str = "invaria summary ";

impl Digest {
    /// Replaces `path` with this, as a summary.
    pub fn save(&self, path: &Path) -> Result<(), Diagnostic> {
        replace_file(path, |out| {
            let mut packed = BufWriter::new(GzEncoder::new(out, Compression::fast()));
            writeln!(packed, "{SIGNATURE}{FORMAT}")?;
            serde_json::to_writer(&mut packed, self)?;
            packed.into_inner().map_err(io::IntoInnerError::into_error)?.finish().map(drop)
        })
    }

    /// Reads a summary.
    pub fn load(path: &Path) -> Result<Digest, Diagnostic> {
        let mut bytes = BufReader::new(Source::open(path)?.into_bytes());
        let mut first = String::new();
        // Whatever cannot be read here is no summary.
        let _ = bytes.by_ref().take(64).read_line(&mut first);
        let format =
            first.strip_prefix(SIGNATURE).and_then(|format| format.trim_end().parse().ok());
        match format {
            Some(FORMAT) => serde_json::from_reader(bytes)
                .map_err(|error| format!("the summary is damaged: {error}")),
            Some(format) => Err(invaria_report::json::misfit(format, FORMAT)),
            None => Err("this is no summary; `infer --summary` writes one".into()),
        }
        .map_err(|message| Diagnostic::file(path, message))
    }

    /// The digest of all the samples that the summaries `paths` stand for, in whatever order.
    pub fn merge(
        paths: &[PathBuf],
        allow_incomplete: bool,
        options: &Options,
    ) -> Result<Digest, Diagnostic> {
        if let Some(twice) =
            paths.iter().duplicates_by(|path| path.canonicalize().map_err(|_| *path)).next()
        {
            return Err(Diagnostic::file(twice, "this summary is given twice"));
        }
        let mut whole: Option<Digest> = None;
        // Points and columns are listed as they first appear, which must not depend on the caller.
        for path in paths.iter().sorted() {
            options.progress.tell(&format!("merging {}", path.display()));
            if let (Some(whole), Err(stop)) = (&mut whole, options.deadline.check()) {
                whole.reading.incomplete = Some(stop.to_string());
                break;
            }
            let part = Digest::load(path)?;
            if part.reading.incomplete.is_some() && !allow_incomplete {
                return Err(refusal(path, part.reading.incomplete.as_deref()));
            }
            match &mut whole {
                Some(whole) => whole.absorb(part).map_err(|cause| Diagnostic::file(path, cause))?,
                None => whole = Some(part),
            }
        }
        whole.ok_or_else(|| Diagnostic::new("no summary was given"))
    }

    fn absorb(&mut self, part: Digest) -> Result<(), String> {
        if part.settings != self.settings {
            return Err("this summary was made with other options than those before it".into());
        }
        self.reading.warnings.extend(part.reading.warnings);
        self.reading.incomplete = self.reading.incomplete.take().or(part.reading.incomplete);
        invaria_mine::merge_all(&mut self.points, part.points, &self.settings)
            .map_err(|error| error.to_string())?;
        self.sort();
        Ok(())
    }
}
