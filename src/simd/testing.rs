//! Helpers that test vector code under every instruction set of this CPU.

use fearless_simd::Level;

/// Every instruction set this CPU can run, for `fearless_simd::dispatch!`.
pub(crate) fn levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        best.as_sse2().map(Level::Sse2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_avx2().map(Level::Avx2),
        best.as_avx512().map(Level::Avx512),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [Some(best)];
    levels.into_iter().flatten().collect()
}

/// Each level, with the values that the vector function `$function` gives there for `$inputs`.
macro_rules! at_every_level {
    ($function:ident, $inputs:expr) => {
        $crate::simd::levels().into_iter().map(|level| {
            let mut values = $inputs.to_vec();
            values.resize(values.len().next_multiple_of($crate::simd::LANES), 0.5);
            fearless_simd::dispatch!(level, simd => {
                for lanes in $crate::simd::vectors_mut(&mut values) {
                    $function($crate::simd::load(simd, lanes)).store_array(lanes);
                }
            });
            (level, values)
        })
    };
}
pub(super) use at_every_level;

/// Points that cover an interval evenly, out of order so that a vector's lanes differ widely.
pub(super) fn spread(low: f64, high: f64, count: u32) -> Vec<f64> {
    let golden_ratio = (1.0 + 5f64.sqrt()) / 2.0;
    (1..=count)
        .map(|i| low + (high - low) * (f64::from(i) * golden_ratio).fract())
        .collect()
}

/// Asserts that every result is within `limit` representable numbers of the reference.
pub(super) fn assert_ulps(
    inputs: &[f64],
    results: impl Iterator<Item = (Level, Vec<f64>)>,
    reference: fn(f64) -> f64,
    limit: u64,
) {
    let expected: Vec<f64> = inputs.iter().copied().map(reference).collect();
    for (level, values) in results {
        let errors = values.iter().zip(&expected).map(|(value, expected)| {
            if value.is_nan() && expected.is_nan() {
                0
            } else {
                value.to_bits().abs_diff(expected.to_bits())
            }
        });
        let (worst, index) = errors.zip(0..).max().expect("there are inputs");
        println!("{level:?}: {worst} ulp");
        assert!(
            worst <= limit,
            "{level:?}: {worst} ulp at {:e}",
            inputs[index]
        );
    }
}
