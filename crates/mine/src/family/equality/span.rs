//! Relations among the monomials of some columns, modulo a prime.

use invaria_math::modular::{self, dot, inverse, mul, products, sub};
use invaria_math::{Echelon, Monomial};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// A polynomial that vanishes in every row, by ascending monomials.
pub type Relation = Vec<(Monomial, u32)>;

/// The most monomials from a sparse search that are added to a span.
const MAX_SUSPECTS: usize = 128;

/// The longest relation that is subtracted from others to shorten them.
const MAX_SUBTRACTED: usize = 48;

/// Monomials whose values are linearly independent.
pub struct Span<'a> {
    /// The residues of each variable.
    values: &'a [Vec<u32>],
    echelon: Echelon,
    basis: Vec<Monomial>,
    places: FxHashMap<Monomial, usize>,
}

impl<'a> Span<'a> {
    /// The span of 1.
    pub fn new(values: &'a [Vec<u32>]) -> Span<'a> {
        let (echelon, places) = (Echelon::default(), FxHashMap::default());
        let mut span = Span { values, echelon, basis: Vec::new(), places };
        span.offer(Monomial::one());
        span
    }

    pub fn basis(&self) -> &[Monomial] {
        &self.basis
    }

    /// The number of rows beyond those that any relation could be fitted to.
    pub fn spare_rows(&self) -> usize {
        self.values[0].len() - self.basis.len()
    }

    /// Adds `monomial`, or returns the relation that expresses it.
    pub fn offer(&mut self, monomial: Monomial) -> Option<Relation> {
        let column = match monomial.factors().split_first() {
            None => vec![1; self.values[0].len()],
            Some((&first, rest)) => {
                let first = &self.values[first as usize];
                match self.places.get(&rest.iter().copied().collect()) {
                    Some(&place) => products(first, &self.echelon.columns()[place]),
                    None => (rest.iter())
                        .fold(first.clone(), |own, &x| products(&own, &self.values[x as usize])),
                }
            }
        };
        let Some(coefficients) = self.echelon.insert(column) else {
            self.places.insert(monomial.clone(), self.basis.len());
            self.basis.push(monomial);
            return None;
        };
        let terms = self.basis.iter().zip(coefficients).filter(|(_, own)| *own != 0);
        let terms = terms.map(|(other, own)| (other.clone(), sub(0, own)));
        Some(terms.chain([(monomial, 1)]).sorted().collect())
    }

    /// The relations that `monomials` have with this, which is left as it was.
    pub fn try_out(&mut self, monomials: impl IntoIterator<Item = Monomial>) -> Vec<Relation> {
        let rank = self.basis.len();
        let relations = monomials.into_iter().filter_map(|own| self.offer(own)).collect();
        self.truncate(rank);
        relations
    }

    /// Forgets all but the first `rank` monomials.
    pub fn truncate(&mut self, rank: usize) {
        self.echelon.truncate(rank);
        self.basis.drain(rank.min(self.basis.len())..).for_each(|own| _ = self.places.remove(&own));
    }

    /// The monomials of `degree` in the `variables` all of whose divisors are in the span. Any
    /// other would only give a multiple of a relation that is known (Buchberger and Möller, 1982).
    pub fn border(&self, degree: usize, variables: &[u32]) -> Vec<Monomial> {
        let mut border = Vec::new();
        let parents = self.basis.iter().filter(|own| own.degree() + 1 == degree);
        for parent in parents.filter(|own| own.factors().iter().all(|x| variables.contains(x))) {
            for &x in variables.iter().filter(|&x| parent.factors().first().is_none_or(|y| x >= y))
            {
                let product = parent * &Monomial::variable(x);
                let in_span =
                    |y| self.places.contains_key(&product.without(&Monomial::variable(y)));
                if parent.powers().all(|(y, _)| y == x || in_span(y)) {
                    border.push(product);
                }
            }
        }
        border.sort();
        border
    }

    /// The relations that need only one or two of the many `candidates` beside this span.
    ///
    /// Three linear forms that vanish on the span give each candidate a signature. It is zero if
    /// the candidate is in the span, and two are proportional if a combination of the two is.
    pub fn sparse_relations(&mut self, candidates: &[Monomial]) -> Vec<Relation> {
        let probe = self.echelon.probe(self.values[0].len(), 64, 3);
        let gather = |column: &Vec<u32>| Vec::from_iter(probe.rows.iter().map(|&row| column[row]));
        let values: Vec<_> = self.values.iter().map(gather).collect();
        let mut groups: FxHashMap<[u32; 2], Vec<&Monomial>> = FxHashMap::default();
        let mut suspects: Vec<Vec<&Monomial>> = Vec::new();
        let mut weighted: (&[u32], Vec<Vec<u32>>) = (&[], probe.weights.clone());
        for candidate in candidates {
            let Some((&last, rest)) = candidate.factors().split_last() else { continue };
            if weighted.0 != rest {
                let times = |own: Vec<u32>, &x: &u32| products(&own, &values[x as usize]);
                let weigh = |weights: &Vec<u32>| rest.iter().fold(weights.clone(), times);
                weighted = (rest, probe.weights.iter().map(weigh).collect());
            }
            match [0, 1, 2].map(|form| dot(&weighted.1[form], &values[last as usize])) {
                [0, 0, 0] => suspects.push(vec![candidate]),
                [a, b, c] => {
                    let scale = inverse(a);
                    groups.entry([mul(b, scale), mul(c, scale)]).or_default().push(candidate);
                }
            }
        }
        if self.spare_rows() >= 3 {
            let alike = groups.into_values().filter(|group| (2..=4).contains(&group.len()));
            suspects.extend(alike.sorted());
        }
        let suspects = suspects.into_iter().take(MAX_SUSPECTS);
        suspects.flat_map(|group| self.try_out(group.into_iter().cloned())).collect()
    }
}

/// Shortens relations by subtracting multiples of each other, while that helps.
pub fn sparsify(relations: &mut [Relation]) {
    const ROUNDS: usize = 3;
    for _ in 0..ROUNDS {
        let mut changed = false;
        for (own, other) in (0..relations.len()).cartesian_product(0..relations.len()) {
            let degree = |at: usize| relations[at].last().map(|(monomial, _)| monomial.degree());
            if own != other
                && relations[other].len() <= MAX_SUBTRACTED
                && degree(other) <= degree(own)
                && let Some(shorter) = shortened(&relations[own], &relations[other])
            {
                relations[own] = shorter;
                changed = true;
            }
        }
        if !changed {
            break;
        }
    }
}

fn shortened(own: &Relation, other: &Relation) -> Option<Relation> {
    let pairs = || own.iter().merge_join_by(other, |a, b| a.0.cmp(&b.0));
    let shared: Vec<_> = pairs().filter_map(|pair| pair.both()).map(|(a, b)| (a.1, b.1)).collect();
    let added = other.len() - shared.len();
    if shared.len() <= added {
        return None;
    }
    let cancelled =
        |&(a, b): &(u32, u32)| shared.iter().filter(|&&(c, d)| mul(a, d) == mul(b, c)).count();
    // A ratio that many terms share is among the first few.
    let &(a, b) = shared.iter().take(6).find(|pair| cancelled(pair) > added)?;
    let factor = mul(a, modular::inverse(b));
    let difference = pairs().map(|pair| {
        let (a, b) = pair.clone().map_any(|a| a.1, |b| b.1).or(0, 0);
        (pair.into_left().0.clone(), sub(a, mul(factor, b)))
    });
    Some(difference.filter(|(_, own)| *own != 0).collect())
}
