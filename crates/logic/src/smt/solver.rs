//! An SMT solver in a process of its own. Whatever goes wrong with it only makes answers unknown.

use std::fmt;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use invaria_base::{Deadline, Tethered};
use itertools::Itertools;

use super::{Script, Sexp, SmtReader};
use crate::{Answer, Formula, Model};

/// The effort for one query, in Z3's own repeatable units: about a tenth of a second.
const RESOURCE_LIMIT: u32 = 400_000;
/// Z3 can ignore its limits. A query that takes this long counts as hung.
const PATIENCE: Duration = Duration::from_secs(2);
/// The same for a whole problem, whose limit of effort is worth seconds on a busy machine.
const LONG_PATIENCE: Duration = Duration::from_secs(10);
/// After this many hangs or crashes the solver is given up.
const MAX_FAILURES: u32 = 2;
/// What the solver echoes at the end of each reply.
const END: &str = "invaria-end";

/// A solver that starts when it is first asked. The default has no command, and knows nothing.
#[derive(Default)]
pub struct Solver {
    command: Vec<String>,
    deadline: Deadline,
    process: Option<Process>,
    failures: u32,
    fault: Option<SolverFault>,
    answered: bool,
}

/// What went wrong with a solver, in words for a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SolverFault {
    /// It could not be started, for this reason.
    Missing(String),
    /// It ended in the middle of a query.
    Ended,
    /// It ignored its limit of effort.
    Hung,
}

impl fmt::Display for SolverFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            SolverFault::Missing(cause) => write!(f, "the solver did not start ({cause})"),
            SolverFault::Ended => write!(f, "the solver crashed or was killed"),
            SolverFault::Hung => write!(f, "the solver gave no answer in time"),
        }?;
        f.write_str(", so the result may be weaker")
    }
}

struct Process {
    _child: Tethered,
    input: Sender<String>,
    output: Receiver<String>,
}

impl Solver {
    /// A solver that `command` starts, and that reads SMT-LIB from its standard input.
    pub fn new(command: Vec<String>, deadline: Deadline) -> Solver {
        Solver { command, deadline, ..Solver::default() }
    }

    /// Whether asking may be of any use.
    pub fn is_available(&self) -> bool {
        !self.command.is_empty() && self.failures < MAX_FAILURES
    }

    /// Whether it has replied to anything, so that results may depend on it.
    pub fn has_answered(&self) -> bool {
        self.answered
    }

    /// The first thing that went wrong with it, if any.
    pub fn fault(&self) -> Option<&SolverFault> {
        self.fault.as_ref()
    }

    /// Whether `goal` follows from `hypotheses`. A proof is said to use them all.
    pub fn prove(&mut self, hypotheses: &[Formula], goal: &Formula) -> Answer {
        let mut script = Script::default();
        if !self.is_available() || !script.assert(&!goal.clone()) {
            return Answer::Unknown;
        }
        for hypothesis in hypotheses {
            script.assert(hypothesis);
        }
        // Outside a `push`, Z3 picks tactics that do not count their effort.
        let query = format!("(push 1)\n(set-option :rlimit {RESOURCE_LIMIT})\n{script}(check-sat)");
        let answer = match self.ask(&query, PATIENCE).as_deref().map(verdict) {
            Some("unsat") => Answer::Proved((0..hypotheses.len()).collect()),
            Some("sat") => self.model(&script).map_or(Answer::Unknown, Answer::Refuted),
            _ => Answer::Unknown,
        };
        if let Some(process) = &self.process {
            let _ = process.input.send("(set-option :rlimit 0)\n(pop 1)\n".into());
        }
        answer
    }

    /// The reply to `problem`, which may set any logic and options, from a solver of its own.
    pub fn run(&mut self, problem: &str) -> Option<String> {
        self.process = None;
        let reply = self.ask(problem, LONG_PATIENCE);
        self.process = None;
        reply
    }

    fn model(&mut self, script: &Script) -> Option<Model> {
        let scalars: Vec<_> =
            script.variables().filter(|(var, _)| var.sort.element().is_none()).collect();
        let names = scalars.iter().map(|(_, name)| name).format(" ");
        let reply = self.ask(&format!("(get-value (true {names}))"), PATIENCE)?;
        let pairs = Sexp::parse_all(&reply).ok()?;
        let values =
            pairs.first()?.list().ok()?.iter().skip(1).zip(scalars).map(|(pair, (var, _))| {
                Some((
                    var,
                    SmtReader::default()
                        .term(pair.list().ok()?.get(1)?)
                        .ok()?
                        .evaluate(&|_| None)?,
                ))
            });
        values.collect::<Option<_>>().map(Model)
    }

    fn ask(&mut self, commands: &str, patience: Duration) -> Option<String> {
        if !self.is_available() || self.deadline.check().is_err() {
            return None;
        }
        let process = self.process.take().map_or_else(|| Process::start(&self.command), Ok);
        let process = process.map_err(|error| SolverFault::Missing(error.to_string()));
        match process.and_then(|process| {
            Ok((process.exchange(commands, patience, &self.deadline)?, process))
        }) {
            Ok((reply, process)) => {
                (self.process, self.answered) = (Some(process), true);
                Some(reply)
            }
            Err(_) if self.deadline.check().is_err() => None,
            Err(fault) => {
                self.failures += 1;
                self.fault.get_or_insert(fault);
                None
            }
        }
    }
}

/// The answer to `check-sat`, if the solver accepted everything before it.
fn verdict(reply: &str) -> &str {
    reply
        .lines()
        .map(str::trim)
        .filter(|line| *line != "unsupported")
        .exactly_one()
        .unwrap_or("unknown")
}

impl Process {
    /// Threads serve both pipes, so that a solver that stops reading or writing blocks nobody.
    fn start(command: &[String]) -> io::Result<Process> {
        let mut command_line = Command::new(&command[0]);
        command_line
            .args(&command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = Tethered::spawn(&mut command_line)?;
        let (mut stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let ((input, to_write), (read, output)) =
            (mpsc::channel::<String>(), mpsc::sync_channel(1024));
        std::thread::spawn(move || {
            to_write.iter().try_for_each(|text| stdin.write_all(text.as_bytes()))
        });
        std::thread::spawn(move || {
            BufReader::new(stdout)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| read.send(line))
        });
        Ok(Process { _child: child, input, output })
    }

    fn exchange(
        &self,
        commands: &str,
        patience: Duration,
        deadline: &Deadline,
    ) -> Result<String, SolverFault> {
        let text = format!("{commands}\n(echo \"{END}\")\n");
        self.input.send(text).map_err(|_| SolverFault::Ended)?;
        let (start, mut reply) = (Instant::now(), String::new());
        while start.elapsed() < patience && deadline.check().is_ok() {
            match self.output.recv_timeout(Duration::from_millis(20)) {
                Ok(line) if line.trim().trim_matches('"') == END => return Ok(reply),
                Ok(line) => reply += &(line + "\n"),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(SolverFault::Ended),
            }
        }
        Err(SolverFault::Hung)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_solver_that_fails_is_given_up_and_says_why() {
        let fault = |words: &[&str]| {
            let command = words.iter().map(|&word| word.into()).collect();
            let mut solver = Solver::new(command, Deadline::default());
            (0..MAX_FAILURES).for_each(|_| assert_eq!(solver.run("(check-sat)"), None));
            assert!(!solver.is_available());
            solver.fault().cloned()
        };
        assert_eq!(fault(&["sh", "-c", "kill -s KILL $$"]), Some(SolverFault::Ended));
        assert!(matches!(fault(&["./no such solver"]), Some(SolverFault::Missing(_))));
    }
}
