//! Guessing and checking, abstract interpretation, verification and preconditions.
