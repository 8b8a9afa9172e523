//! How often the integrator's intervals hold the exact value, over 100 seeds of every case.

use std::collections::BTreeMap;

use rayon::prelude::*;
use simlik::mc::{Draws, Integrator};

use crate::genz::Integral;

fn assert_coverage(what: &str, settings: impl Fn(Integrator) -> Integrator + Sync) {
    let mut families = BTreeMap::<String, Vec<bool>>::new();
    for (number, case) in (0..).zip(Integral::all()) {
        let covers = |seed: u64| {
            let estimate =
                case.integrate(|integrator| settings(integrator).seed(100 * number + seed));
            let (low, high) = estimate
                .unwrap_or_else(|error| panic!("{}: {error}", case.name))
                .interval(0.95)
                .unwrap();
            low <= case.exact && case.exact <= high
        };
        families
            .entry(case.family.clone())
            .or_default()
            .par_extend((0..100).into_par_iter().map(covers));
    }
    let percent =
        |hits: &[bool]| 100.0 * hits.iter().filter(|&&hit| hit).count() as f64 / hits.len() as f64;
    let overall = percent(&families.values().flatten().copied().collect::<Vec<_>>());
    let each: Vec<_> = families
        .iter()
        .map(|(family, hits)| (family, percent(hits)))
        .collect();
    println!("{what}: {overall:.1}% overall, {each:.1?}");
    assert!((93.0..=98.0).contains(&overall) && each.iter().all(|&(_, percent)| percent >= 92.0));
}

#[test]
#[ignore = "needs the reference data"]
fn intervals_cover_at_fixed_draws() {
    assert_coverage("1,024 Sobol points a set", |integrator| {
        integrator.draws(Draws::sobol(1024))
    });
    assert_coverage("4,096 pseudo-random points", |integrator| {
        integrator.draws(Draws::pseudo_random(4096))
    });
}

#[test]
#[ignore = "needs the reference data"]
fn intervals_cover_when_stopping_at_a_tolerance() {
    for tolerance in [1e-2, 1e-3] {
        assert_coverage(&format!("to {tolerance:e}"), |integrator| {
            integrator.relative_tolerance(tolerance)
        });
    }
}
