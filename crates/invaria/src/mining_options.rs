//! The options that say which facts to look for in samples.

use clap::Args;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use invaria_base::Diagnostic;
use invaria_logic::{Scope, Sort};
use invaria_mine::{Families, Family, Settings};

/// Which facts to look for, and how sure to be of them.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Kinds of fact")]
pub struct MiningOptions {
    /// Look only for these families of facts
    #[arg(long, value_name = "FAMILY", value_delimiter = ',', value_parser = family())]
    pub only: Vec<Family>,

    /// Do not look for these families
    #[arg(long, value_name = "FAMILY", value_delimiter = ',', value_parser = family())]
    #[arg(hide_possible_values = true)]
    pub without: Vec<Family>,

    /// The highest degree of an equality [default: up to 7, as the number of variables allows]
    #[arg(long, value_name = "N", value_parser = up_to(32))]
    pub degree: Option<usize>,

    /// The most terms in an inequality [default: 2]
    #[arg(long, value_name = "N", value_parser = up_to(8))]
    pub inequality_terms: Option<usize>,

    /// The largest coefficient in an inequality [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=32))]
    pub inequality_coefficients: Option<u32>,

    /// The highest degree of a term in an inequality [default: 1]
    #[arg(long, value_name = "N", value_parser = up_to(7))]
    pub inequality_degree: Option<usize>,

    /// A term to treat like a variable, such as '2^n' or 'log2(n)'
    #[arg(long = "term", value_name = "TERM", allow_hyphen_values = true)]
    pub terms: Vec<String>,

    /// A condition to look for facts under, such as 'size > 0'
    #[arg(long = "split", value_name = "FORMULA", allow_hyphen_values = true)]
    pub conditions: Vec<String>,

    /// How unlikely it must be that chance explains a fact, from 0 to 1 [default: 0.99]
    #[arg(long, value_name = "P", value_parser = probability)]
    pub confidence: Option<f64>,

    /// Print also the likely facts that the others imply
    #[arg(long)]
    pub keep_implied: bool,
}

impl MiningOptions {
    /// These options as the miner takes them.
    pub fn settings(&self) -> Settings {
        let default = Settings::default();
        let only = if self.only.is_empty() { Family::ALL } else { &self.only };
        Settings {
            families: Families::only(only.iter().copied()).without(self.without.iter().copied()),
            degree: self.degree,
            inequality_terms: self.inequality_terms.unwrap_or(default.inequality_terms),
            inequality_coefficients: (self.inequality_coefficients)
                .unwrap_or(default.inequality_coefficients),
            inequality_degree: self.inequality_degree.unwrap_or(default.inequality_degree),
            terms: self.terms.clone(),
            conditions: self.conditions.clone(),
            confidence: self.confidence.unwrap_or(default.confidence),
            keep_implied: self.keep_implied,
            ..default
        }
    }

    /// A warning for each `--term` and `--split` that none of the `scopes` can read.
    pub(crate) fn unused<'a>(
        &self,
        scopes: impl Iterator<Item = &'a Scope> + Clone,
    ) -> Vec<Diagnostic> {
        let fault = |option: &str, text: &String| {
            let faults = scopes.clone().map(|scope| match scope.parse(text) {
                Err(error) => Some((error.column, error.to_string())),
                Ok(term) if option == "split" && term.sort() != Sort::Bool => {
                    Some((usize::MAX, "it is no condition".into()))
                }
                Ok(_) => None,
            });
            // The point that reads furthest is the one that was meant.
            let (_, why) = faults.collect::<Option<Vec<_>>>()?.into_iter().max()?;
            Some(Diagnostic::new(format!("--{option} '{text}' was used nowhere: {why}")))
        };
        let terms = self.terms.iter().filter_map(|text| fault("term", text));
        terms.chain(self.conditions.iter().filter_map(|text| fault("split", text))).collect()
    }
}

fn family() -> impl TypedValueParser<Value = Family> {
    let names = PossibleValuesParser::new(Family::ALL.iter().map(|family| family.name()));
    names.try_map(|name| name.parse())
}

fn up_to(limit: u64) -> RangedU64ValueParser<usize> {
    (1..=limit).into()
}

/// Reads a number from 0 to 1.
pub fn probability(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|p| (0.0..=1.0).contains(p)).ok_or("expected a number from 0 to 1")
}
