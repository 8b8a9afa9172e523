//! Where the points lie, and the map that takes them there.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use rand_chacha::ChaCha8Rng;

use crate::mc::covariance::check_covariance;
use crate::simd::{self, Rows, SimdBase, SimdFloat, load, splat, vectorized, vectors_mut};
use crate::{Error, Result};

pub(super) type PointSampler = dyn Fn(&mut ChaCha8Rng, &mut [f64]) + Send + Sync;

#[derive(Clone)]
pub(super) enum Domain {
    Cube,
    /// Each side's limits.
    Box(Vec<(f64, f64)>),
    Normal,
    /// The mean, and the lower Cholesky factor.
    Correlated(DVector<f64>, DMatrix<f64>),
    Sampled(Arc<PointSampler>),
}

impl Domain {
    pub fn new_box(lower: &[f64], upper: &[f64]) -> Result<Self> {
        if lower.len() != upper.len() {
            return Err(Error::invalid(
                "the limits",
                format!(
                    "there are {} lower and {} upper ones",
                    lower.len(),
                    upper.len()
                ),
            ));
        }
        let sides: Vec<_> = lower.iter().copied().zip(upper.iter().copied()).collect();
        for (i, &(low, high)) in sides.iter().enumerate() {
            let cause = match high - low {
                f64::INFINITY if low.is_finite() && high.is_finite() => "are too far apart",
                width if width > 0.0 => continue,
                width if width < 0.0 => "are reversed",
                _ => "enclose nothing",
            };
            return Err(Error::invalid(
                format!("coordinate {i}"),
                format!("its limits, {low} and {high}, {cause}"),
            ));
        }
        Ok(Self::Box(sides))
    }

    pub fn new_correlated(mean: DVector<f64>, covariance: &DMatrix<f64>) -> Result<Self> {
        check_covariance(covariance)?;
        if mean.len() != covariance.nrows() || mean.iter().any(|value| !value.is_finite()) {
            return Err(Error::invalid(
                "the mean",
                format!("it needs {} finite values", covariance.nrows()),
            ));
        }
        let factor = covariance
            .clone()
            .cholesky()
            .ok_or_else(|| Error::invalid("the covariance", "it is not positive definite"))?;
        Ok(Self::Correlated(mean, factor.unpack()))
    }

    /// Whether its map starts from standard normals, and not from uniforms.
    pub fn is_normal(&self) -> bool {
        matches!(self, Self::Normal | Self::Correlated(..))
    }

    /// Whether its map has a Jacobian that varies.
    pub fn is_weighted(&self) -> bool {
        matches!(self, Self::Box(sides) if sides.iter().any(|(low, high)| (high - low).is_infinite()))
    }

    /// The log of the Jacobian's constant part.
    pub fn log_volume(&self) -> f64 {
        let Self::Box(sides) = self else {
            return 0.0;
        };
        sides
            .iter()
            .map(|(low, high)| high - low)
            .filter(|width| width.is_finite())
            .map(libm::log)
            .sum()
    }

    /// Maps the points in place, and adds the log of the rest of the Jacobian to their weights.
    pub fn map(&self, points: &mut Rows, log_weights: &mut [f64]) {
        match self {
            Self::Cube | Self::Normal | Self::Sampled(_) => {}
            Self::Correlated(mean, factor) => {
                vectorized!(simd => simd::transform_lower(simd, points, mean.as_slice(), factor.as_slice()))
            }
            Self::Box(sides) => vectorized!(simd => {
                for (row, &(low, high)) in sides.iter().enumerate() {
                    if (high - low).is_finite() {
                        for lanes in vectors_mut(&mut points[row]) {
                            // Rounding must not put a point on a face, where there may be a pole.
                            *lanes = *load(simd, lanes).mul_add(high - low, low).max(low.next_up()).min(high.next_down());
                        }
                        continue;
                    }
                    // Tails like 1/x² become bounded under these maps.
                    for (lanes, log_weight) in vectors_mut(&mut points[row]).iter_mut().zip(vectors_mut(log_weights)) {
                        let (t, one) = (load(simd, lanes), splat(simd, 1.0));
                        let (up, down) = (one / (one - t), one / t);
                        let (x, slope) = match (low.is_finite(), high.is_finite()) {
                            (true, _) => ((t * up + low).max(low.next_up()), up * up),
                            (_, true) => ((-t * up + high).min(high.next_down()), up * up),
                            _ => ((up - down) * 0.5, (up * up + down * down) * 0.5),
                        };
                        x.store_array(lanes);
                        *log_weight = *(load(simd, log_weight) + simd::ln_normal(slope));
                    }
                }
            }),
        }
    }
}
