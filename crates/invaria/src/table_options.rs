//! The options that say how to read tables, where the files leave that open.

use clap::Args;
use invaria_trace::table::{Dialect, Encoding};

/// How to read CSV, TSV and JSON Lines.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Tables")]
pub struct TableOptions {
    /// The column that names each row's program point
    #[arg(long, value_name = "NAME")]
    pub point_column: Option<String>,

    /// A column that holds text, even where that looks like a number
    #[arg(long, value_name = "NAME")]
    pub text_column: Vec<String>,

    /// A word that stands for a missing value, such as -999 or NaN
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    pub missing: Vec<String>,

    /// The character between cells, or `tab` or `space` [default: from the file]
    #[arg(long, value_name = "CHAR", value_parser = separator)]
    pub separator: Option<u8>,

    /// The line of the header, or 0 if there is none [default: from the file]
    #[arg(long, value_name = "LINE")]
    pub header: Option<u64>,

    /// The decimal mark, `.` or `,` [default: from the file]
    #[arg(long, value_name = "CHAR", value_parser = decimal_mark)]
    pub decimal_mark: Option<u8>,

    /// The encoding of the text, such as cp1252 [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
}

impl TableOptions {
    pub(crate) fn dialect(&self) -> Dialect {
        Dialect {
            point_column: self.point_column.clone(),
            separator: self.separator,
            header_line: self.header,
            decimal_mark: self.decimal_mark,
            text_columns: self.text_column.clone(),
            missing_words: self.missing.clone(),
        }
    }
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] if !byte.is_ascii_alphanumeric() && byte != b'"' => Ok(byte),
        _ => Err("expected one ASCII sign, `tab` or `space`"),
    }
}

fn decimal_mark(text: &str) -> Result<u8, &'static str> {
    if let &[mark @ (b'.' | b',')] = text.as_bytes() {
        Ok(mark)
    } else {
        Err("expected `.` or `,`")
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes()).ok_or("no encoding has this name")
}
