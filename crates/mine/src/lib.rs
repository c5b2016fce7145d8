//! From samples to the facts that they suggest: one module per family.
