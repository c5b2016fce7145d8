//! The options that say how C is read.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use invaria_front::c::{self, Aliasing, DataModel, Floats, Line};

/// How to read C. Each field is also a command-line option.
#[derive(Clone, Debug, Default, Args)]
pub struct COptions {
    /// The function where a run starts [default: mainQ, else main, else each function]
    #[arg(long, value_name = "NAME", help_heading = "C")]
    pub entry: Option<String>,

    /// One more place to report, as LINE or FILE:LINE
    #[arg(long, value_name = "LINE", help_heading = "C")]
    pub at: Vec<Line>,

    /// A condition on the parameters of the entry and the globals, such as '0 <= n < 100'
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, help_heading = "C")]
    pub assume: Vec<String>,

    /// A folder to search for headers
    #[arg(short = 'I', value_name = "FOLDER", help_heading = "C")]
    pub include: Vec<PathBuf>,

    /// A macro to define
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = "C")]
    pub define: Vec<String>,

    /// The C compiler, whose preprocessor and type widths are used; `builtin` sees only built-in headers [default: cc]
    #[arg(long, value_name = "COMMAND", help_heading = "C")]
    pub cc: Option<String>,

    /// The widths of long and of pointers [default: the compiler's]
    #[arg(long, value_name = "MODEL", help_heading = "C", value_parser = data_model())]
    pub data_model: Option<DataModel>,

    /// Whether floating point rounds, or is read as exact arithmetic
    #[arg(long, value_name = "MEANING", default_value = "ieee", value_parser = floats())]
    #[arg(help_heading = "C")]
    pub floats: Floats,

    /// Whether a char pointer that is an input may point into objects of any type, or only of its own
    #[arg(long, value_name = "RULE", default_value = "bytes", value_parser = aliasing())]
    #[arg(help_heading = "C")]
    pub aliasing: Aliasing,
}

fn data_model() -> impl TypedValueParser<Value = DataModel> {
    let names = PossibleValuesParser::new(["lp64", "ilp32"]);
    names.map(|name| if name == "lp64" { DataModel::Lp64 } else { DataModel::Ilp32 })
}

fn floats() -> impl TypedValueParser<Value = Floats> {
    let names = PossibleValuesParser::new(["ieee", "real"]);
    names.map(|name| if name == "ieee" { Floats::Ieee } else { Floats::Real })
}

fn aliasing() -> impl TypedValueParser<Value = Aliasing> {
    let names = PossibleValuesParser::new(["bytes", "typed"]);
    names.map(|name| if name == "bytes" { Aliasing::Bytes } else { Aliasing::Typed })
}

impl From<&COptions> for c::Options {
    fn from(options: &COptions) -> c::Options {
        let COptions { entry, at, assume, include, define, cc, data_model, floats, aliasing } =
            options.clone();
        let (includes, defines, lines, assumptions) = (include, define, at, assume);
        c::Options {
            includes,
            defines,
            cc,
            data_model,
            floats,
            aliasing,
            entry,
            lines,
            assumptions,
        }
    }
}
