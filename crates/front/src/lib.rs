//! One module per source language, each lowered to the one program form.

pub mod banal;
pub mod c;
pub mod horn;
pub mod sting;
mod tokens;
