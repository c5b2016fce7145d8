//! The answer to Horn clauses or to a SyGuS problem, as their own tools give it.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::{Report, Verdict};

/// The form in which a problem was stated, which decides the form of the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Problem {
    /// SMT-LIB Horn clauses, where `sat` means safe.
    Horn,
    /// Z3's rules and queries, where `unsat` means safe.
    Rules,
    /// A SyGuS invariant problem.
    Sygus,
}

/// Writes the verdict and, if it is safe, the definition of every predicate.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let (Some(problem), Some(verdict)) = (report.problem, report.verdict) else {
        return Err(io::Error::other(
            "--format smt2 is for `verify` on Horn clauses or a SyGuS problem",
        ));
    };
    let word = match (problem, verdict) {
        (Problem::Sygus, Verdict::Safe) => None,
        (Problem::Sygus, Verdict::Unsafe) => Some("infeasible"),
        (Problem::Sygus, Verdict::Unknown) => Some("fail"),
        (_, Verdict::Unknown) => Some("unknown"),
        _ if (problem == Problem::Horn) == (verdict == Verdict::Safe) => Some("sat"),
        _ => Some("unsat"),
    };
    word.iter().try_for_each(|word| writeln!(out, "{word}"))?;
    if verdict == Verdict::Safe {
        let definitions: Option<String> = report
            .points
            .iter()
            .map(|point| Some(format!("  {}\n", point.definition.as_ref()?)))
            .collect();
        let definitions =
            definitions.ok_or_else(|| io::Error::other("the invariant has no form in SMT-LIB"))?;
        writeln!(out, "(\n{definitions})")?;
    }
    Ok(())
}
