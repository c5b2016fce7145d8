//! Numbers, characters and strings.

use invaria_math::{Int, Rat};

use super::{Parsed, Parser};
use crate::c::lexer::{Class, Span};
use crate::c::tree::{Expr, ExprKind};
use crate::c::types::{Integer, Kind, Length, Precision, Rank, Type};

impl Parser<'_> {
    pub(super) fn number(&mut self) -> Parsed<Expr> {
        let at = self.at;
        let text = self.advance().replace('\'', "").to_ascii_lowercase();
        if text.ends_with(['i', 'j']) || text.ends_with("if") || text.ends_with("il") {
            return Err(self.unsupported(at, "a complex number"));
        }
        let is_float = text.contains(['.', if text.starts_with("0x") { 'p' } else { 'e' }]);
        let read = if is_float { float(&text) } else { self.integer(&text) };
        let (kind, ty) = read.ok_or_else(|| self.error_at(at, "this is not a valid number"))?;
        Ok(Expr::new(kind, ty, self.since(at)))
    }

    fn integer(&self, text: &str) -> Option<(ExprKind, Type)> {
        let digits = text.trim_end_matches(['u', 'l']);
        let suffix = &text[digits.len()..];
        let (radix, digits) = match digits.split_at_checked(2) {
            Some(("0x", rest)) => (16, rest),
            Some(("0b", rest)) => (2, rest),
            _ => (if digits.starts_with('0') { 8 } else { 10 }, digits),
        };
        let value = Int::from(u128::from_str_radix(digits, radix).ok()?);
        let unsigned = suffix.contains('u');
        let ranks = [Rank::Int, Rank::Long, Rank::LongLong, Rank::Int128];
        let ranks = ranks.into_iter().skip(suffix.matches('l').count());
        let mut types =
            ranks.flat_map(|rank| [true, false].map(|sign| self.machine.integer(rank, sign)));
        let allowed = |ty: &Integer| if ty.signed { !unsigned } else { unsigned || radix != 10 };
        let ty = types.find(|ty| allowed(ty) && value <= ty.range().high)?;
        Some((ExprKind::Int(value), ty.into()))
    }

    pub(super) fn character(&mut self) -> Parsed<Expr> {
        let at = self.at;
        let (prefix, quoted) = self.advance().split_once('\'').unwrap_or_default();
        if quoted.contains(char::REPLACEMENT_CHARACTER) {
            return Err(self.unsupported(at, "a character that is not UTF-8"));
        }
        let ty = self.unit_type(prefix);
        let units = decode(&quoted[..quoted.len() - 1], ty.bits);
        let value = match units[..] {
            [] => return Err(self.error_at(at, "this character constant is empty")),
            [unit] => ty.wrap(&unit.into()),
            _ => self.machine.int().wrap(&units.iter().fold(0, |all, unit| all << 8 | unit).into()),
        };
        let ty = if prefix.is_empty() { self.machine.int() } else { ty };
        Ok(Expr::new(ExprKind::Int(value), ty.into(), self.since(at)))
    }

    fn unit_type(&self, prefix: &str) -> Integer {
        match prefix {
            "L" => self.machine.at_least(32, true),
            "U" => self.machine.at_least(32, false),
            "u" => self.machine.integer(Rank::Short, false),
            _ => self.machine.char(),
        }
    }

    /// The code units of the adjacent strings here, and their type.
    pub(super) fn string(&mut self) -> Parsed<(Vec<u32>, Integer)> {
        let mut parts = Vec::new();
        while self.token().class == Class::String {
            parts.extend(self.advance().split_once('"'));
        }
        if parts.iter().any(|(_, text)| text.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(self.unsupported(self.at - 1, "a string that is not UTF-8"));
        }
        let prefix = parts.iter().map(|(prefix, _)| *prefix).max();
        let ty = self.unit_type(prefix.ok_or_else(|| self.expected("a string"))?);
        let units = parts.iter().flat_map(|(_, text)| decode(&text[..text.len() - 1], ty.bits));
        Ok((units.collect(), ty))
    }

    /// The constant array that holds a string.
    pub(super) fn string_object(&mut self, units: &[u32], ty: Integer, span: Span) -> Parsed<Expr> {
        let length = Length::Fixed(units.len() as u64 + 1);
        let id = self.add_object("", Type::from(ty).qualified(true, false).array(length));
        let mut initializer = Vec::new();
        self.spell(units, self.object(id, span), &mut initializer)?;
        let object = &mut self.tree.objects[id];
        (object.is_static, object.initializer) = (true, initializer);
        Ok(Expr::new(ExprKind::Object(id), Type::from(ty).array(length), span))
    }
}

fn float(text: &str) -> Option<(ExprKind, Type)> {
    use Precision::{Double, Extended, Single};
    let suffixes = [
        ("f32x", Double),
        ("f64x", Extended),
        ("f128", Extended),
        ("f32", Single),
        ("f64", Double),
        ("f", Single),
        ("l", Extended),
        ("q", Extended),
        ("", Double),
    ];
    let (text, precision) =
        suffixes.iter().find_map(|(suffix, own)| Some((text.strip_suffix(suffix)?, *own)))?;
    let value = match text.strip_prefix("0x") {
        // Beyond the range of `double`, only the side matters.
        None => match text.parse::<f64>().ok()? {
            _ if precision == Extended => text.parse().ok(),
            f64::INFINITY => Some(Rat::power_of_two(1024)),
            0.0 => Some(Rat::ZERO),
            _ => text.parse().ok(),
        },
        Some(text) => {
            let (digits, exponent) = text.split_once('p')?;
            let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
            let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
            let shift = i64::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i64;
            Some(Rat::from(mantissa) * Rat::power_of_two(shift))
        }
    };
    // A number that only a `long double` can hold may be too large to read.
    let unknown = (precision == Extended).then_some(ExprKind::Unknown);
    Some((value.map(ExprKind::Float).or(unknown)?, Kind::Float(precision).into()))
}

/// The code units, of `bits` each, that the text between two quotes stands for.
fn decode(mut text: &str, bits: u32) -> Vec<u32> {
    let mut units = Vec::new();
    while let Some(mut character) = text.chars().next() {
        text = &text[character.len_utf8()..];
        if character == '\\'
            && let Some(escape) = text.chars().next()
        {
            let (skip, radix, most) = match escape {
                '0'..='7' => (0, 8, 3),
                'x' => (1, 16, usize::MAX),
                'u' => (1, 16, 4),
                'U' => (1, 16, 8),
                _ => (escape.len_utf8(), 16, 0),
            };
            let digits = text[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
            let code = u32::from_str_radix(&text[skip..skip + digits], radix).unwrap_or(0);
            text = &text[skip + digits..];
            character = match escape {
                '0'..='7' | 'x' => {
                    units.push(code);
                    continue;
                }
                'u' | 'U' => char::from_u32(code).unwrap_or_default(),
                'a' => '\x07',
                'b' => '\x08',
                'e' | 'E' => '\x1b',
                'f' => '\x0c',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'v' => '\x0b',
                other => other,
            };
        }
        match bits {
            8 => units.extend(character.encode_utf8(&mut [0; 4]).bytes().map(u32::from)),
            16 => units.extend(character.encode_utf16(&mut [0; 2]).iter().map(|&u| u32::from(u))),
            _ => units.push(character.into()),
        }
    }
    units
}
