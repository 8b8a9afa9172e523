//! One person's log likelihood given their coefficients.

use crate::Result;
use crate::data::Sample;
use crate::simd::Rows;
use crate::sml::Description;

/// A person's log likelihood as a function of the coefficients β, with its derivatives.
pub(super) trait Kernel: Sync {
    fn people(&self) -> usize;

    /// Refuses data that cannot be fitted.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Whether it is concave in β and defined for every β, so that a fit with fixed coefficients
    /// shows whether their means have a maximum.
    fn is_concave(&self) -> bool;

    /// Fills in the outputs for every column of β.
    fn evaluate(&self, person: usize, beta: &Rows, outputs: Outputs);

    /// The number of terms that a person's log likelihood sums, on average.
    fn terms_per_person(&self) -> f64;

    fn sample(&self) -> Sample;

    fn describe(&self, is_mixed: bool) -> Description;

    fn label(&self, person: usize) -> String;
}

/// Where a kernel writes. Every row is as wide as β's.
#[derive(Debug)]
pub(super) struct Outputs<'a> {
    pub log_values: &'a mut [f64],
    /// One row per coefficient.
    pub gradients: &'a mut [f64],
    /// If wanted, one row per pair of coefficients, in the order of [`pairs`].
    pub hessians: Option<&'a mut Rows>,
    /// For the kernel's own use.
    pub scratch: &'a mut Rows,
}

/// The (row, column) pairs of a lower triangle, column after column.
pub(super) fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |column| (column..size).map(move |row| (row, column)))
}

pub(super) fn pair_count(size: usize) -> usize {
    size * (size + 1) / 2
}
