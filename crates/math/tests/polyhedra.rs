//! The polyhedra against the simplex, with which they share no code but the numbers.

use fastrand::Rng;
use invaria_base::{Budget, Deadline, Stop};
use invaria_math::polyhedra::{Constraint, Polyhedron, Region, Relation};
use invaria_math::{Int, Rat, Simplex};

const VARIABLES: u32 = 5;

/// Random input whose coefficients are small, near the size of a word, or far beyond it.
struct Source {
    random: Rng,
    bits: u32,
}

impl Source {
    fn number(&mut self) -> Int {
        let large = Int::power_of_two(self.bits) * Int::new(self.random.i64(-1..2));
        large * Int::new(self.random.i64(0..3)) + Int::new(self.random.i64(-2..3))
    }

    fn terms(&mut self) -> Vec<(u32, Int)> {
        let mut variables: Vec<u32> = (0..VARIABLES).collect();
        self.random.shuffle(&mut variables);
        variables.truncate(self.random.usize(1..4));
        let terms = variables.into_iter().map(|x| (x, self.number()));
        terms.filter(|(_, coefficient)| !coefficient.is_zero()).collect()
    }

    fn constraints(&mut self) -> Vec<Constraint> {
        let count = self.random.usize(2..14);
        let constraint = |_| {
            let relation =
                if self.random.u8(..12) == 0 { Relation::Equal } else { Relation::AtLeast };
            Constraint::new(self.terms(), self.number().abs() - Int::ONE, relation)
        };
        (0..count).map(constraint).collect()
    }
}

fn sources() -> impl Iterator<Item = Source> {
    let bits = |seed| [0, 0, 1, 30, 62, 130][seed as usize % 6];
    (0..360).map(move |seed| Source { random: Rng::with_seed(seed), bits: bits(seed) })
}

/// `None` if there is no solution, and otherwise the least value of `terms`, if there is one.
fn minimum(constraints: &[Constraint], terms: &[(u32, Int)]) -> Option<Option<Rat>> {
    let rational =
        |terms: &[(u32, Int)]| terms.iter().map(|(x, c)| (*x, c.clone().into())).collect();
    let (mut simplex, budget) = (Simplex::default(), &mut Budget::unlimited());
    for half in constraints.iter().flat_map(Constraint::inequalities) {
        simplex.add(
            rational(half.terms()),
            half.constant().clone().into(),
            half.relation() == Relation::Above,
        );
    }
    let solvable = simplex.solve(budget).unwrap().is_none();
    solvable.then(|| simplex.minimize(rational(terms), budget).unwrap())
}

fn implies(constraints: &[Constraint], goal: &Constraint) -> bool {
    goal.inequalities().iter().all(|half| {
        let enough = |least: Rat| least >= Rat::from(-half.constant());
        minimum(constraints, half.terms()).is_none_or(|least| least.is_some_and(enough))
    })
}

fn polyhedron(constraints: &[Constraint]) -> Polyhedron {
    Polyhedron::new(constraints, &mut Budget::unlimited()).unwrap()
}

#[test]
fn both_descriptions_are_exact_and_minimal() {
    let mut solvable = 0;
    for mut source in sources() {
        let (given, budget) = (source.constraints(), &mut Budget::unlimited());
        let set = polyhedron(&given[..1]).meet(&given[1..], budget).unwrap();
        for terms in [(); 4].map(|()| source.terms()) {
            assert_eq!((!set.is_empty()).then(|| set.minimum(&terms)), minimum(&given, &terms));
        }
        let own = set.constraints();
        assert!(own.iter().all(|c| implies(&given, c)) && given.iter().all(|c| implies(&own, c)));
        for index in 0..own.len() {
            assert!(!implies(&[&own[..index], &own[index + 1..]].concat(), &own[index]));
        }
        let variables: Vec<u32> = (0..VARIABLES).collect();
        let generators = set.generators(&variables, budget).unwrap();
        assert_eq!(Polyhedron::spanned(&variables, &generators, budget).unwrap(), set);
        solvable += usize::from(!set.is_empty());
    }
    assert!((150..350).contains(&solvable), "{solvable}");
}

#[test]
fn a_hull_has_the_lesser_minimum_in_every_direction() {
    for mut source in sources() {
        let [p, q] = [(); 2].map(|()| source.constraints());
        let (a, b) = (polyhedron(&p), polyhedron(&q));
        let hull = a.hull(&b, &mut Budget::unlimited()).unwrap();
        let facets = hull.constraints().into_iter().take(4).map(|facet| facet.terms().to_vec());
        for terms in facets.chain([(); 3].map(|()| source.terms())) {
            let least = [&p, &q].into_iter().filter_map(|own| minimum(own, &terms)).min();
            assert_eq!((!hull.is_empty()).then(|| hull.minimum(&terms)), least);
        }
        assert!(hull.includes(&a) && hull.includes(&b));
        assert_eq!(a.includes(&b), p.iter().all(|constraint| implies(&q, constraint)));
    }
}

#[test]
fn an_image_keeps_the_minimum_over_the_variables_that_it_keeps() {
    for mut source in sources() {
        let given = source.constraints();
        let name = |x: u32| [Some(4), None, Some(2), None, Some(0)][x as usize];
        let image =
            polyhedron(&given[..2]).image(&given[2..], name, &mut Budget::unlimited()).unwrap();
        for mut terms in [(); 4].map(|()| source.terms()) {
            terms.retain(|&(x, _)| name(x).is_some());
            let renamed: Vec<_> = terms.iter().map(|(x, c)| (4 - x, c.clone())).collect();
            assert_eq!(
                (!image.is_empty()).then(|| image.minimum(&renamed)),
                minimum(&given, &terms)
            );
        }
        assert!(image.constraints().iter().all(|c| implies(&given, &c.renamed(|x| 4 - x))));
    }
}

#[test]
fn a_region_keeps_strictness_through_a_projection() {
    let (mut open, budget) = (0, &mut Budget::unlimited());
    for mut source in sources() {
        let mut given = source.constraints();
        given.extend(
            [given[0].flipped(Relation::AtLeast)].into_iter().filter(|_| source.random.bool()),
        );
        for own in given.iter_mut().filter(|_| source.random.bool()) {
            *own = own.with(Relation::Above);
        }
        let region = Region::new(&given, budget).unwrap();
        assert_eq!(region.is_empty(), minimum(&given, &[]).is_none());
        let shadow = region.image(&[], |x| (x < 2).then_some(x), budget).unwrap().constraints();
        for (a, b) in [(0, 0), (1, 0), (0, 1), (-1, 1), (1, 1)] {
            let at =
                |x, value: i64| Constraint::new([(x, Int::ONE)], (-value).into(), Relation::Equal);
            let admits =
                |all: &[Constraint]| minimum(&[all, &[at(0, a), at(1, b)]].concat(), &[]).is_some();
            assert_eq!(admits(&shadow), admits(&given));
        }
        open += usize::from(shadow.iter().any(|own| own.relation() == Relation::Above));
    }
    assert!(open > 30, "{open}");
}

fn cube(variables: u32, side: i64) -> Polyhedron {
    let bound =
        |x, sign, by| Constraint::new([(x, Int::new(sign))], Int::new(by), Relation::AtLeast);
    polyhedron(
        &(0..variables)
            .flat_map(|x| [bound(x, 1, -side), bound(x, -1, 2 * side)])
            .collect::<Vec<_>>(),
    )
}

#[test]
fn independent_variables_cost_nothing_until_they_are_related() {
    let (small, large) = (cube(100, 1), cube(100, 5));
    assert_eq!(small.size(), 200);
    assert_eq!(small.hull(&large, &mut Budget::unlimited()), Err(Stop::Steps));
    let joined = small.join(&large, 8, &mut Deadline::default().budget(1_000_000)).unwrap();
    assert!(joined.includes(&small) && joined.includes(&large));
}
