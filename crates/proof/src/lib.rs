//! The checker, and the `Proof` that only it can make.
