//! The Rust values that can fill a column.

use std::borrow::Cow;

/// A value that [`Table::with_numbers`](super::Table::with_numbers) takes: a float, an integer,
/// a `bool`, or a reference to or an `Option` of one.
pub trait NumberCell {
    /// The number, with NaN for a missing one; `None` if an `f64` cannot hold it exactly.
    fn number(&self) -> Option<f64>;
}

/// A value that [`Table::with_text`](super::Table::with_text) takes: a string, or a reference to
/// or an `Option` of one.
pub trait TextCell {
    /// The text, which is empty for a missing value.
    fn text(&self) -> &str;
}

macro_rules! cells {
    ($cell:ident for $($kind:ty),* => $method:item) => {
        $(impl $cell for $kind { $method })*
    };
}

impl NumberCell for f64 {
    fn number(&self) -> Option<f64> {
        Some(*self)
    }
}

cells!(NumberCell for f32, bool, i8, i16, i32, u8, u16, u32 =>
    fn number(&self) -> Option<f64> {
        Some(f64::from(*self))
    }
);

// Rounding would merge long ids.
cells!(NumberCell for i64, u64, isize, usize =>
    fn number(&self) -> Option<f64> {
        let value = *self as f64;
        (value as i128 == *self as i128).then_some(value)
    }
);

cells!(TextCell for str, String, Box<str>, std::sync::Arc<str>, Cow<'_, str> =>
    fn text(&self) -> &str {
        self
    }
);

impl<T: NumberCell> NumberCell for &T {
    fn number(&self) -> Option<f64> {
        T::number(self)
    }
}

impl<T: NumberCell> NumberCell for Option<T> {
    fn number(&self) -> Option<f64> {
        self.as_ref().map_or(Some(f64::NAN), T::number)
    }
}

impl<T: TextCell + ?Sized> TextCell for &T {
    fn text(&self) -> &str {
        T::text(self)
    }
}

impl<T: TextCell> TextCell for Option<T> {
    fn text(&self) -> &str {
        self.as_ref().map_or("", T::text)
    }
}
