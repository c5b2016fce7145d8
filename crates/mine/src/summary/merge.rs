//! One summary from those of several shards, whose declarations may differ.

use std::fmt;

use invaria_logic::Var;
use invaria_trace::Point;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Summary;
use crate::Settings;
use crate::rows::Rows;

/// The rows of many shards are screened again once they are so many times the fair sample.
const MAX_KEPT: usize = 16;

/// The error for two declarations of a point that give a variable different types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The name of the point.
    pub point: String,
    /// The name of the variable.
    pub variable: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` has two different types at {}", self.variable, self.point)
    }
}

impl std::error::Error for Mismatch {}

/// Adds the summaries of a shard to those of the `whole`. Points are matched by name.
pub fn merge_all(
    whole: &mut Vec<Summary>,
    shard: Vec<Summary>,
    settings: &Settings,
) -> Result<(), Mismatch> {
    let places: FxHashMap<_, _> = whole.iter().map(|own| own.point.name.clone()).zip(0..).collect();
    let moves = |Summary { point, .. }: &Summary| {
        let known: &Summary = &whole[*places.get(&point.name)?];
        (known.point.scope != point.scope)
            .then(|| (point.name.clone(), known.point.clone().absorb(point)))
    };
    let moved: FxHashMap<_, _> = shard.iter().filter_map(moves).collect();
    for mut summary in shard {
        for link in &mut summary.point.parents {
            moved.get(&link.name).into_iter().for_each(|images| link.renumber(images));
        }
        match places.get(&summary.point.name) {
            Some(&at) => {
                whole[at].merge(summary)?;
                whole[at].thin_out(settings);
            }
            None => whole.push(summary),
        }
    }
    Ok(())
}

impl Summary {
    /// Takes another declaration of the point. Its new variables come last, and are missing from
    /// the samples so far. Returns what each of its variables is here.
    pub(crate) fn widen(&mut self, declared: &Point) -> Result<Vec<Var>, Mismatch> {
        let mut point = self.point.clone();
        let images = declared.scope.vars().zip(point.absorb(declared)).map(|(var, image)| {
            let variable = || declared.scope.name(var).into();
            image.ok_or_else(|| Mismatch { point: declared.name.clone(), variable: variable() })
        });
        let images = images.try_collect()?;
        let own = point.scope.vars().take(self.point.scope.len()).collect_vec();
        self.redeclare(point, &own);
        Ok(images)
    }

    /// Moves everything to `point`, where the variables are their `images`.
    fn redeclare(&mut self, point: Point, images: &[Var]) {
        let width = point.scope.len();
        if !self.point.scope.vars().eq(images.iter().copied()) || images.len() < width {
            let places = images.iter().copied().map(Some).collect_vec();
            let Summary { sample, pending, kept, unreturned, extremes, .. } = self;
            for rows in [sample, pending, kept, &mut unreturned.rows, &mut extremes.rows] {
                rows.batch.rearrange(&places, width);
            }
            let old = std::mem::replace(&mut self.present, vec![0; width]);
            images.iter().zip(old).for_each(|(var, present)| self.present[var.index()] = present);
            self.certificates.iter_mut().for_each(|own| own.rename(images, width));
        }
        self.point = point;
    }

    /// Takes the samples of another shard of the same point, whose variables are matched by name.
    /// The order of merging does not change the facts.
    pub fn merge(&mut self, mut other: Summary) -> Result<(), Mismatch> {
        let images = self.widen(&other.point)?;
        other.redeclare(self.point.clone(), &images);
        self.samples += other.samples;
        self.longest = self.longest.max(other.longest);
        self.unreturned.merge(&other.unreturned);
        self.threshold = self.threshold.min(other.threshold);
        self.present.iter_mut().zip(other.present).for_each(|(own, more)| *own += more);
        self.store.merge(other.store);
        self.sample.append(&other.sample);
        self.kept.append(&other.kept);
        self.extremes.add(&self.point.scope, &other.extremes.rows, |packed| packed);
        self.certificates.extend(other.certificates);
        self.trim();
        let pending = std::mem::replace(&mut self.pending, Rows::new(self.point.scope.len()));
        self.keep(pending);
        self.keep(other.pending);
        Ok(())
    }

    /// Treats the kept rows as one more stream, if they have become too many.
    fn thin_out(&mut self, settings: &Settings) {
        if self.kept.len() > MAX_KEPT * self.capacity() {
            let rows = std::mem::replace(&mut self.kept, Rows::new(self.point.scope.len()));
            self.pending = self.unpack(rows.distinct());
            let earlier = std::mem::take(&mut self.certificates);
            self.screen(settings);
            self.certificates.splice(..0, earlier);
        }
        self.sweep();
    }
}
