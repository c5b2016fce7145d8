//! Chernikova's algorithm, with the adjacency tests of Becchi and Zaffanella, "PPLite: Zero-overhead
//! encoding of NNC polyhedra" (2020).

use invaria_base::{Budget, Stop};

use super::Row;
use super::bits::{BitMatrix, count, ones, overlapping};
use crate::Int;

/// The most entries in the rays of one cone, which bounds the memory whatever the budget.
pub(super) const MAX_ENTRIES: usize = 1 << 21;

/// The cone of all sums of multiples of `lines` and non-negative multiples of `rays`.
/// Read as constraints, the lines are equalities and the rays are inequalities.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Span {
    pub lines: Vec<Row>,
    pub rays: Vec<Row>,
}

impl Span {
    /// The lines, then the rays, each with whether it is a line.
    pub fn rows(&self) -> impl Iterator<Item = (&Row, bool)> + Clone {
        self.lines.iter().map(|row| (row, true)).chain(self.rays.iter().map(|row| (row, false)))
    }

    /// Adds a line or a ray.
    pub fn push(&mut self, row: Row, line: bool) {
        if line { &mut self.lines } else { &mut self.rays }.push(row);
    }

    /// The same with each row replaced by its `image`.
    pub fn map(&self, image: impl Fn(&Row) -> Row) -> Span {
        let all = |rows: &[Row]| rows.iter().map(&image).collect();
        Span { lines: all(&self.lines), rays: all(&self.rays) }
    }

    /// Whether `row` is non-negative all over this cone; with `both_ways`, whether it is 0.
    pub fn obeys(&self, row: &Row, both_ways: bool) -> bool {
        self.rows().all(|(own, line)| match own.dot(row).signum() {
            0 => true,
            sign => sign > 0 && !line && !both_ways,
        })
    }

    /// Brings the lines into reduced echelon form, with the last columns as pivots, and clears
    /// those columns in the rays. A minimal span is then unique up to the order of its rays.
    pub(super) fn normalize(&mut self) {
        let mut waiting = std::mem::take(&mut self.lines);
        while let Some((column, index)) = waiting
            .iter()
            .zip(0..)
            .filter_map(|(row, at)| Some((row.support().next_back()?, at)))
            .max()
        {
            let pivot = waiting.swap_remove(index).primitive();
            let pivot = if pivot.sign(column) < 0 { pivot.negated() } else { pivot };
            for row in waiting.iter_mut().chain(&mut self.lines).chain(&mut self.rays) {
                if row.sign(column) != 0 {
                    *row = row.cancel(&row.get(column), &pivot, &pivot.get(column));
                }
            }
            self.lines.push(pivot);
        }
    }
}

/// The fewest generators of a cone that is cut down one constraint at a time.
#[derive(Clone, Debug)]
pub struct Frame {
    pub(super) width: usize,
    pub(super) generators: Span,
    /// For each ray, the inequalities that it lies on.
    pub(super) tight: BitMatrix,
    /// No less than the rank of the equalities.
    pub(super) equalities: usize,
}

impl Frame {
    /// The whole space of `width` dimensions.
    pub fn whole(width: usize) -> Frame {
        let lines = (0..width).map(|index| Row::unit(width, index)).collect();
        let generators = Span { lines, rays: Vec::new() };
        Frame { width, generators, tight: BitMatrix::new(0, 0), equalities: 0 }
    }

    /// The generators.
    pub fn generators(&self) -> &Span {
        &self.generators
    }

    /// Keeps the part where `row` is non-negative, or 0 for an `equality`, and says whether
    /// that is less than before. After a failure the frame is as it was.
    pub fn cut(&mut self, row: &Row, equality: bool, budget: &mut Budget) -> Result<bool, Stop> {
        let Span { lines, rays } = &self.generators;
        let cost = rays.last().map_or(0, Row::cost).max(row.cost());
        budget.spend(cost * (2 + lines.len() + rays.len()) as u64 / 2)?;
        if let Some(index) = lines.iter().position(|line| !line.dot(row).is_zero()) {
            self.cut_line(index, row, equality);
        } else {
            let values: Vec<Int> = rays.iter().map(|ray| ray.dot(row)).collect();
            if values.iter().all(|value| value.is_zero() || value.is_positive() && !equality) {
                return Ok(false);
            }
            self.cut_rays(&values, equality, budget)?;
        }
        self.equalities += usize::from(equality);
        Ok(true)
    }

    /// Slides every other generator along a line that crosses the hyperplane, until it lies on it.
    fn cut_line(&mut self, index: usize, row: &Row, equality: bool) {
        let Span { lines, rays } = &mut self.generators;
        let line = lines.swap_remove(index);
        let crossing = line.dot(row);
        for generator in lines.iter_mut().chain(rays.iter_mut()) {
            let value = generator.dot(row);
            if !value.is_zero() {
                *generator = generator.cancel(&value, &line, &crossing);
            }
        }
        if !equality {
            let old = rays.len();
            rays.push(if crossing.is_negative() { line.negated() } else { line });
            self.tight.push_full_row();
            self.tight.push_column(|ray| ray < old);
        }
    }

    /// Replaces the rays on the wrong side by the crossings of the edges that lead to them.
    fn cut_rays(
        &mut self,
        values: &[Int],
        equality: bool,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let old = &self.generators.rays;
        let side = |sign| (0..old.len()).filter(|&ray| values[ray].signum() == sign).collect();
        let (above, on, below): (Vec<_>, Vec<_>, Vec<_>) = (side(1), side(0), side(-1));
        let inside = if equality { &[][..] } else { &above };
        let kept = inside.iter().chain(&on).copied();
        let mut rays: Vec<Row> = kept.clone().map(|ray| old[ray].clone()).collect();
        let mut tight = self.tight.select(kept);

        // An edge of the cone lies on at least this many inequalities.
        let fewest = self.width.saturating_sub(self.generators.lines.len() + self.equalities + 2);
        let tight_above = self.tight.select(above.iter().copied());
        let mut edges = Edges { tight: &self.tight, rays_on: None, shared: vec![], listed: vec![] };
        for &b in &below {
            let mut steps = (above.len() * (1 + self.tight.row(b).len())) as u64 / 32;
            for a in
                overlapping(&tight_above, self.tight.row(b), fewest).into_iter().map(|at| above[at])
            {
                if edges.joins(a, b, &mut steps) {
                    let crossing = old[a].cancel(&values[a], &old[b], &values[b]);
                    steps += 3 * crossing.cost();
                    rays.push(crossing);
                    tight.push_row(&edges.shared);
                }
            }
            budget.spend(steps)?;
            if rays.len() * self.width > MAX_ENTRIES {
                return Err(Stop::Steps);
            }
        }
        if !equality {
            tight.push_column(|ray| ray >= inside.len());
        }
        (self.generators.rays, self.tight) = (rays, tight);
        Ok(())
    }
}

/// Tells which rays are adjacent: no third lies on all the inequalities that both lie on.
struct Edges<'a> {
    tight: &'a BitMatrix,
    /// For each inequality, the rays on it; made when first needed.
    rays_on: Option<BitMatrix>,
    /// The inequalities that the last pair shares, as bits and as a list.
    shared: Vec<u64>,
    listed: Vec<usize>,
}

impl Edges<'_> {
    fn joins(&mut self, a: usize, b: usize, steps: &mut u64) -> bool {
        let (on_a, on_b) = (self.tight.row(a), self.tight.row(b));
        self.shared.clear();
        self.shared.extend((0..on_a.len()).map(|word| on_a[word] & on_b[word]));
        self.listed.clear();
        self.listed.extend(ones(&self.shared));
        *steps += 2;
        if self.listed.len() + 1 == count(on_a) || self.listed.len() + 1 == count(on_b) {
            return true;
        }
        let rays = self.tight.rows();
        let rays_on = self.rays_on.get_or_insert_with(|| {
            *steps += rays as u64;
            self.tight.transposed()
        });
        for word in 0..rays.div_ceil(64) {
            *steps += word as u64 % 2;
            let bit = |ray: usize| u64::from(ray / 64 == word) << (ray % 64);
            let present = if word < rays / 64 { u64::MAX } else { bit(rays) - 1 };
            let mut others = present & !bit(a) & !bit(b);
            for &inequality in &self.listed {
                others &= rays_on.row(inequality)[word];
                if others == 0 {
                    break;
                }
            }
            if others != 0 {
                return false;
            }
        }
        true
    }
}
