//! Rust's operators for [`Real`].

use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::Real;

impl From<&f64> for Real {
    fn from(value: &f64) -> Self {
        (*value).into()
    }
}

impl From<&Real> for Real {
    fn from(value: &Real) -> Self {
        *value
    }
}

macro_rules! operator {
    ($Operator:ident $method:ident, $Assign:ident $assign:ident, $by:ident) => {
        operator!(@pairs $Operator $method $by:
            Real, Real; Real, &Real; &Real, Real; &Real, &Real;
            Real, f64; Real, &f64; &Real, f64; &Real, &f64;
            f64, Real; f64, &Real; &f64, Real; &f64, &Real);

        impl<T: Into<Real>> $Assign<T> for Real {
            fn $assign(&mut self, other: T) {
                *self = self.$by(other.into());
            }
        }
    };
    (@pairs $Operator:ident $method:ident $by:ident: $($Left:ty, $Right:ty);*) => {$(
        impl $Operator<$Right> for $Left {
            type Output = Real;

            fn $method(self, other: $Right) -> Real {
                Real::from(self).$by(Real::from(other))
            }
        }
    )*};
}

operator!(Add add, AddAssign add_assign, plus);
operator!(Sub sub, SubAssign sub_assign, minus);
operator!(Mul mul, MulAssign mul_assign, times);
operator!(Div div, DivAssign div_assign, over);

impl Neg for Real {
    type Output = Self;

    fn neg(self) -> Self {
        self.scaled(-1.0)
    }
}

impl Neg for &Real {
    type Output = Real;

    fn neg(self) -> Real {
        -*self
    }
}

impl<T: Into<Real>> Sum<T> for Real {
    fn sum<I: Iterator<Item = T>>(terms: I) -> Self {
        terms.fold(0.0.into(), |total, term| total.plus(term.into()))
    }
}

impl<T: Into<Real>> Product<T> for Real {
    fn product<I: Iterator<Item = T>>(factors: I) -> Self {
        factors.fold(1.0.into(), |total, factor| total.times(factor.into()))
    }
}
