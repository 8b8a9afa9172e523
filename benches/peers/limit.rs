//! The arithmetic limit of Electricity's gradient: a count of operations, and this CPU's rate.

use std::fmt::Write;
use std::hint::black_box;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};

use crate::cases::Result;
use crate::timing::fastest;

const LANES: usize = 8;
const RIVALS: usize = 3;
const COEFFICIENTS: usize = 6;

// The operations in the functions of `src/simd`. Loads, stores and broadcasts do not count.
const EXP2: usize = 15;
const EXP: usize = 28;
const LN: usize = 21;
const QUANTILE: usize = 26 + LN;
const HALTON: usize = 5;

/// For each situation and vector of draws.
const BY_SITUATION: [(&str, usize); 3] = [
    ("utilities", RIVALS * COEFFICIENTS),
    // A rival takes a maximum, a shift, a floor, a power, a sum and a product. The shift itself
    // takes 7, and the denominator's product and reciprocal 2.
    ("probabilities", RIVALS * (EXP2 + 5) + 9),
    ("gradient in the coefficients", RIVALS * COEFFICIENTS),
];

/// For each person and vector of draws. A person's situations fit in one batch.
const BY_PERSON: [(&str, usize); 4] = [
    (
        "Halton points and normal quantiles",
        COEFFICIENTS * (HALTON + QUANTILE),
    ),
    ("mixing and its chain rule", 2 * COEFFICIENTS),
    (
        "base 2, overflow guard and logarithm",
        4 * COEFFICIENTS + LN + 2,
    ),
    ("average over draws", EXP + 7 + 2 * COEFFICIENTS),
];

/// The count by part, and its time beside the `measured` seconds for each situation and draw.
pub fn compare(measured: f64, situations_per_person: f64) -> Result<String> {
    let mut out = String::from(
        "| part of Electricity's gradient | once for each | operations | per situation |\n|---|---|--:|--:|\n",
    );
    let mut total = 0.0;
    for (unit, situations, parts) in [
        ("situation", 1.0, &BY_SITUATION[..]),
        ("person", situations_per_person, &BY_PERSON),
    ] {
        for &(part, count) in parts {
            let share = count as f64 / situations;
            writeln!(out, "| {part} | {unit} | {count} | {share:.1} |")?;
            total += share;
        }
    }
    let rate = dispatch!(Level::new(), simd => peak_rate(simd))?;
    let limit = total / rate / LANES as f64;
    writeln!(
        out,
        "| all | | | {total:.1} |\n\nOne core does {:.2} eight-lane multiply-adds in a nanosecond, so the limit is {:.2} ns for each\nsituation and draw. The gradient takes {:.2}× that.",
        rate / 1e9,
        1e9 * limit,
        measured / limit
    )?;
    Ok(out)
}

/// Eight-lane multiply-adds in a second, on twelve registers: enough to hide their latency.
fn peak_rate<S: Simd>(simd: S) -> Result<f64> {
    match S::f64s::LEN {
        LANES => rate::<S, 12>(simd),
        4 => rate::<S, 6>(simd),
        _ => rate::<S, 3>(simd),
    }
}

fn rate<S: Simd, const N: usize>(simd: S) -> Result<f64> {
    const STEPS: usize = 1 << 22;
    let time = fastest(101, || {
        Ok(simd.vectorize(
            #[inline(always)]
            || {
                let factor = f64x8::splat(simd, black_box(0.5));
                // Opaque lanes keep the compiler from merging sums.
                let starts = black_box([[1.0; LANES]; N]);
                let mut sums = [factor; N];
                for (sum, start) in sums.iter_mut().zip(&starts) {
                    *sum = f64x8::load_array_ref(simd, start);
                }
                for _ in 0..STEPS {
                    for sum in &mut sums {
                        *sum = sum.mul_add(factor, factor);
                    }
                }
                sums
            },
        ))
    })?;
    Ok((N * STEPS) as f64 / time)
}
