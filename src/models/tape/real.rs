//! The number that a closure computes with.

use std::marker::PhantomData;

use super::{Operation, Unary, trace};

/// A number in a likelihood's closure. It stands for every draw at once, and carries derivatives.
///
/// It has the arithmetic of `f64`, with `f64` on either side of an operator, and sums and products
/// over iterators. It has no `<` and no value to read: branch on data as usual, and on a `Real` with
/// [`is_above`](Self::is_above). One that depends on a closure's arguments must not outlive that
/// call. Multiplying by an `f64` zero gives zero, whatever the other factor is.
#[derive(Clone, Copy, Debug)]
pub struct Real {
    // Its value is factor · node + offset, so that arithmetic with data costs no operation.
    pub(super) trace: u32,
    pub(super) node: u32,
    pub(super) factor: f64,
    pub(super) offset: f64,
    /// Its trace belongs to one thread.
    not_send: PhantomData<*const ()>,
}

impl From<f64> for Real {
    fn from(value: f64) -> Self {
        Self {
            trace: 0,
            node: 0,
            factor: 0.0,
            offset: value,
            not_send: PhantomData,
        }
    }
}

impl Real {
    pub(super) fn of_node(trace: u32, node: u32) -> Self {
        Self {
            trace,
            node,
            factor: 1.0,
            ..0.0.into()
        }
    }

    pub(super) fn is_constant(self) -> bool {
        self.factor == 0.0
    }

    pub(super) fn plus(self, other: Self) -> Self {
        match (self.is_constant(), other.is_constant()) {
            (false, false) => trace::sum(&[self, other]),
            (false, true) => Self {
                offset: self.offset + other.offset,
                ..self
            },
            (true, _) => Self {
                offset: self.offset + other.offset,
                ..other
            },
        }
    }

    pub(super) fn minus(self, other: Self) -> Self {
        self.plus(other.scaled(-1.0))
    }

    pub(super) fn times(self, other: Self) -> Self {
        match (self.is_constant(), other.is_constant()) {
            (false, false) => trace::apply(Operation::Product, [self, other]),
            (false, true) => self.scaled(other.offset),
            (true, false) => other.scaled(self.offset),
            (true, true) => (self.offset * other.offset).into(),
        }
    }

    pub(super) fn over(self, other: Self) -> Self {
        self.times(other.recip())
    }

    pub(super) fn scaled(self, by: f64) -> Self {
        let scale = |part: f64| {
            if part == 0.0 || by == 0.0 {
                0.0
            } else {
                part * by
            }
        };
        Self {
            factor: scale(self.factor),
            offset: scale(self.offset),
            ..self
        }
    }

    pub(super) fn apply(self, function: Unary) -> Self {
        match self.is_constant() {
            true => function.of_constant(self.offset).into(),
            false => trace::apply(Operation::Unary(function), [self]),
        }
    }
}
