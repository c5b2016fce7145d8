//! Times invaria, and optionally other tools, on the same inputs in the same run.

mod library;
mod measure;
mod table;

use std::error::Error;
use std::path::{Path, PathBuf};

use clap::Parser;

use library::Call;
use measure::Cost;
use table::Table;

/// Prints the CPU time and peak memory of invaria on each input, and how the peers compare.
#[derive(Parser)]
struct Cli {
    /// Input files, or folders of them
    #[arg(required = true)]
    inputs: Vec<PathBuf>,

    /// The arguments that come before each input
    #[arg(long, default_value = "infer", allow_hyphen_values = true)]
    arguments: String,

    /// Another tool: a name, and a shell command in which "$1" is the input
    #[arg(long, value_name = "NAME=COMMAND", value_parser = peer)]
    peer: Vec<(String, String)>,

    /// Time `infer`, `verify` or `pre` as a call of the library, in this process and without a limit
    #[arg(long, conflicts_with_all = ["peer", "invaria", "limit"])]
    library: bool,

    /// The number of runs, of which the fastest counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    /// The CPU seconds after which a process is ended
    #[arg(long, default_value_t = 60)]
    limit: u64,

    /// The program to time [default: the invaria beside this one]
    #[arg(long)]
    invaria: Option<PathBuf>,
}

enum Tool {
    /// A command, which gets the input as its last argument.
    Program(Vec<String>),
    Library(Box<Call>),
}

fn peer(text: &str) -> Result<(String, String), &'static str> {
    let (name, command) = text.split_once('=').ok_or("expected NAME=COMMAND")?;
    Ok((name.into(), command.into()))
}

impl Cli {
    fn tools(&self) -> Result<Vec<(&str, Tool)>, Box<dyn Error>> {
        let arguments =
            shlex::split(&self.arguments).ok_or("--arguments: a quote is not closed")?;
        if self.library {
            return Ok(vec![("library", Tool::Library(Box::new(Call::parse_from(arguments))))]);
        }
        let beside = std::env::current_exe()?.with_file_name("invaria");
        let program = self.invaria.as_ref().unwrap_or(&beside).display().to_string();
        let shell = |script: &str| ["sh", "-c", script, "sh"].map(String::from).to_vec();
        // A peer pays for starting a shell, so beside one invaria does too.
        let start = if self.peer.is_empty() { Vec::new() } else { shell(r#"exec "$@""#) };
        let own = ("invaria", Tool::Program([start, vec![program], arguments].concat()));
        let peers = self.peer.iter().map(|(name, script)| (&**name, Tool::Program(shell(script))));
        Ok([own].into_iter().chain(peers).collect())
    }

    fn fastest(&self, tool: &Tool, input: &Path) -> Result<Cost, Box<dyn Error>> {
        let run = |_| -> Result<Cost, Box<dyn Error>> {
            Ok(match tool {
                Tool::Program(command) => measure::program(command, input, self.limit)?,
                Tool::Library(call) => measure::call(|| call.run(input))?,
            })
        };
        let costs = (0..self.runs).map(run).collect::<Result<Vec<_>, _>>()?;
        Ok(costs.into_iter().min_by(|a, b| a.cpu.total_cmp(&b.cpu)).expect("there is a run"))
    }
}

fn files(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found =
        path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    found.retain(|own| own.is_file());
    found.sort();
    Ok(found)
}

fn main() -> Result<(), Box<dyn Error>> {
    let cli = Cli::parse();
    let tools = cli.tools()?;
    let inputs = cli.inputs.iter().map(|path| files(path)).collect::<Result<Vec<_>, _>>()?;
    let mut table = Table::start(tools.iter().map(|(name, _)| *name).collect());
    for input in inputs.concat() {
        let costs = tools.iter().map(|(name, tool)| {
            cli.fastest(tool, &input).map_err(|error| format!("{name}: {error}"))
        });
        table.add(&input, costs.collect::<Result<_, _>>()?);
    }
    table.finish();
    Ok(())
}
