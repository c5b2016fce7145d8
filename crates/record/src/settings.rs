//! What to watch, and how closely.

use std::num::NonZeroU64;

use invaria_logic::{Scope, Var};
use invaria_trace::Patterns;

use crate::Language;

/// What every recorder honours.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The languages to record. With none, they follow from the command.
    pub languages: Vec<Language>,
    /// Whether the program's standard output goes to standard error.
    pub divert_output: bool,
    /// Which points to watch, by name.
    pub points: Patterns,
    /// Which variables to keep, by name.
    pub variables: Patterns,
    /// How many references to follow from a variable: at 2, `this.head.value` is the deepest.
    pub depth: usize,
    /// The longest sequence whose elements are captured. Of a longer one, only the size is.
    pub max_elements: usize,
    /// The number of calls of a function after which it is watched ever more seldom. The gaps are
    /// irregular, so that they do not fall in step with a pattern in the program.
    pub sample: Option<NonZeroU64>,
    /// Whether to watch every call even of a function that is costly to watch.
    pub every_call: bool,
    /// Whether the contents of strings may be kept.
    pub strings: bool,
    /// The points that the run is checked against.
    pub expected: Vec<Expected>,
}

/// A saved point.
#[derive(Clone, Debug)]
pub struct Expected {
    /// Its name.
    pub name: String,
    /// The variables that its facts need.
    pub scope: Scope,
    /// Those that are known to have had a value in every sample.
    pub complete: Vec<Var>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            languages: Vec::new(),
            divert_output: false,
            points: Patterns::default(),
            variables: Patterns::default(),
            depth: 2,
            max_elements: 256,
            sample: None,
            every_call: false,
            strings: false,
            expected: Vec::new(),
        }
    }
}

/// Words that mark a secret wherever they stand in a name.
const SECRET_PARTS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "credential",
    "apikey",
    "accesskey",
    "privatekey",
    "privkey",
    "secretkey",
    "signingkey",
    "encryptionkey",
    "sessionid",
    "sessionkey",
    "cardnumber",
    "creditcard",
];

/// Words that do so only where they end a word of the name: `authToken`, but not `tokenizer`.
const SECRET_ENDINGS: &[&str] = &["secret", "secrets", "token", "cookie", "cookies"];

/// Words that do so only on their own: `user_pin`, but not `spin`.
const SECRET_WORDS: &[&str] =
    &["auth", "authorization", "bearer", "cvv", "jwt", "otp", "pin", "pw", "pwd", "salt", "ssn"];

/// Whether `name` is named like a secret. Such a variable is never read.
pub fn is_secret(name: &str) -> bool {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if !letter.is_alphabetic() || letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase().filter(|letter| letter.is_alphabetic()));
        previous = letter;
    }
    let joined = spaced.replace(' ', "");
    SECRET_PARTS.iter().any(|part| joined.contains(part))
        || spaced.split(' ').any(|word| {
            SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_in_every_spelling() {
        for name in ["password", "DB_PASSWD", "apiKey", "self._api_key", "JWTToken", "pin2"] {
            assert!(is_secret(name), "{name}");
        }
        for name in ["tokenizer", "tokens", "key", "spin", "author", "secretary", "passes"] {
            assert!(!is_secret(name), "{name}");
        }
    }
}
