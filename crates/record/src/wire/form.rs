//! Reads messages. Their format is version 2 of Python's `marshal`, which the slowest of the
//! runtimes writes in C and the others in a few lines.

use std::borrow::Cow;

use invaria_math::Int;

/// No runtime nests its messages deeper, at the greatest depth that can be asked for.
const MAX_NESTING: usize = 64;

/// A message, or a part of one.
#[derive(Debug, PartialEq)]
pub enum Form<'a> {
    Null,
    /// A value that was not read.
    Unknown,
    Bool(bool),
    Int(i64),
    Big(Int),
    Float(f64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Tuple(Vec<Form<'a>>),
}

/// Why no message could be read.
#[derive(Debug, PartialEq)]
pub enum Fault {
    /// The rest of it has not yet come.
    Unfinished,
    Malformed,
}

impl<'a> Form<'a> {
    /// Takes a message from the start of `bytes`.
    pub fn read(bytes: &mut &'a [u8]) -> Result<Form<'a>, Fault> {
        let mut rest = *bytes;
        let form = read(&mut rest, 0)?;
        *bytes = rest;
        Ok(form)
    }

    pub fn text(&self) -> Option<Cow<'a, str>> {
        if let Form::Text(bytes) = self { Some(String::from_utf8_lossy(bytes)) } else { None }
    }

    pub fn parts(&self) -> &[Form<'a>] {
        if let Form::Tuple(parts) = self { parts } else { &[] }
    }

    pub fn texts(&self) -> Vec<String> {
        self.parts().iter().filter_map(|part| Some(part.text()?.into_owned())).collect()
    }
}

fn read<'a>(bytes: &mut &'a [u8], nesting: usize) -> Result<Form<'a>, Fault> {
    let count = |bytes: &mut &[u8]| Ok(u32::from_le_bytes(take(bytes)?) as usize);
    let counted = |bytes: &mut &'a [u8]| {
        let length = count(bytes)?;
        bytes.split_off(..length).ok_or(Fault::Unfinished)
    };
    Ok(match take(bytes)? {
        [b'N'] => Form::Null,
        [b'.'] => Form::Unknown,
        [b'T'] => Form::Bool(true),
        [b'F'] => Form::Bool(false),
        [b'i'] => Form::Int(i32::from_le_bytes(take(bytes)?).into()),
        [b'I'] => Form::Int(i64::from_le_bytes(take(bytes)?)),
        [b'l'] => long(bytes)?,
        [b'g'] => Form::Float(f64::from_le_bytes(take(bytes)?)),
        [b'u'] => Form::Text(counted(bytes)?),
        [b's'] => Form::Bytes(counted(bytes)?),
        [b'(' | b'['] if nesting < MAX_NESTING => {
            let length = count(bytes)?;
            let mut parts = Vec::with_capacity(length.min(bytes.len()));
            for _ in 0..length {
                parts.push(read(bytes, nesting + 1)?);
            }
            Form::Tuple(parts)
        }
        _ => return Err(Fault::Malformed),
    })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Fault> {
    let (first, rest) = bytes.split_first_chunk().ok_or(Fault::Unfinished)?;
    *bytes = rest;
    Ok(*first)
}

/// An integer as digits to base 2^15, after their count, which has the sign.
fn long<'a>(bytes: &mut &[u8]) -> Result<Form<'a>, Fault> {
    const MAX_DIGITS: usize = 256;
    let count = i32::from_le_bytes(take(bytes)?);
    let digits = bytes.split_off(..2 * count.unsigned_abs() as usize).ok_or(Fault::Unfinished)?;
    let digits = digits.as_chunks().0.iter().rev().map(|&digit| u16::from_le_bytes(digit));
    let signed = digits.map(|digit| i64::from(digit) * i64::from(count.signum()));
    Ok(match signed.len() {
        ..=4 => Form::Int(signed.fold(0, |sum, digit| sum * (1 << 15) + digit)),
        5..=MAX_DIGITS => Form::Big(
            signed.fold(Int::new(0), |sum, digit| sum * Int::new(1 << 15) + Int::new(digit)),
        ),
        _ => Form::Unknown,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `marshal.dumps((-2**31 - 1, [None, "é"], 2**64), 2)`
    const MESSAGE: &[u8] = b"(\x03\0\0\0l\xfd\xff\xff\xff\x01\0\0\0\x02\0[\x02\0\0\0N\
        u\x02\0\0\0\xc3\xa9l\x05\0\0\0\0\0\0\0\0\0\0\0\x10\0";

    #[test]
    fn a_message_is_read_only_once_it_is_whole() {
        for end in 0..MESSAGE.len() {
            assert_eq!(Form::read(&mut &MESSAGE[..end]), Err(Fault::Unfinished));
        }
        let list = Form::Tuple(vec![Form::Null, Form::Text("é".as_bytes())]);
        let parts = vec![Form::Int(-(1 << 31) - 1), list, Form::Big(Int::power_of_two(64))];
        assert_eq!(Form::read(&mut { MESSAGE }), Ok(Form::Tuple(parts)));
    }

    #[test]
    fn endless_nesting_is_refused() {
        assert_eq!(Form::read(&mut &b"(\x01\0\0\0".repeat(100)[..]), Err(Fault::Malformed));
    }
}
