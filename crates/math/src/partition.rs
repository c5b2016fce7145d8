//! Splits a problem into the parts that share no variable.

/// The finest partition of the variables in `sets` that splits none of them, each part sorted
/// and the parts in the order of their least variables.
pub fn connected(sets: impl IntoIterator<Item = impl IntoIterator<Item = u32>>) -> Vec<Vec<u32>> {
    const ABSENT: u32 = u32::MAX;
    fn root(parents: &[u32], mut variable: u32) -> u32 {
        while parents[variable as usize] != variable {
            variable = parents[variable as usize];
        }
        variable
    }
    let mut parents: Vec<u32> = Vec::new();
    for set in sets {
        let mut leader = None;
        for variable in set {
            let index = variable as usize;
            parents.resize(parents.len().max(index + 1), ABSENT);
            parents[index] = parents[index].min(variable);
            let own = root(&parents, variable);
            let other = leader.unwrap_or(own);
            parents[own.max(other) as usize] = own.min(other);
            parents[index] = own.min(other);
            leader = Some(own.min(other));
        }
    }
    let mut parts = vec![Vec::new(); parents.len()];
    for variable in (0..parents.len() as u32).filter(|&x| parents[x as usize] != ABSENT) {
        parts[root(&parents, variable) as usize].push(variable);
    }
    parts.retain(|part| !part.is_empty());
    parts
}
