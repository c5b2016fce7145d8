//! Digests as files, so that the shards of a trace can be read apart and merged later.
//!
//! A summary is gzipped JSON: a line that states the format, and then the digest. The checksum of
//! gzip is what keeps a damaged one from being believed.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use invaria_base::{Diagnostic, replace_file};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Digest;
use crate::Options;
use crate::guard::refusal;

/// The version of the format. It changes whenever the miner's state does.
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
        let file = File::open(path).map_err(|error| Diagnostic::file(path, error))?;
        let (mut packed, mut text) = (GzDecoder::new(file), String::new());
        let start = Read::take(&mut packed, SIGNATURE.len() as u64).read_to_string(&mut text);
        if start.is_err() || std::mem::take(&mut text) != SIGNATURE {
            return Err(Diagnostic::file(path, "this is no summary; `infer --summary` writes one"));
        }
        let damaged = |cause: &dyn std::error::Error| {
            Diagnostic::file(path, format!("the summary is damaged: {cause}"))
        };
        packed.read_to_string(&mut text).map_err(|error| damaged(&error))?;
        let (format, body) = text.split_once('\n').unwrap_or((&text, ""));
        match format.parse::<u32>().map_err(|error| damaged(&error))? {
            FORMAT => serde_json::from_str(body).map_err(|error| damaged(&error)),
            format => Err(Diagnostic::file(path, invaria_report::json::misfit(format, FORMAT))),
        }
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
        let places: FxHashMap<_, _> =
            self.points.iter().map(|own| own.point().name.clone()).zip(0..).collect();
        for summary in part.points {
            match places.get(&summary.point().name) {
                Some(&at) => self.points[at].merge(summary).map_err(|error| error.to_string())?,
                None => self.points.push(summary),
            }
        }
        Ok(())
    }
}
