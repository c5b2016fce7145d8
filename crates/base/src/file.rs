//! Atomic replacement of a file.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::{Diagnostic, Sweeper};

/// Replaces `path` with what `write` produces, or leaves it as it was.
///
/// A link is followed and a file keeps its permissions. A device or a pipe is written directly.
pub fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Diagnostic> {
    replace(path, write).map_err(|error| Diagnostic::file(path, error))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let fill = |file: &File| {
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        out.flush()
    };
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fill(&File::create(path)?);
    }
    let target = if old.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let draft = tempfile::Builder::new()
        .make_in(target.parent().unwrap_or(&target), |name| File::create_new(name))?;
    let _sweeper = Sweeper::of(draft.path());
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(target)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_old_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report");
        replace_file(&path, |out| out.write_all(b"old")).unwrap();
        let failed = replace_file(&path, |out| {
            out.write_all(b"new")?;
            Err(io::Error::other("disk full"))
        });
        assert!(failed.unwrap_err().message.ends_with("disk full"));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
