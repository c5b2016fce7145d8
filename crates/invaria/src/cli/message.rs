//! Errors on standard error, with the line of the input that they are about.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use invaria::{Diagnostic, Position};

/// How far into a file to look for the line to quote.
const MAX_BYTES: u64 = 16 << 20;

pub fn error(diagnostic: &Diagnostic) {
    let quoted = diagnostic.position.as_ref().and_then(|at| Some((at, source_line(at)?)));
    let group = match &quoted {
        Some((at, line)) => {
            let mut starts = line
                .char_indices()
                .map(|(start, _)| start)
                .skip((at.column as usize).saturating_sub(1));
            let start = starts.next().unwrap_or(line.len());
            let end = starts.next().filter(|_| at.column > 0).unwrap_or(line.len());
            let snippet = Snippet::source(line).path(&*at.file).line_start(at.line as usize);
            let marked = snippet.annotation(AnnotationKind::Primary.span(start..end));
            Level::ERROR.primary_title(&diagnostic.message).element(marked)
        }
        None => Group::with_title(Level::ERROR.primary_title(diagnostic.to_string())),
    };
    print(group);
}

pub fn warning(diagnostic: &Diagnostic) {
    print(Group::with_title(Level::WARNING.primary_title(diagnostic.to_string())));
}

fn print(group: Group) {
    // There is nowhere left to report a failure to write here.
    let _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[group]));
}

/// The line at `position`, if the input is a plain text file that can be read again.
fn source_line(position: &Position) -> Option<String> {
    let path = std::path::Path::new(&*position.file);
    let file = path.is_file().then(|| File::open(path).ok())??;
    let lines = BufReader::new(file.take(MAX_BYTES)).lines();
    lines.map_while(Result::ok).nth(position.line.checked_sub(1)? as usize)
}
