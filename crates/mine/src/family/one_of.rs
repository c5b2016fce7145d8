//! Variables that take only a few values.

use invaria_logic::{Sort, Term, Value};

use crate::evidence::{COIN, Proposals};
use crate::series::Series;
use crate::view::View;

/// The largest set.
const MAX_VALUES: usize = 8;

pub fn propose(view: &View, found: &mut Proposals) {
    let kind = |own: &Series| matches!(own.sort, Sort::Int | Sort::Real | Sort::String);
    for own in view.singles(kind) {
        let bounds_say_it = own.is_whole() && span(own) == Some(own.levels.len() as f64 - 1.0);
        if own.levels.len() <= MAX_VALUES && !bounds_say_it {
            found
                .add(evidence(own), || Term::any(own.levels.iter().map(|level| own.equals(level))));
        }
    }
}

fn span(own: &Series) -> Option<f64> {
    Some(own.levels.last()?.to_f64()? - own.levels.first()?.to_f64()?)
}

/// The evidence that a series has shown all its values: a value that is as common as the rarest
/// of them would have turned up. Each value that it has makes another more likely.
pub fn evidence(own: &Series) -> f64 {
    if own.levels.len() > MAX_VALUES {
        return 0.0;
    }
    // Any string may be null. Where it is not, it is a constant like any other.
    if let ([Value::Text(_), Value::Null], &[rows, _])
    | ([Value::Null, Value::Text(_)], &[_, rows]) = (&own.levels[..], &own.counts[..])
    {
        return 2.0 + f64::from(rows) * COIN;
    }
    let rarest = own.counts.iter().min().map_or(0.0, |&count| count.into());
    0.6 * rarest - (own.levels.len() - 1) as f64 / 2.0
}
