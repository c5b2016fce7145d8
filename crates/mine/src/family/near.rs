//! Laws of real numbers that hold up to rounding, such as `y == 2*x + 3` printed with six digits.
//!
//! Terms are chosen one at a time by orthogonal least squares (Chen, Billings and Luo, 1989). A fit
//! is a law only if what it leaves is no more than the rounding of its columns explains.

use invaria_logic::{Atoms, Op, Sort, Term, Value};
use invaria_math::{Int, Monomial, Poly, Rat};
use itertools::Itertools;

use crate::evidence::{Proposals, ln};
use crate::series::Series;
use crate::view::{View, distinct_in};

/// The rows on which terms are chosen and fitted.
const ROWS: usize = 128;
/// The most terms that are chosen, before the needless ones are dropped.
const MAX_TERMS: usize = 8;
/// The most variables whose products are tried.
const MAX_FACTORS: usize = 64;
/// How many times its error a variable must vary for a law about it to say something.
const LEAST_SHARPNESS: f64 = 20.0;
/// How many times sharper each further factor must make it, since enough terms fit any smooth curve.
const FLEXIBILITY: f64 = 1.8;

pub fn propose(view: &View, found: &mut Proposals) {
    let columns = view.varying().map(|(own, _)| own).filter(|own| own.is_finite());
    let columns: Vec<_> = columns.collect();
    if view.is_guessing() || view.len() < 6 || columns.iter().all(|own| own.sort != Sort::Real) {
        return;
    }
    let exact = found.equations();
    let fitter = Fitter::new(view, &columns);
    let mut free = vec![true; columns.len()];
    for target in (0..columns.len()).rev() {
        free[target] = false;
        let Some((law, tolerance, evidence)) = fitter.law(target, &free) else {
            free[target] = true;
            continue;
        };
        let atoms: Atoms = columns.iter().map(|own| own.term.clone()).collect();
        // Fractions without a decimal form are multiplied out.
        let thirds =
            law.terms().iter().map(|(_, own)| own).filter(|own| own.to_decimal().is_none());
        let scale = Rat::from(thirds.fold(Int::ONE, |scale, own| scale.lcm(own.denominator())));
        let sides =
            [Poly::variable(target as u32), law].map(|side| atoms.term(&side.scaled(&scale)));
        let Some(tolerance) = round_up(tolerance * scale.to_f64()) else { continue };
        let equation = Term::app(Op::Eq, sides.clone());
        let near = Term::app(Op::Near, sides.into_iter().chain([tolerance]));
        if !exact.contains(&near.variables()) && found.wants(evidence) && view.holds(&near) {
            // In floating point an equation may hold only because it rounds as the program did.
            let is_exact = columns.iter().all(|own| !own.has_floats()) && view.holds(&equation);
            found.add(evidence, || if is_exact { equation } else { near });
        }
    }
}

/// A monomial, with its values on the fitting rows less their mean.
struct Feature {
    monomial: Monomial,
    values: Vec<f64>,
    square: f64,
}

struct Fitter<'a> {
    view: &'a View<'a>,
    columns: &'a [&'a Series],
    /// How far the values of each column may be from the numbers that they were rounded from.
    errors: Vec<f64>,
    rows: usize,
    features: Vec<Feature>,
}

/// Monomials with their coefficients.
type Fit = Vec<(Monomial, f64)>;

impl<'a> Fitter<'a> {
    fn new(view: &'a View<'a>, columns: &'a [&'a Series]) -> Fitter<'a> {
        let errors = columns.iter().map(|own| rounding(own)).collect();
        let rows = view.len().min(ROWS);
        let mut fitter = Fitter { view, columns, errors, rows, features: Vec::new() };
        let variables = 0..columns.len() as u32;
        let highest = match columns.len() {
            _ if view.conditional => 1,
            ..=8 => 3,
            9..=MAX_FACTORS => 2,
            _ => 1,
        };
        let degrees = 1..=highest.min(view.table.job.settings.degree.unwrap_or(highest));
        for factors in degrees.flat_map(|d| variables.clone().combinations_with_replacement(d)) {
            let monomial: Monomial = factors.into_iter().collect();
            // A higher power of a column with few values is a sum of lower ones.
            if monomial
                .powers()
                .any(|(x, power)| power as usize >= columns[x as usize].levels.len())
            {
                continue;
            }
            let values = centred(fitter.values(&monomial, rows));
            fitter.features.push(Feature { monomial, square: dot(&values, &values), values });
        }
        fitter
    }

    fn values(&self, monomial: &Monomial, rows: usize) -> Vec<f64> {
        let factors = monomial.factors().iter().map(|&x| &self.columns[x as usize].floats);
        (0..rows).map(|row| factors.clone().map(|floats| floats[row]).product()).collect()
    }

    /// A law for `target` in the `free` columns, with its tolerance and its evidence.
    fn law(&self, target: usize, free: &[bool]) -> Option<(Poly, f64, f64)> {
        let mut terms = self.choose(target, free)?;
        for needless in terms.clone().iter().sorted().rev() {
            let fewer: Vec<_> = terms.iter().filter(|own| *own != needless).cloned().collect();
            if self.explains(target, &self.fit(target, &[], &fewer)) {
                terms = fewer;
            }
        }
        // Each coefficient in turn gets the fewest digits that do.
        let (mut fixed, mut law) = (Fit::new(), Poly::default());
        terms.sort();
        while let Some(next) = self.fit(target, &fixed, &terms).pop().filter(|_| !terms.is_empty())
        {
            terms.pop();
            let fits = |number: &Rat| {
                let fixed = [&fixed[..], &[(next.0.clone(), number.to_f64())]].concat();
                self.explains(target, &self.fit(target, &fixed, &terms))
            };
            let number = roundings(next.1).find(fits)?;
            fixed.push((next.0.clone(), number.to_f64()));
            law += Poly::term(next.0, number);
        }

        let own = self.columns[target];
        let operands = law.variables().unique().map(|x| self.columns[x as usize]);
        let involved: Vec<_> = operands.chain([own]).collect();
        let (left, allowed) = self.errors(target, &fixed, self.view.len());
        let spread = own.levels.last()?.to_f64()? - own.levels.first()?.to_f64()?;
        let sharpness = spread / allowed.max(left);
        let spare =
            distinct_in(&involved, 0..self.view.len()).count().checked_sub(fixed.len() + 1)?;
        let is_law = left <= 2.0 * allowed
            && sharpness >= LEAST_SHARPNESS * FLEXIBILITY.powi(law.variables().count() as i32 - 1)
            && involved.len() > 1
            && involved.iter().any(|own| own.sort == Sort::Real)
            && involved.iter().all(|other| self.view.table.related(own, other));
        let evidence = spare as f64 * (sharpness / 4.0).ln().min(6.0)
            - fixed.len() as f64 * ln(self.features.len());
        // Where the digits stop short, as in exact fractions, the tolerance follows the errors seen.
        let tolerance = left.max(allowed.min(2.0 * left)).max(spread * 1e-16);
        is_law.then_some((law, tolerance, evidence))
    }

    /// Monomials, 1 among them, that explain `target`.
    fn choose(&self, target: usize, free: &[bool]) -> Option<Vec<Monomial>> {
        let usable = |own: &&Feature| own.monomial.factors().iter().all(|&x| free[x as usize]);
        // Each feature, with the square of its part that the chosen ones do not explain.
        let mut rest: Vec<_> =
            self.features.iter().filter(usable).map(|own| (own, own.square)).collect();
        let mut residual = centred(self.columns[target].floats[..self.rows].to_vec());
        let (mut chosen, mut directions) = (vec![Monomial::one()], Vec::new());
        while chosen.len() <= MAX_TERMS.min(self.rows - 3) {
            let gain =
                |(own, square): &(&Feature, f64)| dot(&own.values, &residual).powi(2) / square;
            let (best, gain) =
                rest.iter().map(|own| (own.0, gain(own))).max_by(|a, b| a.1.total_cmp(&b.1))?;
            // The best of many unrelated features explains this share by chance.
            let by_chance = (2.0 * ln(rest.len()) + 2.0) / self.rows as f64;
            if gain < by_chance.min(0.3) * dot(&residual, &residual) {
                return None;
            }
            let mut direction = best.values.clone();
            remove_parts(&mut direction, &directions);
            directions.push(normalised(direction).0);
            remove_parts(&mut residual, &directions);
            let newest = directions.last()?;
            rest.iter_mut().for_each(|(own, square)| *square -= dot(&own.values, newest).powi(2));
            rest.retain(|(own, square)| *square > own.square * 1e-13);
            chosen.push(best.monomial.clone());
            if self.explains(target, &self.fit(target, &[], &chosen)) {
                return Some(chosen);
            }
        }
        None
    }

    /// `fixed`, and then `terms` with the coefficients that fit best.
    fn fit(&self, target: usize, fixed: &[(Monomial, f64)], terms: &[Monomial]) -> Fit {
        let (mut directions, mut triangle) = (Vec::new(), Vec::new());
        for monomial in terms {
            let mut values = self.values(monomial, self.rows);
            let parts = remove_parts(&mut values, &directions);
            let (direction, length) = normalised(values);
            directions.push(direction);
            triangle.push((parts, length));
        }
        let mut solution = remove_parts(&mut self.residuals(target, fixed, self.rows), &directions);
        for (at, (parts, length)) in triangle.iter().enumerate().rev() {
            let coefficient = solution[at] / length;
            solution[at] = coefficient;
            solution.iter_mut().zip(parts).for_each(|(own, part)| *own -= coefficient * part);
        }
        fixed.iter().cloned().chain(terms.iter().cloned().zip(solution)).collect()
    }

    fn residuals(&self, target: usize, fit: &[(Monomial, f64)], rows: usize) -> Vec<f64> {
        let mut residuals = self.columns[target].floats[..rows].to_vec();
        for (monomial, coefficient) in fit {
            let values = self.values(monomial, rows);
            residuals.iter_mut().zip(values).for_each(|(own, value)| *own -= coefficient * value);
        }
        residuals
    }

    /// The greatest error of `fit` in the first `rows`, and the greatest that rounding can cause.
    fn errors(&self, target: usize, fit: &Fit, rows: usize) -> (f64, f64) {
        let largest = |values: &[f64]| {
            values.iter().map(|own| own.abs()).max_by(f64::total_cmp).unwrap_or(0.0)
        };
        let mut allowed = self.errors[target];
        for (monomial, coefficient) in fit {
            allowed +=
                coefficient.abs() * largest(&self.values(monomial, rows)) * 4.0 * f64::EPSILON;
            for &x in monomial.factors() {
                let others = self.values(&monomial.without(&Monomial::variable(x)), rows);
                allowed += coefficient.abs() * largest(&others) * self.errors[x as usize];
            }
        }
        (largest(&self.residuals(target, fit, rows)), allowed)
    }

    fn explains(&self, target: usize, fit: &Fit) -> bool {
        let (left, allowed) = self.errors(target, fit, self.rows);
        left <= 1.2 * allowed
    }
}

/// Half a unit in the last digit of the largest values of a real series, be they written with a
/// fixed number of places or of significant digits.
fn rounding(own: &Series) -> f64 {
    let sizes = own.levels.iter().filter_map(Value::to_f64).map(f64::abs);
    let largest: Vec<_> = sizes.k_largest_by(12, f64::total_cmp).collect();
    if own.sort != Sort::Real || own.small {
        return 0.0;
    }
    let last_digit = |size: &f64| {
        let text = format!("{size:e}");
        let (digits, exponent) = text.split_once('e')?;
        Some(exponent.parse::<i32>().ok()? - digits.len().saturating_sub(2) as i32)
    };
    let same_order = largest.iter().filter(|&&size| size * 10.0 > largest[0]);
    let unit =
        same_order.filter_map(last_digit).min().map_or(0.0, |place| 10f64.powi(place.min(0)));
    let is_single = largest.iter().all(|&size| {
        f64::from(size as f32) == size || (size as f32).to_string().parse() == Ok(size)
    });
    // Singles show themselves by having seven digits or more, none of them beyond a single's.
    let epsilon =
        if is_single && unit < largest[0] * 1e-6 { f32::EPSILON.into() } else { f64::EPSILON };
    (unit / 2.0).max(largest[0] * epsilon * 2.0)
}

/// `number` with ever more digits, and before the long ones as a simple fraction.
fn roundings(number: f64) -> impl Iterator<Item = Rat> {
    let decimal = move |digits: usize| format!("{number:.digits$e}").parse().ok();
    let fraction =
        move |below: i64| Rat::new(((number * below as f64).round() as i64).into(), below.into());
    let fractions = [3, 6, 7, 9, 12, 60].map(fraction).into_iter();
    let fractions = fractions.filter(move |own| (own.to_f64() / number - 1.0).abs() < 1e-4);
    (0..3).filter_map(decimal).chain(fractions).chain((3..17).filter_map(decimal))
}

/// The next number of the form 1, 2 or 5 times a power of ten.
fn round_up(number: f64) -> Option<Term> {
    let exponent = Some(number.log10().floor()).filter(|own| own.is_finite())?;
    let steps = [1, 2, 5, 10, 20]
        .iter()
        .filter_map(|step| format!("{step}e{exponent}").parse::<Rat>().ok());
    let step = steps.into_iter().find(|step| step.to_f64() >= number * (1.0 + 1e-9))?;
    // A double is written with an exponent, and so without a long row of zeros.
    Some(if number < 1e-6 { step.to_f64().into() } else { Term::real(step) })
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

fn centred(mut values: Vec<f64>) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    values
}

fn normalised(mut values: Vec<f64>) -> (Vec<f64>, f64) {
    let length = dot(&values, &values).sqrt();
    values.iter_mut().for_each(|value| *value /= length);
    (values, length)
}

/// Takes from `values` their parts along orthonormal `directions`, and returns those. A second pass
/// removes what rounding left of them.
fn remove_parts(values: &mut [f64], directions: &[Vec<f64>]) -> Vec<f64> {
    let mut parts = vec![0.0; directions.len()];
    for (at, direction) in directions.iter().enumerate().cycle().take(2 * directions.len()) {
        let part = dot(values, direction);
        values.iter_mut().zip(direction).for_each(|(value, own)| *value -= part * own);
        parts[at] += part;
    }
    parts
}
