//! The command line: one module per command, over the library.

mod daikon;
mod dig;
mod guard;
mod help;
mod infer;
mod lsting;
mod merge;
mod message;
mod output;
mod pre;
mod record;
mod serve;
mod session;
mod signals;
mod verify;
mod weak_spots;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use invaria::report::Verdict;
use invaria::{Diagnostic, Report};

use session::{Limits, Session};

/// Finds what always holds in your code, and marks each fact proved, bounded or likely.
///
/// Without a command, `invaria FILE...` means `invaria infer FILE...`.
#[derive(Parser)]
#[command(name = "invaria", version, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant)]
enum Command {
    /// Print the invariants of a program, a model or traces
    Infer(infer::Infer),
    /// Prove the assertions, or give an input that breaks one
    Verify(verify::Verify),
    /// Find the inputs on which a function cannot fail
    Pre(pre::Pre),
    /// Show which saved facts new samples break
    Check(guard::Check),
    /// Show what was lost, weakened, strengthened or gained between two reports
    Diff(guard::Diff),
    /// Print the invariants of a trace from the summaries of its shards
    Merge(merge::Merge),
    /// Show what the runs behind a report left untried
    WeakSpots(weak_spots::WeakSpots),
    /// Run a C, C++, Java, Python or Perl program, watch its values, and print its invariants
    Record(record::Record),
    /// Run with the flags and the output of Daikon, PrintInvariants or InvariantChecker
    Daikon(daikon::Daikon),
    /// Try invaria in a browser, on this machine only
    Serve(serve::Serve),
    /// Read a model from standard input, with StInG's options and output
    Lsting(lsting::Lsting),
    /// Take DIG's flags, and print DIG's format
    Dig(dig::Dig),
    /// Print a script with which a shell completes commands and options
    Completions(help::Completions),
}

impl Command {
    fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        match self {
            Command::Infer(command) => command.run(session),
            Command::Verify(command) => command.run(session),
            Command::Pre(command) => command.run(session),
            Command::Check(command) => command.run(session),
            Command::Dig(command) => command.run(session),
            Command::Diff(command) => command.run(session),
            Command::Merge(command) => command.run(session),
            Command::Serve(command) => command.run(session),
            Command::WeakSpots(command) => command.run(session),
            Command::Daikon(command) => command.run(session),
            Command::Record(command) => command.run(session),
            Command::Lsting(command) => command.run(session),
            Command::Completions(command) => command.run(session),
        }
    }
}

/// The exit statuses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    Incomplete = 3,
}

impl Exit {
    fn of(report: &Report) -> Exit {
        if report.checked.is_some_and(|checked| checked.failed > 0) {
            return Exit::Failed;
        }
        match (report.verdict, report.complete) {
            (Some(Verdict::Unsafe), _) => Exit::Failed,
            (Some(Verdict::Unknown), _) | (_, false) => Exit::Incomplete,
            _ => Exit::Done,
        }
    }
}

pub fn main() -> ExitCode {
    let matches = command().get_matches_from(spelled_out(std::env::args_os().collect()));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = Session::run(&cli.limits, &matches, |session| {
        if matches!(cli.command, Command::Record(_) | Command::Serve(_)) {
            session.allow_waiting();
        }
        cli.command.run(session)
    });
    let exit = outcome.unwrap_or_else(|error| {
        message::error(&error);
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}

fn command() -> clap::Command {
    help::illustrated(Cli::command())
}

/// `arguments`, with `infer` put in where they name no command, and two dashes for DIG's flags.
fn spelled_out(mut arguments: Vec<OsString>) -> Vec<OsString> {
    // The options that all commands share may come before the command.
    let mut at = 1;
    while let Some(word) = arguments.get(at).and_then(|word| word.to_str()) {
        match word.split_once('=') {
            Some(("--timeout" | "--jobs", _)) => at += 1,
            None if word == "--timeout" || word == "--jobs" => at += 2,
            _ => break,
        }
    }
    let Some(first) = arguments.get(at) else { return arguments };
    let is_command = |word: &str| {
        // A plain word that is no file is a mistyped command, for which the parser has advice.
        let is_plain = word.starts_with(char::is_alphabetic) && !word.contains(['.', '/']);
        Command::has_subcommand(word)
            || ["help", "-h", "--help", "-V", "--version"].contains(&word)
            || is_plain && !Path::new(word).exists()
    };
    if first == "dig" {
        dig::double_dashes(&mut arguments[at + 1..]);
    } else if !first.to_str().is_some_and(is_command) {
        arguments.insert(at, "infer".into());
    }
    arguments
}
