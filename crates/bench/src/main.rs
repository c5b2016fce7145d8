//! Times invaria, and optionally other tools, on the same inputs in the same run.

mod measure;

use std::error::Error;
use std::path::{Path, PathBuf};

use clap::Parser;

use measure::{Cost, measure};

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

fn peer(text: &str) -> Result<(String, String), &'static str> {
    let (name, command) = text.split_once('=').ok_or("expected NAME=COMMAND")?;
    Ok((name.into(), command.into()))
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

fn print_row(name: &str, costs: &[Cost]) {
    print!("{name:32}");
    for (at, Cost { cpu, megabytes, code }) in costs.iter().enumerate() {
        let code = code.map_or(String::new(), |code| code.to_string());
        print!("{cpu:10.3}{megabytes:8.0}{code:>6}");
        if at > 0 {
            print!("{:8.1}x", cpu / costs[0].cpu);
        }
    }
    println!();
}

fn main() -> Result<(), Box<dyn Error>> {
    let cli = Cli::parse();
    let invaria = cli
        .invaria
        .map_or_else(|| std::env::current_exe().map(|own| own.with_file_name("invaria")), Ok)?;
    let arguments = shlex::split(&cli.arguments).ok_or("--arguments: a quote is not closed")?;
    let mut tools =
        vec![("invaria".to_owned(), [vec![invaria.display().to_string()], arguments].concat())];
    tools.extend(
        cli.peer
            .into_iter()
            .map(|(name, command)| (name, ["sh", "-c", &command, "sh"].map(String::from).into())),
    );

    print!("{:32}", "CPU seconds");
    for (at, (name, _)) in tools.iter().enumerate() {
        print!("{name:>10}{:>8}{:>6}{}", "MB", "exit", if at > 0 { "    ratio" } else { "" });
    }
    println!();
    let mut table = Vec::new();
    for input in cli.inputs.iter().map(|path| files(path)).collect::<Result<Vec<_>, _>>()?.concat()
    {
        let mut row = Vec::new();
        for (name, command) in &tools {
            let runs = (0..cli.runs).map(|_| {
                measure(command, &input, cli.limit).map_err(|error| format!("{name}: {error}"))
            });
            row.extend(
                runs.collect::<Result<Vec<_>, _>>()?
                    .into_iter()
                    .min_by(|a, b| a.cpu.total_cmp(&b.cpu)),
            );
        }
        print_row(&input.file_name().unwrap_or_default().to_string_lossy(), &row);
        table.push(row);
    }

    let summary = |of: fn(&[f64]) -> f64| -> Vec<Cost> {
        let column = |tool: usize, part: fn(&Cost) -> f64| {
            let mut values: Vec<_> = table.iter().map(|row| part(&row[tool])).collect();
            values.sort_by(f64::total_cmp);
            values
        };
        let peak = |tool| column(tool, |cost| cost.megabytes).pop().unwrap_or_default();
        (0..tools.len())
            .map(|tool| Cost {
                cpu: of(&column(tool, |cost| cost.cpu)),
                megabytes: peak(tool),
                code: None,
            })
            .collect()
    };
    print_row(
        "median time, peak memory",
        &summary(|times| times.get(times.len() / 2).copied().unwrap_or_default()),
    );
    print_row("total time, peak memory", &summary(|times| times.iter().sum()));
    Ok(())
}
