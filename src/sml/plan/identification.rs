//! How far from the true maximiser a uniform error in the criterion lets the estimate lie.

use std::fmt;

use super::positive;
use crate::{Error, Result};

/// Intervals into which a closed form's domain is cut. A narrower peak may be missed.
const GRID: usize = 4096;

/// A population criterion Q on a compact set, with its maximiser θ₀.
///
/// # Examples
///
/// ```
/// use simlik::sml::plan::Identification;
///
/// let criterion = Identification::closed_form(|t| -(t - 0.5).powi(2), 0.0, 1.0)?;
/// let radius = criterion.radius(0.02, 0.0)?;
/// assert!((radius.value - 0.2).abs() < 1e-7 && radius.is_tie);
/// # Ok::<(), simlik::Error>(())
/// ```
pub struct Identification<'a> {
    /// Points and their values; in increasing order for a closed form.
    table: Vec<(Vec<f64>, f64)>,
    best: usize,
    function: Option<Box<dyn Fn(f64) -> f64 + 'a>>,
}

/// The farthest that an estimate can lie from θ₀.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Radius {
    /// The distance. Points strictly beyond it are ruled out; points at it are not.
    pub value: f64,
    /// The points at that distance which are not ruled out.
    pub points: Vec<Vec<f64>>,
    /// Whether they can do no better than tie, so that any smaller error rules them out.
    pub is_tie: bool,
}

impl<'a> Identification<'a> {
    /// A continuous function of one parameter on [lower, upper].
    ///
    /// # Errors
    ///
    /// When the interval is empty or unbounded, or the function is NaN or +∞ in it.
    pub fn closed_form(
        criterion: impl Fn(f64) -> f64 + 'a,
        lower: f64,
        upper: f64,
    ) -> Result<Self> {
        let width = positive("the interval's length", upper - lower)?;
        let mut grid: Vec<f64> = (0..GRID)
            .map(|k| lower + width * k as f64 / GRID as f64)
            .chain([upper])
            .collect();
        let is_peak = |&&[left, middle, right]: &&[f64; 3]| {
            criterion(middle) > criterion(left) && criterion(middle) >= criterion(right)
        };
        let peaks: Vec<f64> = grid
            .array_windows()
            .filter(is_peak)
            .map(|&[left, _, right]| peak(&criterion, left, right))
            .collect();
        grid.extend(peaks);
        grid.sort_by(f64::total_cmp);
        let table = Self::tabulated(grid.into_iter().map(|theta| ([theta], criterion(theta))))?;
        Ok(Self {
            function: Some(Box::new(criterion)),
            ..table
        })
    }

    /// Pairs of a point θ, in any dimension, and Q(θ). The parameter space is these points alone,
    /// and distances are Euclidean.
    ///
    /// # Errors
    ///
    /// When points differ in dimension or are not finite, a value is NaN or +∞, or none is finite.
    pub fn tabulated(table: impl IntoIterator<Item = (impl AsRef<[f64]>, f64)>) -> Result<Self> {
        let table: Vec<_> = table
            .into_iter()
            .map(|(point, value)| (point.as_ref().to_vec(), value))
            .collect();
        for (point, value) in &table {
            if point.len() != table[0].0.len()
                || point.iter().any(|coordinate| !coordinate.is_finite())
            {
                return Err(Error::invalid(
                    format!("the point {point:?}"),
                    format!("it needs {} finite coordinates", table[0].0.len()),
                ));
            }
            if value.is_nan() || *value == f64::INFINITY {
                return Err(Error::not_finite(
                    format!("the point {point:?}"),
                    format!("the criterion is {value}"),
                ));
            }
        }
        let best = (0..table.len())
            .filter(|&k| table[k].1.is_finite())
            .max_by(|&a, &b| table[a].1.total_cmp(&table[b].1));
        let best = best.ok_or_else(|| Error::invalid("the criterion", "it has no finite value"))?;
        Ok(Self {
            table,
            best,
            function: None,
        })
    }

    /// θ₀.
    pub fn maximiser(&self) -> &[f64] {
        &self.table[self.best].0
    }

    /// Q(θ₀) minus the supremum of Q at `distance` or more from θ₀. It is zero if the maximiser is
    /// not unique, and infinite if no point is so far.
    ///
    /// # Errors
    ///
    /// When the distance is not positive.
    pub fn gap(&self, distance: f64) -> Result<f64> {
        let least = positive("the distance", distance)? * (1.0 - 1e-12);
        let far = self
            .table
            .iter()
            .filter(|(point, _)| self.distance(point) >= least);
        let mut rival = far
            .map(|(_, value)| *value)
            .fold(f64::NEG_INFINITY, f64::max);
        if let Some(function) = &self.function {
            let domain = self.table[0].0[0]..=self.table[self.table.len() - 1].0[0];
            let edges = [-distance, distance].map(|offset| self.maximiser()[0] + offset);
            rival = edges
                .into_iter()
                .filter(|edge| domain.contains(edge))
                .map(function)
                .fold(rival, f64::max);
        }
        Ok(self.table[self.best].1 - rival)
    }

    /// How far an estimate can lie from θ₀ when the simulated criterion is within `uniform_error`
    /// of Q everywhere, and the estimate is within `optimisation_error` of its supremum.
    ///
    /// These are the points where Q falls short of Q(θ₀) by at most twice the one plus the other.
    ///
    /// # Errors
    ///
    /// When an error is negative or not finite.
    pub fn radius(&self, uniform_error: f64, optimisation_error: f64) -> Result<Radius> {
        let slack = 2.0 * uniform_error + optimisation_error;
        if !(uniform_error >= 0.0 && optimisation_error >= 0.0 && slack.is_finite()) {
            return Err(Error::invalid(
                "the criterion's errors",
                "they must be finite, and not negative",
            ));
        }
        let level = self.table[self.best].1 - slack;
        let rounding = 1e-12 * slack + 4.0 * f64::EPSILON * level.abs();
        let mut allowed: Vec<_> = self
            .table
            .iter()
            .filter(|(_, value)| *value >= level - rounding)
            .cloned()
            .collect();
        if let Some(function) = &self.function {
            for [left, right] in self
                .table
                .array_windows()
                .filter(|[a, b]| (a.1 >= level) != (b.1 >= level))
            {
                let (inside, outside) = if left.1 >= level {
                    (left, right)
                } else {
                    (right, left)
                };
                allowed.push((
                    vec![crossing(function, level, inside.0[0], outside.0[0])],
                    level,
                ));
            }
        }
        let value = allowed
            .iter()
            .map(|(point, _)| self.distance(point))
            .fold(0.0, f64::max);
        // A maximiser is found to about half the digits, and so are distances from it.
        let precision = if self.function.is_some() { 1e-6 } else { 1e-12 };
        allowed.retain(|(point, _)| self.distance(point) >= value * (1.0 - precision));
        allowed.sort_by(|a, b| a.0.partial_cmp(&b.0).expect("points are finite"));
        allowed.dedup_by(|a, b| euclidean(&a.0, &b.0) <= value * precision);
        let is_tie = value > 0.0 && allowed.iter().all(|(_, value)| *value <= level + rounding);
        Ok(Radius {
            value,
            points: allowed.into_iter().map(|(point, _)| point).collect(),
            is_tie,
        })
    }

    fn distance(&self, point: &[f64]) -> f64 {
        euclidean(point, self.maximiser())
    }
}

impl fmt::Debug for Identification<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identification")
            .field("maximiser", &self.maximiser())
            .finish_non_exhaustive()
    }
}

fn euclidean(a: &[f64], b: &[f64]) -> f64 {
    a.iter()
        .zip(b)
        .fold(0.0, |length, (a, b)| length.hypot(a - b))
}

/// The maximiser between two points, by ternary search.
fn peak(function: &dyn Fn(f64) -> f64, mut left: f64, mut right: f64) -> f64 {
    for _ in 0..80 {
        let third = (right - left) / 3.0;
        if function(left + third) < function(right - third) {
            left += third;
        } else {
            right -= third;
        }
    }
    left.midpoint(right)
}

/// The last point from `inside` towards `outside` at which the function reaches the level.
fn crossing(function: &dyn Fn(f64) -> f64, level: f64, mut inside: f64, mut outside: f64) -> f64 {
    for _ in 0..60 {
        let middle = inside.midpoint(outside);
        *(if function(middle) >= level {
            &mut inside
        } else {
            &mut outside
        }) = middle;
    }
    inside
}
