//! Botev's minimax tilt: the means of the draws that make the largest weight least.
//!
//! Let C = I + L and A = CC′. Variable i, shifted by sᵢ, leaves a standard normal an interval with
//! probability Pᵢ, mean mᵢ and variance vᵢ. The saddle point is where s + m = Am, and it maximises
//! Σ (ln Pᵢ + mᵢ²/2) − |x|²/2, with x = C⁻¹(s + m). That is concave in x, and every s is feasible.
//! The tilt is then x − m.

use super::ghk::Ghk;
use crate::simd::{self, LANES, Simd, Truncated, load, vectorized};

const MOST_STEPS: usize = 60;
const MOST_HALVINGS: usize = 30;
const MOST_PRODUCTS: usize = 400;

/// A Newton step whose square is this short, in standard deviations, is the last.
const SETTLED: f64 = 1e-3;

/// What follows from some shifts. Each list is padded with zeros to whole vectors.
struct Point {
    shifts: Vec<f64>,
    means: Vec<f64>,
    variances: Vec<f64>,
    path: Vec<f64>,
    objective: f64,
    /// The sum of the sizes of the objective's terms, which sets its rounding error.
    size: f64,
}

/// Climbs from the shifts of the untilted path. Any tilt is unbiased, so it may stop short.
pub(super) fn minimax(ghk: &Ghk, shifts: &[f64]) -> Vec<f64> {
    let mut shifts = shifts.to_vec();
    shifts.resize(shifts.len().next_multiple_of(LANES), 0.0);
    let point = vectorized!(simd => climb(simd, ghk, shifts));
    let drawn = point
        .path
        .iter()
        .zip(&point.means)
        .take(ghk.sides.len() - 1);
    let tilt: Vec<_> = drawn.map(|(x, mean)| x - mean).chain([0.0]).collect();
    match tilt.iter().all(|value| value.is_finite()) {
        true => tilt,
        false => vec![0.0; tilt.len()],
    }
}

#[inline(always)]
fn climb<S: Simd>(simd: S, ghk: &Ghk, shifts: Vec<f64>) -> Point {
    let mut point = evaluate(simd, ghk, shifts);
    let mut diagonal = vec![1.0; point.shifts.len()];
    for (i, entry) in diagonal.iter_mut().enumerate().take(ghk.sides.len()) {
        *entry += simd::dot(simd, ghk.row(i), ghk.row(i));
    }
    'steps: for _ in 0..MOST_STEPS {
        let mut step = newton_step(simd, ghk, &point, &diagonal);
        let length: f64 = step
            .iter()
            .zip(&point.variances)
            .map(|(s, v)| s * s * v)
            .sum();
        for _ in 0..MOST_HALVINGS {
            let shifts = point.shifts.iter().zip(&step).map(|(a, b)| a + b).collect();
            let next = evaluate(simd, ghk, shifts);
            if next.objective >= point.objective - 1e-13 * point.size {
                point = next;
                if length < SETTLED {
                    break 'steps;
                }
                continue 'steps;
            }
            simd::scale(simd, &mut step, 0.5);
        }
        break;
    }
    point
}

#[inline(always)]
fn evaluate<S: Simd>(simd: S, ghk: &Ghk, shifts: Vec<f64>) -> Point {
    let zeros = vec![0.0; shifts.len()];
    let (mut means, mut variances, mut path) = (zeros.clone(), zeros.clone(), zeros);
    let (mut objective, mut size) = (0.0, 1.0);
    for (index, group) in ghk.sides.chunks(LANES).enumerate() {
        let [mut lower, mut upper, mut width] =
            [0.0, f64::INFINITY, f64::INFINITY].map(|filler| [filler; LANES]);
        for (lane, side) in group.iter().enumerate() {
            let shift = shifts[index * LANES + lane];
            (lower[lane], upper[lane]) = (side.lower - shift, side.upper - shift);
            width[lane] = side.width;
        }
        let interval = Truncated::new(load(simd, &lower), load(simd, &upper), load(simd, &width));
        let (logs, (mean, variance)) = (interval.ln_probability(), interval.moments());
        for lane in 0..group.len() {
            let i = index * LANES + lane;
            (means[i], variances[i]) = (mean[lane], variance[lane]);
            path[i] = shifts[i] + means[i] - simd::dot(simd, ghk.row(i), &path);
            objective += logs[lane] + 0.5 * (means[i] * means[i] - path[i] * path[i]);
            size += path[i] * path[i] - logs[lane];
        }
    }
    Point {
        shifts,
        means,
        variances,
        path,
        objective,
        size,
    }
}

/// Solves (V + AD) δ = Am − m − s, where V holds the variances and D = I − V.
///
/// In √D δ the matrix is symmetric and positive definite, so conjugate gradients serve, and no
/// step costs the cube of the dimension.
#[inline(always)]
fn newton_step<S: Simd>(simd: S, ghk: &Ghk, point: &Point, diagonal: &[f64]) -> Vec<f64> {
    let (variances, count) = (&point.variances, ghk.sides.len());
    let roots: Vec<_> = variances.iter().map(|v| (1.0 - v).sqrt()).collect();
    let inverses = variances
        .iter()
        .zip(diagonal)
        .map(|(v, a)| 1.0 / (v + (1.0 - v) * a));
    let inverses: Vec<_> = inverses.collect();
    let [
        mut gap,
        mut solution,
        mut direction,
        mut residual,
        mut scaled,
        mut image,
    ] = std::array::from_fn(|_| vec![0.0; roots.len()]);
    multiply(simd, ghk, &point.means, &mut gap);
    simd::add_scaled(simd, &mut gap, -1.0, &point.means);
    simd::add_scaled(simd, &mut gap, -1.0, &point.shifts);

    simd::set_product(simd, &mut residual, &roots, &gap);
    simd::set_product(simd, &mut direction, &inverses, &residual);
    let mut norm = simd::dot(simd, &residual, &direction);
    let goal = 1e-20 * norm;
    for _ in 0..MOST_PRODUCTS.min(4 * count) {
        if norm <= goal {
            break;
        }
        simd::set_product(simd, &mut scaled, &roots, &direction);
        multiply(simd, ghk, &scaled, &mut image);
        simd::multiply(simd, &mut image, &roots);
        simd::add_product(simd, &mut image, variances, &direction);
        let length = norm / simd::dot(simd, &direction, &image);
        simd::add_scaled(simd, &mut solution, length, &direction);
        simd::add_scaled(simd, &mut residual, -length, &image);
        simd::set_product(simd, &mut scaled, &inverses, &residual);
        let next = simd::dot(simd, &residual, &scaled);
        simd::scale(simd, &mut direction, next / norm);
        simd::add_scaled(simd, &mut direction, 1.0, &scaled);
        norm = next;
    }

    // Where a limit hardly binds, √D is too small to divide by, and the equation itself gives δ.
    simd::set_product(simd, &mut scaled, &roots, &solution);
    multiply(simd, ghk, &scaled, &mut image);
    for i in 0..count {
        solution[i] = match variances[i] > 0.5 {
            true => (gap[i] - image[i]) / variances[i],
            false => solution[i] / roots[i],
        };
    }
    solution
}

/// Sets `out` to A times `vector`.
#[inline(always)]
fn multiply<S: Simd>(simd: S, ghk: &Ghk, vector: &[f64], out: &mut [f64]) {
    out.copy_from_slice(vector);
    for (i, &entry) in vector.iter().enumerate().take(ghk.sides.len()) {
        simd::add_scaled(simd, out, entry, ghk.row(i));
    }
    for i in (0..ghk.sides.len()).rev() {
        out[i] += simd::dot(simd, ghk.row(i), out);
    }
}
