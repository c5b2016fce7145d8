//! A correctness witness in version 2.0 of SV-COMP's YAML format.

use std::time::SystemTime;

use invaria_base::Diagnostic;
use invaria_logic::{Formula, Op};
use invaria_program::{Point, PointKind};

use sha2::{Digest, Sha256};

use super::Source;
use super::expression::{Dialect, Speller};
use crate::Report;

const SPECIFICATION: &str = "CHECK( init(main()), LTL(G ! call(reach_error())) )";

/// JSON's strings are YAML's too.
fn quoted(text: &str) -> serde_json::Value {
    text.into()
}

fn hash(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Source {
    /// The witness of what `report` has proved in the first input.
    pub fn witness(&self, report: &Report) -> Result<String, Diagnostic> {
        let mut content = String::new();
        for function in self.functions() {
            // The format has a `do` loop's invariant hold after the body, and ours holds before it.
            let loops = self.loops(function).filter(|(_, own, _)| own.start.word != "do");
            let lines = self.points(function, PointKind::Line).filter_map(|point| {
                let (at, _) = self
                    .line(point.position.as_ref()?)
                    .filter(|(_, rest)| !rest.starts_with('}'))?;
                Some((at, "location_invariant", point))
            });
            for (at, kind, point) in
                loops.map(|(at, _, point)| (at, "loop_invariant", point)).chain(lines)
            {
                content.extend(self.invariant(report, (at, kind, point), &function.name));
            }
        }
        let (mut files, mut hashes) = (String::new(), String::new());
        for path in &self.inputs {
            let bytes = std::fs::read(path).map_err(|error| Diagnostic::file(path, error))?;
            let name = quoted(&path.to_string_lossy());
            files += &format!("\n        - {name}");
            hashes += &format!("\n        {name}: \"{}\"", hash(bytes));
        }
        let time = humantime::format_rfc3339_seconds(SystemTime::now());
        let id = hash(format!("{time}{hashes}{content}"));
        let uuid = format!(
            "{}-{}-4{}-8{}-{}",
            &id[..8],
            &id[8..12],
            &id[12..15],
            &id[15..18],
            &id[18..30]
        );
        let model = if self.outline.pointer_bits == 64 { "LP64" } else { "ILP32" };
        let content = if content.is_empty() { " []" } else { &content };
        let version = &report.provenance.version;
        Ok(format!(
            "\
- entry_type: invariant_set
  metadata:
    format_version: \"2.0\"
    uuid: \"{uuid}\"
    creation_time: \"{time}\"
    producer:
      name: invaria
      version: \"{version}\"
    task:
      input_files:{files}
      input_file_hashes:{hashes}
      specification: \"{SPECIFICATION}\"
      data_model: {model}
      language: C
  content:{content}
"
        ))
    }

    fn invariant(
        &self,
        report: &Report,
        (at, kind, point): (usize, &str, &Point),
        function: &str,
    ) -> Option<String> {
        let speller = Speller {
            program: &self.program,
            dialect: Dialect::C(2 * self.outline.pointer_bits as usize),
        };
        let conjunct = |fact: &Formula| {
            let is_tight = fact.as_app().is_none_or(|(op, _)| !matches!(op, Op::Or | Op::Implies));
            speller.spell(fact).map(|text| if is_tight { text } else { format!("({text})") })
        };
        let value = self.proved(report, point, conjunct).join(" && ");
        let (line, column) = (
            point.position.as_ref()?.line,
            self.text[..at].rsplit('\n').next()?.chars().count() + 1,
        );
        let (file, function, text) = (quoted(&self.name), quoted(function), quoted(&value));
        (!value.is_empty()).then(|| {
            format!(
                "
    - invariant:
        type: {kind}
        location:
          file_name: {file}
          line: {line}
          column: {column}
          function: {function}
        value: {text}
        format: c_expression"
            )
        })
    }
}
