//! The draws that a model evaluates at once, and its results for them.

use std::any::Any;

use crate::simd::{LANES, Rows};

/// The most draws in a block: enough to hide loop overhead, few enough to stay in the cache.
pub(crate) const CAPACITY: usize = 128;

/// Blocks of more than one vector are padded to a multiple of this many draws.
pub(crate) const TILE: usize = 4 * LANES;

/// Draws of one observation, with room for ln m and its gradient at each.
#[derive(Debug, Default)]
pub struct Block {
    pub(crate) draws: Rows,
    pub(crate) log_values: Rows,
    pub(crate) gradients: Rows,
    pub(crate) scratch: Scratch,
    /// Whether `Model::add_hessian` will follow `Model::evaluate`.
    pub(crate) wants_hessian: bool,
    /// Columns from here on are padding, and get no weight.
    pub(crate) used: usize,
    point: Vec<f64>,
}

/// A block's storage, one row after another, each of `width` draws.
#[derive(Debug)]
#[non_exhaustive]
pub struct BlockRows<'a> {
    /// Draws in a row: a multiple of eight. The last few may be padding, which is ignored.
    pub width: usize,
    /// One row for each latent variable.
    pub draws: &'a [f64],
    /// One row, to be filled with ln m.
    pub log_values: &'a mut [f64],
    /// One row for each parameter, to be filled with the derivative of ln m.
    pub gradients: &'a mut [f64],
}

impl Block {
    /// Calls `log_value(u, gradient)` for each draw u. It returns ln m and fills in the gradient,
    /// which it receives zeroed.
    pub fn for_each_draw(&mut self, mut log_value: impl FnMut(&[f64], &mut [f64]) -> f64) {
        let dimension = self.draws.count();
        self.point.resize(dimension + self.gradients.count(), 0.0);
        let (point, gradient) = self.point.split_at_mut(dimension);
        for draw in 0..self.used {
            for (row, coordinate) in point.iter_mut().enumerate() {
                *coordinate = self.draws[row][draw];
            }
            gradient.fill(0.0);
            self.log_values[0][draw] = log_value(point, gradient);
            for (row, &derivative) in gradient.iter().enumerate() {
                self.gradients[row][draw] = derivative;
            }
        }
    }

    /// The rows themselves, for a model that works on many draws at once.
    pub fn rows(&mut self) -> BlockRows<'_> {
        BlockRows {
            width: self.width(),
            draws: self.draws.all(),
            log_values: self.log_values.all_mut(),
            gradients: self.gradients.all_mut(),
        }
    }

    pub(crate) fn width(&self) -> usize {
        self.draws.width()
    }

    pub(crate) fn reshape(&mut self, dimension: usize, parameters: usize, used: usize) {
        let width = Self::width_for(used);
        self.used = used;
        self.draws.reshape(dimension, width);
        self.log_values.reshape(1, width);
        self.gradients.reshape(parameters, width);
    }

    pub(crate) fn width_for(draws: usize) -> usize {
        if draws <= LANES {
            LANES
        } else {
            draws.min(CAPACITY).next_multiple_of(TILE)
        }
    }
}

/// Memory that a model keeps from one block to the next, so that its inner loop never allocates.
#[derive(Debug, Default)]
pub(crate) struct Scratch(Option<Box<dyn Any + Send>>);

impl Scratch {
    pub(crate) fn get<T: Any + Default + Send>(&mut self) -> &mut T {
        self.0.take_if(|kept| !kept.is::<T>());
        let kept = self.0.get_or_insert_with(|| Box::new(T::default()));
        kept.downcast_mut()
            .expect("any other type was just dropped")
    }
}
