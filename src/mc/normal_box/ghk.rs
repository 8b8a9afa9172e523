//! The recursion of Geweke, Hajivassiliou and Keane, over rows of draws.

use crate::simd::{
    self, LANES, Rows, Simd, SimdFloat, Truncated, Vector, load, splat, vectorized, vectors,
    vectors_mut,
};

/// Rows of the factor that share one pass over the earlier draws.
const PANEL: usize = 8;

/// The limits of one variable, in units of its standard deviation given the earlier ones.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side {
    pub lower: f64,
    pub upper: f64,
    /// Taken before the limits were scaled, so that a narrow one keeps its digits.
    pub width: f64,
}

impl Side {
    pub fn over(self, unit: f64) -> Self {
        Self {
            lower: self.lower / unit,
            upper: self.upper / unit,
            width: self.width / unit,
        }
    }

    /// What is left for a standard normal, once `shift` is added to it.
    #[inline(always)]
    pub fn less<S: Simd>(self, shift: Vector<S>) -> Truncated<S> {
        let width = splat(shift.simd, self.width);
        Truncated::new(-shift + self.lower, -shift + self.upper, width)
    }
}

/// The event that every yᵢ + Σ Lᵢⱼyⱼ, summed over j < i, is within its side, for standard normal y.
#[derive(Debug)]
pub(crate) struct Ghk {
    pub sides: Vec<Side>,
    /// L, which is zero on and above its diagonal.
    pub factor: Rows,
    /// The mean of the normal that each y is drawn from. The last is zero.
    pub tilt: Vec<f64>,
}

impl Ghk {
    /// Row `i` of L, as far as the last vector that is not zero.
    #[inline(always)]
    pub fn row(&self, i: usize) -> &[f64] {
        &self.factor[i][..i.next_multiple_of(LANES)]
    }

    /// Fills `logs` with the logs of unbiased estimates of the event's probability.
    ///
    /// `points` has a row of uniforms for each variable but the last, which needs no draw. They
    /// are replaced by y, and row i of `shifts` is left holding Σ Lᵢⱼyⱼ.
    pub fn run(&self, points: &mut Rows, logs: &mut [f64], shifts: &mut Rows) {
        vectorized!(simd => self.run_with(simd, points, logs, shifts));
    }

    #[inline(always)]
    fn run_with<S: Simd>(&self, simd: S, points: &mut Rows, logs: &mut [f64], shifts: &mut Rows) {
        shifts.reshape(self.sides.len().next_multiple_of(PANEL), points.width());
        logs.fill(0.0);
        for (i, (side, &tilt)) in self.sides.iter().zip(&self.tilt).enumerate() {
            let first = i - i % PANEL;
            if i == first {
                self.start_panel(simd, first, points, shifts);
            }
            for j in first..i {
                simd::add_scaled(simd, &mut shifts[i], self.factor[i][j], &points[j]);
            }
            let columns = vectors_mut(logs).iter_mut().zip(vectors(&shifts[i]));
            if i + 1 == self.sides.len() {
                for (log, shift) in columns {
                    *log = *(load(simd, log) + side.less(load(simd, shift)).ln_probability());
                }
                break;
            }
            for ((log, shift), point) in columns.zip(vectors_mut(&mut points[i])) {
                let interval = side.less(load(simd, shift) + tilt);
                let draw = interval.quantile(load(simd, point));
                let weight = (draw + 0.5 * tilt).mul_add(-tilt, interval.ln_probability());
                *log = *(load(simd, log) + weight);
                *point = *(draw + tilt);
            }
        }
    }

    /// Sets the shifts of the panel that begins at `first` to what the rows above it contribute.
    #[inline(always)]
    fn start_panel<S: Simd>(&self, simd: S, first: usize, points: &Rows, shifts: &mut Rows) {
        let mut rows = [&[][..]; PANEL];
        for (offset, row) in rows.iter_mut().enumerate() {
            // The last panel is filled up with repeats, which nothing reads.
            *row = &self.factor[(first + offset).min(self.sides.len() - 1)][..first];
        }
        let (draws, stride) = (vectors(points.all()), points.width() / LANES);
        for column in 0..stride {
            let mut totals = [splat(simd, 0.0); PANEL];
            for j in 0..first {
                let draw = load(simd, &draws[j * stride + column]);
                for (total, row) in totals.iter_mut().zip(rows) {
                    *total = draw.mul_add(row[j], *total);
                }
            }
            for (offset, total) in totals.iter().enumerate() {
                vectors_mut(&mut shifts[first + offset])[column] = **total;
            }
        }
    }
}
