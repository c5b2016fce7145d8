//! The options that choose points and variables by name, in a trace or in a recorded run.

use clap::Args;
use invaria_trace::Patterns;
use regex::Regex;

/// Which points and variables to take. The default is all that the source offers.
#[derive(Clone, Debug, Default, Args)]
pub struct Selection {
    /// Take only the points whose names match
    #[arg(long, value_name = "REGEX")]
    pub select: Vec<Regex>,

    /// Leave out the points whose names match
    #[arg(long, value_name = "REGEX")]
    pub omit: Vec<Regex>,

    /// Take only the variables whose names match
    #[arg(long, value_name = "REGEX")]
    pub select_var: Vec<Regex>,

    /// Leave out the variables whose names match
    #[arg(long, value_name = "REGEX")]
    pub omit_var: Vec<Regex>,
}

impl Selection {
    /// The choice of points.
    pub fn points(&self) -> Patterns {
        Patterns { select: self.select.clone(), omit: self.omit.clone() }
    }

    /// The choice of variables.
    pub fn variables(&self) -> Patterns {
        Patterns { select: self.select_var.clone(), omit: self.omit_var.clone() }
    }
}
