//! Columns that are computed from other columns.

use invaria_logic::Term;

use crate::view::Table;

/// Each stage sees the columns of those before it. A term is missing where it has no value.
const STAGES: &[fn(&Table) -> Vec<Term>] = &[given];

/// Adds the derived columns.
pub fn extend(table: &mut Table) {
    for stage in STAGES {
        stage(table).into_iter().for_each(|term| table.derive(term));
    }
}

/// The user's terms, as far as the point has their names.
fn given(table: &Table) -> Vec<Term> {
    let scope = &table.job.point.scope;
    table.job.settings.terms.iter().filter_map(|text| scope.parse(text).ok()).collect()
}
