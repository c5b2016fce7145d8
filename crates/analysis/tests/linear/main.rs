//! The linear engines, from source text to checked facts.

mod models;
mod sufficient;
