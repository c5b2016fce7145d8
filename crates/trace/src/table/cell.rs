//! The values that the text of a cell spells.

use std::borrow::Cow;

use invaria_logic::Value;
use invaria_math::{Int, Rat};

/// The most characters in a number. Arithmetic on longer ones would take too long.
const MAX_DIGITS: usize = 10_000;
/// What R, pandas, databases and spreadsheets write for a missing number.
const MISSING_WORDS: [&str; 8] = ["NA", "N/A", "#N/A", "<NA>", "null", "None", "\\N", "-"];
/// What stands between groups of digits, besides a point or a comma.
const THIN_GAPS: [char; 4] = ['\u{a0}', '\u{202f}', '\'', ' '];

/// A cell that is not empty.
pub enum Cell<'a> {
    /// Text that may spell any value.
    Bare(Cow<'a, str>),
    /// Text that its format marks as a string.
    String(Cow<'a, str>),
    List(List),
}

impl Cell<'_> {
    pub fn into_owned(self) -> Cell<'static> {
        match self {
            Cell::Bare(text) => Cell::Bare(text.into_owned().into()),
            Cell::String(text) => Cell::String(text.into_owned().into()),
            Cell::List(list) => Cell::List(list),
        }
    }

    #[inline]
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Cell::Bare(text) | Cell::String(text) => Cow::Borrowed(text),
            Cell::List(list) => Value::Sequence(list.items[..].into()).to_string().into(),
        }
    }
}

/// A list, with any lists in it laid end to end.
#[derive(Default)]
pub struct List {
    pub items: Vec<Value>,
    /// The length of each inner list, if they are all alike.
    pub width: Option<usize>,
}

/// The integer of at most 18 digits at the start of `bytes`, and its length.
#[inline(always)]
pub fn leading_word(bytes: &[u8]) -> Option<(i64, usize)> {
    let start = usize::from(bytes.first() == Some(&b'-'));
    let (mut value, mut end) = (0, start);
    // Eight digits at once, without a branch on how many there are (Lemire's method).
    if let Some(&chunk) = bytes[start..].first_chunk() {
        let digits = u64::from_le_bytes(chunk) ^ 0x3030_3030_3030_3030;
        let others = (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080;
        let count = others.trailing_zeros() / 8;
        let digits = digits.checked_shl(64 - 8 * count)?;
        let pairs = (digits.wrapping_mul(2561) >> 8) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs.wrapping_mul(6_553_601) >> 16) & 0x0000_ffff_0000_ffff;
        value = (fours.wrapping_mul(42_949_672_960_001) >> 32) as i64;
        end += count as usize;
    }
    while let Some(digit @ b'0'..=b'9') = bytes.get(end) {
        value = value.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
        end += 1;
    }
    (1..=18).contains(&(end - start)).then(|| (value * (1 - 2 * start as i64), end))
}

/// The short decimal that `text` spells, as a count of units and the places of one unit.
#[inline]
pub fn decimal(text: &str) -> Option<(i64, u32)> {
    let (whole, length) = leading_word(text.as_bytes())?;
    let [b'.', fraction @ ..] = &text.as_bytes()[length..] else {
        return (length == text.len()).then_some((whole, 0));
    };
    let (part, places) = leading_word(fraction)?;
    let part = if text.starts_with('-') { -part } else { part };
    let units = whole.checked_mul(10_i64.checked_pow(places as u32)?)?.checked_add(part)?;
    (places == fraction.len() && fraction[0] != b'-').then_some((units, places as u32))
}

/// The number that `text` spells, exactly. `decimal_mark` settles what `1,234` and `1.234` mean.
pub fn number(text: &str, decimal_mark: Option<u8>) -> Option<Value> {
    if decimal_mark != Some(b',')
        && let Some(value) = plain_number(text)
    {
        return Some(value);
    }
    let text = text.replace('\u{2212}', "-");
    let mark = mark_shown_by(&text).or(decimal_mark).map(char::from);
    let (whole, fraction) = mark.and_then(|mark| text.split_once(mark)).unwrap_or((&text, ""));
    let group_mark = mark.map(|mark| if mark == '.' { ',' } else { '.' });
    let is_gap = |c| THIN_GAPS.contains(&c) || Some(c) == group_mark;
    if whole.contains(is_gap) && !is_grouped(whole, is_gap) {
        return plain_number(&text);
    }
    let point = if fraction.is_empty() { "" } else { "." };
    plain_number(&format!("{}{point}{fraction}", whole.replace(is_gap, "")))
}

/// A number as programs write it: `-12`, `0x1f`, `.5`, `3e2`, `3/7`, `nan` or `inf`.
pub fn plain_number(text: &str) -> Option<Value> {
    if let Some((units, places)) = decimal(text) {
        return Some(Rat::new(units.into(), 10_i64.pow(places).into()).into());
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if text.len() > MAX_DIGITS {
        None
    } else if let Some(digits) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        u128::from_str_radix(digits, 16).ok().map(|value| Int::from(value).into())
    } else if unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        text.strip_prefix('+').unwrap_or(text).parse::<Rat>().ok().map(Value::from)
    } else {
        text.parse::<f64>().ok().map(Value::from)
    }
}

/// The decimal mark of the number `text`, if it can have only one of the two.
pub fn mark_shown_by(text: &str) -> Option<u8> {
    let last = text.rfind(['.', ','])?;
    let (mark, before) = (text.as_bytes()[last], &text[..last]);
    let digits = text.trim_start_matches(['+', '-']).split(['e', 'E']).next()?;
    if !digits.chars().all(|c| c.is_ascii_digit() || ".,".contains(c) || THIN_GAPS.contains(&c)) {
        None
    } else if before.contains(char::from(mark)) {
        // With points, this is more often an address or a date than millions.
        (mark == b',' && is_grouped(before, |c| c == ',')).then_some(b'.')
    } else {
        (!is_grouped(text, |c| c == char::from(mark))).then_some(mark)
    }
}

/// Whether `text` is an integer whose digits stand in threes.
fn is_grouped(text: &str, is_gap: impl Fn(char) -> bool) -> bool {
    let mut groups = text.trim_start_matches(['+', '-']).split(is_gap);
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    groups.next().is_some_and(|g| (1..=3).contains(&g.len()) && digits(g) && !g.starts_with('0'))
        && groups.all(|group| group.len() == 3 && digits(group))
}

/// Whether a person would take `text` for a number, as with `$12`, `(3.5)`, `40 ms` or `1,234`.
pub fn resembles_number(text: &str) -> bool {
    let start = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let core = start.trim_end_matches(|c: char| !c.is_numeric());
    start.len() - core.len() <= 4 && number(core, Some(b'.')).or(number(core, Some(b','))).is_some()
}

pub fn truth(text: &str) -> Option<Value> {
    let truth = text.eq_ignore_ascii_case("true");
    (truth || text.eq_ignore_ascii_case("false")).then_some(Value::Bool(truth))
}

/// Whether `text` says that there is no value, in a column that is not one of text.
pub fn is_missing_word(text: &str) -> bool {
    MISSING_WORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether `text` looks like a value rather than the name of a column.
pub fn is_datum(text: &str) -> bool {
    let is_finite = |value| !matches!(value, Value::Float(_));
    number(text, Some(b'.')).is_some_and(is_finite)
        || truth(text).is_some()
        || text.starts_with('[') && super::json::list(text).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_read_as_the_standard_library_reads_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let word = random.i64(..) >> random.u32(4..64);
            let text =
                format!("{word}{}", random.choice(["", ",", ":12345678", "/é,1234"]).unwrap());
            assert_eq!(leading_word(text.as_bytes()), Some((word, word.to_string().len())));
        }
        for text in ["", "-", "-,12345678", "x12345678", "1234567890123456789"] {
            assert_eq!(leading_word(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn numbers_are_exact_in_any_notation_and_never_guessed() {
        let (point, comma) = (Some(b'.'), Some(b','));
        for (text, mark, value) in [
            ("-0.25", None, Some("-0.25")),
            ("12.0", None, Some("12")),
            ("+3e2", None, Some("300")),
            ("0x1F", None, Some("31")),
            ("\u{2212}7", None, Some("-7")),
            ("0.30000000000000004", None, Some("0.30000000000000004")),
            ("12,5", None, Some("12.5")),
            ("1,5E-02", comma, Some("0.015")),
            ("1.234,5", None, Some("1234.5")),
            ("1\u{a0}234,5", None, Some("1234.5")),
            ("1,234,567", None, Some("1234567")),
            ("1,234", point, Some("1234")),
            ("1,234", comma, Some("1.234")),
            ("1.234", comma, Some("1234")),
            ("1,234", None, None),
            ("192.168.100.200", None, None),
            ("1,2,3", point, None),
            ("1.-5", None, None),
            ("1 2", None, None),
            (".", None, None),
        ] {
            assert_eq!(number(text, mark).map(|n| n.to_string()).as_deref(), value, "{text}");
        }
    }
}
