//! The laws that every domain obeys, on seeded random sets, against the points of a small grid.

use fastrand::Rng;
use invaria_base::Budget;
use invaria_math::Rat;
use invaria_math::polyhedra::{Constraint, Relation};
use itertools::Itertools;

use super::{Domain, Intervals, Octagons, Polyhedra};

fn random_constraints(random: &mut Rng) -> Vec<Constraint> {
    let constraint = |_| {
        let mut terms: Vec<_> = (0..3).map(|x| (x, random.i64(-2..3).into())).collect();
        random.shuffle(&mut terms);
        terms.truncate(random.usize(1..4));
        let relation = if random.u8(..8) == 0 { Relation::Equal } else { Relation::AtLeast };
        Constraint::new(terms, random.i64(-2..5).into(), relation)
    };
    (0..5).map(constraint).collect()
}

fn holds(constraints: &[Constraint], point: &[Rat]) -> bool {
    constraints.iter().all(|constraint| {
        let value = constraint.to_poly().evaluate(|x| point[x as usize].clone());
        value.is_zero() || value.is_positive() && !constraint.is_equality()
    })
}

fn obeys_the_laws<D: Domain>(domain: D) {
    let (random, budget) = (&mut Rng::with_seed(5), &mut Budget::unlimited());
    let axis = [-4, -1, 0, 2, 3].map(|twice| Rat::new(twice.into(), 2.into()));
    let grid: Vec<Vec<Rat>> = (0..3).map(|_| axis.clone()).multi_cartesian_product().collect();
    let (mut inhabited, mut chain, mut growths) = (0, D::EMPTY, 0);
    for round in 0..120 {
        let [p, q] = [(); 2].map(|()| random_constraints(random));
        let [a, b] = [&p, &q].map(|own| D::image(&D::UNIVERSE, own, Some, budget).unwrap());
        let joined = domain.join(&a, &b, budget).unwrap();
        let widened = domain.widen(&a, &joined, budget).unwrap();
        let met = D::image(&a, &q, Some, budget).unwrap();
        let moved =
            D::image(&a, &q[..1], |x| [Some(2), None, Some(0)][x as usize], budget).unwrap();

        let rising = [&D::EMPTY, &met, &a, &a, &joined, &widened, &D::UNIVERSE];
        assert!(rising.windows(2).all(|pair| D::includes(pair[1], pair[0])), "{p:?} {q:?}");
        assert!(D::includes(&joined, &b));
        assert!(D::constraints(&joined).iter().all(|own| D::entails(&joined, own)));

        let described = [&a, &b, &met, &joined, &widened, &moved].map(D::constraints);
        for point in grid.iter().filter(|point| holds(&p, point)) {
            inhabited += 1;
            let [in_a, in_b, in_met, in_joined, in_widened, _] =
                described.each_ref().map(|own| holds(own, point));
            assert!(in_a && in_joined && in_widened, "{p:?} {q:?} {point:?}");
            assert!(in_met || !holds(&q, point));
            assert!(in_b || !D::includes(&b, &a));
            assert!(holds(&q[..1], point) || !D::entails(&a, &q[0]));
            let image = [point[2].clone(), Rat::from(round), point[0].clone()];
            assert!(holds(&described[5], &image) || !holds(&q[..1], point));
        }

        let step = [0, 1, 2].map(|x| {
            let value = i64::from(round).pow(x + 1) * if round % 3 == 0 { -1 } else { 1 };
            Constraint::new([(x, 1.into())], value.into(), Relation::Equal)
        });
        let point = D::image(&D::UNIVERSE, &step, Some, budget).unwrap();
        if !D::includes(&chain, &point) {
            let larger = domain.join(&chain, &point, budget).unwrap();
            chain = domain.widen(&chain, &larger, budget).unwrap();
            growths += 1;
        }
    }
    assert!(inhabited > 500, "only {inhabited} points were tried");
    assert!(growths < 30, "a widened chain grew {growths} times");
}

#[test]
fn intervals() {
    obeys_the_laws(Intervals);
}

#[test]
fn octagons() {
    obeys_the_laws(Octagons);
}

#[test]
fn polyhedra_with_the_standard_widening() {
    obeys_the_laws(Polyhedra { precise: false, vertices: usize::MAX });
}

#[test]
fn polyhedra_with_the_precise_widening() {
    obeys_the_laws(Polyhedra { precise: true, vertices: usize::MAX });
}

#[test]
fn polyhedra_with_weak_joins() {
    obeys_the_laws(Polyhedra { precise: false, vertices: 1 });
}
