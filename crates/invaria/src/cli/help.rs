//! The examples in `--help`, and `invaria completions`.

use clap::builder::styling::Style;
use clap::{Args, Command};
use clap_complete::Shell;
use invaria::Diagnostic;

use super::output::Output;
use super::{Exit, Session};

/// Command lines, without `invaria`, each with what it is for.
type Examples = &'static [(&'static str, &'static str)];

const OVERVIEW: Examples = &[
    ("loop.c", "what holds at each loop and exit"),
    ("verify loop.c", "can an assertion fail?"),
    ("orders.csv", "the laws of a table"),
    ("record -- python -m pytest", "contracts from a test run"),
    ("help verify", "the options of a command, with more examples"),
];

fn examples_of(command: &str) -> Examples {
    match command {
        "infer" => &[
            ("infer main.c util.c -I include", "a program in several files"),
            ("infer parse.c --entry scan --assume 'n > 0'", "one function, under a condition"),
            ("infer model.in --method farkas", "a transition system"),
            ("infer orders.csv --why 'total >= 0'", "why a fact is not listed"),
            ("infer run.dtrace.gz --format html -o run.html", "a trace, as a page with plots"),
        ],
        "verify" => &[
            ("verify sum.c", "assertions, divisions, accesses and overflows"),
            ("verify sum.c --check assert --format acsl", "the proof, for Frama-C"),
            ("verify sum.c --harness replay.c", "a program that shows the failure"),
            ("verify clauses.smt2 --format smt2", "solve Horn clauses"),
        ],
        "pre" => &[
            ("pre queue.c", "a condition for each function"),
            ("pre queue.c --entry push --as assert", "one, ready to paste"),
            ("pre queue.c --entry push --listing", "a condition at every point"),
        ],
        "check" => &[
            ("check baseline.json today.csv", "facts that --format json saved"),
            ("check facts.txt run.dtrace.gz", "facts of your own"),
        ],
        "diff" => &[
            ("diff old.json new.json", "exits with 1 if a fact was lost or weakened"),
            ("diff old.json new.json --format html -o changes.html", "as a page"),
        ],
        "merge" => &[
            ("infer part-1.csv --summary 1.summary", "first, for each shard"),
            ("merge 1.summary 2.summary", "then the facts of the whole"),
        ],
        "weak-spots" => &[
            ("record --format json -o run.json -- pytest", "first save a report"),
            ("weak-spots run.json", "then see what the tests left out"),
        ],
        "record" => &[
            ("record -- ./server_test", "C or C++, built with -g"),
            ("record --select '^shop' -- java -jar shop.jar", "only some functions"),
            ("record --format json -o baseline.json -- pytest", "save the facts"),
            ("record --against baseline.json -- pytest", "hold a later run to them"),
        ],
        "daikon" => &[
            ("daikon run.dtrace.gz", "in place of `java daikon.Daikon`"),
            ("daikon --format java --no_show_progress run.dtrace.gz", "with Daikon's flags"),
        ],
        "dig" => &[
            ("dig cohendiv.c -maxdeg 2", "in place of `python3 -O dig.py`"),
            ("dig trace.csv -noieqs -writeresults out.txt", "a trace"),
        ],
        "lsting" => &[
            ("lsting < model.in", "in place of `lsting`"),
            ("lsting noch79 nobhrz03 < model.in", "the constraint-based method alone"),
        ],
        "serve" => &[
            ("serve", "open the playground in a browser"),
            ("serve --no-open --port 8080", "only print its address"),
        ],
        "completions" => &[
            ("completions bash > ~/.local/share/bash-completion/completions/invaria", "Bash"),
            ("completions zsh > ~/.zfunc/_invaria", "Zsh, with ~/.zfunc in fpath"),
            ("completions fish > ~/.config/fish/completions/invaria.fish", "fish"),
        ],
        _ => &[],
    }
}

const STATUSES: &str = "  0  done, or safe
  1  unsafe, a broken or lost fact, or the recorded command failed
  2  bad input or usage, or the result could not be written
  3  unknown or incomplete";

/// `root`, with examples under its help and under that of each command.
pub fn illustrated(root: Command) -> Command {
    let heading = Style::new().bold().underline();
    let section = |examples: Examples| {
        let width = examples.iter().map(|(line, _)| line.len()).max().unwrap_or(0);
        let row = |(line, purpose): &(_, _)| format!("\n  invaria {line:width$}  # {purpose}");
        format!("{heading}Examples:{heading:#}{}", examples.iter().map(row).collect::<String>())
    };
    root.after_help(format!(
        "{}\n\n{heading}Exit status:{heading:#}\n{STATUSES}",
        section(OVERVIEW)
    ))
    .mut_subcommands(|command| {
        let own = command.get_after_help().map(|text| format!("{}\n\n", text.ansi()));
        let text = own.unwrap_or_default() + &section(examples_of(command.get_name()));
        command.after_help(text)
    })
}

#[derive(Args)]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::command(), "invaria", &mut script);
        Output::default().write(session, |out| out.write_all(&script))?;
        Ok(Exit::Done)
    }
}

#[cfg(test)]
mod tests {
    use clap::error::ErrorKind;

    use super::super::{command, spelled_out};
    use super::*;

    #[test]
    fn every_command_has_examples_that_parse() {
        let root = command();
        let names = root.get_subcommands().map(Command::get_name);
        for (name, examples) in names.map(|name| (name, examples_of(name))).chain([("", OVERVIEW)])
        {
            assert!(!examples.is_empty(), "{name}");
            for (line, _) in examples {
                let words = shlex::split(&format!("invaria {line}")).unwrap().into_iter();
                let words = words.take_while(|word| word != "<" && word != ">").map(Into::into);
                let error = command().try_get_matches_from(spelled_out(words.collect())).err();
                assert!(error.is_none_or(|own| own.kind() == ErrorKind::DisplayHelp), "{line}");
            }
        }
    }
}
