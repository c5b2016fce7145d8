//! `invaria dig`: DIG's flags and DIG's output.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use invaria::guard::{self, Baseline};
use invaria::report::dig::{Line, Listing, Shape};
use invaria::{Diagnostic, InputKind, MiningOptions, Options, ProgramOptions, Report};
use invaria_base::replace_file;
use invaria_math::Rat;
use invaria_mine::Family;

use super::output::{Output, spare_inputs};
use super::{Exit, Session, message};

/// The highest degree that DIG chooses by itself.
const MAX_DEGREE: usize = 7;

/// Each flag takes one dash or two, and any prefix that no other has.
#[derive(Args)]
#[command(infer_long_args = true, rename_all = "snake_case", args_override_self = true)]
pub struct Dig {
    /// A C program or a trace
    inputs: PathBuf,

    /// The seed of all random choices
    #[arg(long, value_name = "NUMBER", allow_negative_numbers = true)]
    seed: Option<f64>,
    /// The highest degree of an equality
    #[arg(long, value_name = "N", value_parser = up_to(32))]
    maxdeg: Option<usize>,
    /// Choose the highest degree that has at most N monomials
    #[arg(long, value_name = "N")]
    maxterm: Option<usize>,
    /// Keep an inequality only if its constant is at most N in size
    #[arg(long, value_name = "N")]
    iupper: Option<u32>,
    /// The highest degree of a term in an inequality
    #[arg(long, value_name = "N", value_parser = up_to(7))]
    ideg: Option<usize>,
    /// The most terms in an inequality
    #[arg(long, value_name = "N", value_parser = up_to(8))]
    iterms: Option<usize>,
    /// The largest coefficient in an inequality
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=32))]
    icoefs: Option<u32>,
    /// More terms to treat like variables, between semicolons
    #[arg(long, value_name = "TERMS", value_delimiter = ';', allow_hyphen_values = true)]
    uterms: Vec<String>,
    /// Look only for these kinds
    #[arg(long, visible_alias = "only", value_name = "KINDS", value_delimiter = ',')]
    types: Vec<Type>,
    /// No equalities
    #[arg(long)]
    noeqts: bool,
    /// No inequalities
    #[arg(long)]
    noieqs: bool,
    /// No facts with min or max
    #[arg(long)]
    nominmaxplus: bool,
    /// No congruences
    #[arg(long)]
    nocongruences: bool,
    /// No relations between arrays
    #[arg(long)]
    noarrays: bool,
    /// Keep the facts that others imply
    #[arg(long)]
    nosimplify: bool,
    /// Drop the facts that this trace breaks
    #[arg(long, value_name = "FILE")]
    test_tracefile: Option<PathBuf>,
    /// Also write the results to FILE, a line for each location
    #[arg(long, value_name = "FILE")]
    writeresults: Option<PathBuf>,
    /// Write the states of a program's runs to FILE, as a trace
    #[arg(long, value_name = "FILE")]
    writevtraces: Option<PathBuf>,
    /// Only run the program, and prove nothing
    #[arg(long)]
    noss: bool,
    /// Fail if a fact that is not proved was checked to a lesser depth than this
    #[arg(long, value_name = "N")]
    se_maxdepth: Option<u32>,

    #[command(flatten)]
    _idle: Idle,
    #[command(flatten)]
    unsupported: Unsupported,
}

/// The flags that cannot change the result.
#[derive(Args)]
#[command(rename_all = "snake_case", next_help_heading = "Accepted, and without effect")]
struct Idle {
    #[arg(long, value_name = "N")]
    log_level: Option<u8>,
    #[arg(long, value_name = "DIR")]
    tmpdir: Option<PathBuf>,
    #[arg(long, value_name = "N")]
    se_mindepth: Option<u32>,
    #[arg(long, value_name = "N")]
    se_budget: Option<f64>,
    #[arg(long)]
    nomp: bool,
    #[arg(long)]
    nopreposts: bool,
    #[arg(long)]
    nofilter: bool,
    #[arg(long)]
    noincrdepth: bool,
    #[arg(long)]
    norecurrencemp: bool,
    #[arg(long)]
    dosolverstats: bool,
}

/// The flags that are known only so that they can be refused by name.
#[derive(Args)]
#[command(rename_all = "snake_case")]
struct Unsupported {
    #[arg(long, hide = true)]
    writesstates: Option<PathBuf>,
    #[arg(long, hide = true)]
    readsstates: Option<PathBuf>,
    #[arg(long, hide = true)]
    benchmark_times: Option<u32>,
    #[arg(long, hide = true)]
    benchmark_dir: Option<PathBuf>,
    /// These two act only on a program, and only with -noss.
    #[arg(long, hide = true)]
    nrandinps: Option<u32>,
    #[arg(long = "inpMaxV", hide = true)]
    inp_max_v: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Type {
    #[value(alias = "recurrence")]
    Eqt,
    Ieq,
    Minmax,
    Congruence,
    Array,
}

fn up_to(limit: u64) -> RangedU64ValueParser<usize> {
    (1..=limit).into()
}

/// Gives each of DIG's flags among `arguments` the two dashes that the parser wants.
pub fn double_dashes(arguments: &mut [OsString]) {
    let mut is_terms = false;
    for argument in arguments {
        let name = argument.to_str().and_then(|text| text.strip_prefix('-')).filter(|_| !is_terms);
        let name = name.unwrap_or_default().to_owned();
        is_terms = name.trim_start_matches('-').starts_with('u') && !name.contains('=');
        if name.starts_with(char::is_alphabetic) && name != "h" {
            *argument = format!("--{name}").into();
        }
    }
}

impl Dig {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        let inputs = [self.inputs.clone()];
        let read: Vec<_> = inputs.iter().chain(&self.test_tracefile).cloned().collect();
        spare_inputs(self.writeresults.as_deref(), &read)?;
        spare_inputs(self.writevtraces.as_deref(), &read)?;
        let mut options = session.attach(self.options()?);
        let mut report = invaria::infer(&inputs, &options)?;
        // The number of variables is known only now.
        if let (Some(monomials), None) = (self.maxterm, self.maxdeg) {
            options.mining.degree = Some(degree_within(monomials, &report));
            report = invaria::infer(&inputs, &options)?;
        }
        // A program with vtrace calls asks about those places only.
        let is_marked = |name: &str| name.starts_with("vtrace");
        if options.input == Some(InputKind::C)
            && report.points.iter().any(|own| is_marked(&own.name))
        {
            report.points.retain(|own| is_marked(&own.name));
        }
        let depths =
            report.points.iter().flat_map(|point| &point.invariants).filter_map(|fact| fact.depth);
        if let Some(depth) = depths.min().filter(|&depth| Some(depth) < self.se_maxdepth) {
            let why = format!("some facts are not proved, and were checked only to depth {depth}");
            return Err(Diagnostic::new(format!("-se_maxdepth cannot be met: {why}")));
        }
        if let Some(trace) = &self.test_tracefile {
            drop_broken(&mut report, trace, options)?;
        }

        let (kinds, limit) = (self.kinds(), self.iupper.map(Rat::from));
        let listing = Listing::of(&report, |line: &Line| {
            kinds.iter().any(|&(_, shape)| shape == line.shape)
                && line
                    .bound
                    .as_ref()
                    .zip(limit.as_ref())
                    .is_none_or(|(own, most)| own.abs() <= *most)
        });
        Output::default().write(session, |out| listing.write(out))?;
        if let Some(path) = &self.writeresults {
            replace_file(path, |out| listing.write_results(out))?;
        }
        let reason =
            report.reason.iter().map(|reason| Diagnostic::new(format!("incomplete: {reason}")));
        let notes = report.warnings.iter().chain(&report.notes).cloned();
        notes.chain(reason).for_each(|note| message::warning(&note));
        Ok(Exit::of(&report))
    }

    /// The kinds of fact that are wanted.
    fn kinds(&self) -> Vec<(Family, Shape)> {
        let all = [
            (Type::Eqt, self.noeqts, Family::Equality, Shape::Equality),
            (Type::Ieq, self.noieqs, Family::Inequality, Shape::Inequality),
            (Type::Minmax, self.nominmaxplus, Family::MinMax, Shape::MinMax),
            (Type::Congruence, self.nocongruences, Family::Congruence, Shape::Congruence),
            (Type::Array, self.noarrays, Family::Array, Shape::Array),
        ];
        let is_named = |own| self.types.is_empty() || self.types.contains(&own);
        let wanted = all.into_iter().filter(|&(own, is_off, ..)| !is_off && is_named(own));
        wanted.map(|(.., family, shape)| (family, shape)).collect()
    }

    fn options(&self) -> Result<Options, Diagnostic> {
        let Unsupported {
            writesstates,
            readsstates,
            benchmark_times,
            benchmark_dir,
            nrandinps,
            inp_max_v,
        } = &self.unsupported;
        let input = InputKind::of(&self.inputs).unwrap_or(InputKind::Csv);
        if input == InputKind::C && self.noss && (nrandinps.is_some() || inp_max_v.is_some()) {
            return Err(Diagnostic::new(
                "-nrandinps and -inpMaxV are not supported: inputs are chosen by what they reach",
            ));
        } else if writesstates.is_some() || readsstates.is_some() {
            return Err(Diagnostic::new(
                "-writesstates and -readsstates are not supported: symbolic states are not kept",
            ));
        } else if benchmark_times.is_some() || benchmark_dir.is_some() || self.inputs.is_dir() {
            return Err(Diagnostic::new(
                "-benchmark_times, -benchmark_dir and folders of results are not supported",
            ));
        } else if self.inputs.extension().is_some_and(|own| own == "java" || own == "class") {
            return Err(Diagnostic::file(
                &self.inputs,
                "for Java, use `invaria record -- java ...`",
            ));
        }
        let kinds = self.kinds();
        let is_unwanted = |family: &Family| kinds.iter().all(|(own, _)| own != family);
        let mining = MiningOptions {
            without: Family::ALL.iter().copied().filter(is_unwanted).collect(),
            degree: self.maxdeg,
            inequality_terms: self.iterms,
            inequality_coefficients: self.icoefs,
            inequality_degree: self.ideg,
            terms: self.uterms.iter().filter(|own| !own.trim().is_empty()).cloned().collect(),
            keep_implied: self.nosimplify,
            ..MiningOptions::default()
        };
        Ok(Options {
            input: Some(input),
            program: ProgramOptions {
                no_check: self.noss,
                save_trace: self.writevtraces.clone(),
                ..ProgramOptions::default()
            },
            seed: self
                .seed
                .map_or(0, |seed| if seed.fract() == 0.0 { seed as u64 } else { seed.to_bits() }),
            mining,
            ..Options::default()
        })
    }
}

/// The highest degree at which the widest point of `report` has at most so many `monomials`.
fn degree_within(monomials: usize, report: &Report) -> usize {
    let variables = report.points.iter().map(|point| point.scope().len()).max().unwrap_or(0);
    let counts = (1..=MAX_DEGREE).scan(1, |count: &mut usize, degree| {
        *count = count.saturating_mul(variables + degree) / degree;
        Some(*count)
    });
    counts.take_while(|&count| count <= monomials).count().max(1)
}

fn drop_broken(report: &mut Report, trace: &PathBuf, options: Options) -> Result<(), Diagnostic> {
    let options = Options { input: Some(InputKind::Csv), ..options };
    let baseline = Baseline::from(report.clone());
    let checked = guard::check(&baseline, std::slice::from_ref(trace), &options)?;
    for (point, checked) in report.points.iter_mut().zip(checked.points) {
        point.invariants = checked.invariants.into_iter().filter(|fact| !fact.fails()).collect();
    }
    report.warnings.extend(checked.warnings);
    checked.reason.into_iter().for_each(|reason| report.cut_short(reason));
    Ok(())
}
