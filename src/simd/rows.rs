//! A matrix with one row per quantity and one column per draw.

use std::ops::{Index, IndexMut};

use super::LANES;

/// Rows of equal width, a whole number of vectors each, that start on cache lines.
#[derive(Debug, Default)]
pub(crate) struct Rows {
    storage: Vec<f64>,
    start: usize,
    count: usize,
    width: usize,
}

impl Rows {
    /// Changes the shape, allocating only to grow. The contents are left over from earlier use.
    #[inline]
    pub(crate) fn reshape(&mut self, count: usize, width: usize) {
        debug_assert!(width.is_multiple_of(LANES));
        let needed = count * width + LANES;
        if self.storage.len() < needed {
            self.storage.resize(needed, 0.0);
            let address = self.storage.as_ptr().addr() / size_of::<f64>();
            self.start = address.wrapping_neg() % LANES;
        }
        (self.count, self.width) = (count, width);
    }

    #[inline(always)]
    pub(crate) fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub(crate) fn width(&self) -> usize {
        self.width
    }

    /// The rows above this one, and this one.
    #[inline(always)]
    pub(crate) fn split_at_row(&mut self, row: usize) -> (&[f64], &mut [f64]) {
        let width = self.width;
        let (above, rest) = self.all_mut().split_at_mut(row * width);
        (above, &mut rest[..width])
    }

    /// Every row, one after another.
    #[inline(always)]
    pub(crate) fn all(&self) -> &[f64] {
        &self.storage[self.start..][..self.count * self.width]
    }

    #[inline(always)]
    pub(crate) fn all_mut(&mut self) -> &mut [f64] {
        &mut self.storage[self.start..][..self.count * self.width]
    }
}

impl Index<usize> for Rows {
    type Output = [f64];

    #[inline(always)]
    fn index(&self, row: usize) -> &[f64] {
        debug_assert!(row < self.count);
        &self.storage[self.start + row * self.width..][..self.width]
    }
}

impl IndexMut<usize> for Rows {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut [f64] {
        debug_assert!(row < self.count);
        &mut self.storage[self.start + row * self.width..][..self.width]
    }
}
