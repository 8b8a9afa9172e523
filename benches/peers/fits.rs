//! Whole fits of public data beside xlogit and mlogit.

use simlik::mc::Draws;
use simlik::sml::Estimator;
use std::fmt::Write;

use crate::cases::{Case, Peer, Result};
use crate::timing::{median, seconds};

/// Whole fits: building the model, its starting values, the search and the covariance.
pub fn equal_draws() -> Result<String> {
    let mut out = String::new();
    writeln!(
        out,
        "| data | Halton draws | peer | simlik | ratio | peer's ln L | simlik's ln L |"
    )?;
    writeln!(out, "|---|--:|--:|--:|--:|--:|--:|")?;
    for (name, peer, draws) in [
        ("electricity", Peer::Xlogit, 500),
        ("electricity", Peer::Xlogit, 2000),
        ("swissmetro", Peer::Xlogit, 500),
        ("swissmetro", Peer::Xlogit, 2000),
        ("yogurt_wtp", Peer::Xlogit, 500),
        ("electricity_correlated", Peer::Mlogit, 500),
        ("mode_probit", Peer::Mlogit, 500),
    ] {
        let case = Case::load(name)?;
        let theirs = peer.fit(&case, draws)?;
        let fit = |_| case.fit(&Estimator::new().draws(Draws::halton(draws)));
        let ours = seconds(9, fit)?;
        writeln!(
            out,
            "| {name} | {draws} | {peer:?} {:.2} s | {:.0} ms | {:.0}× | {:.4} | {:.4} |",
            theirs.seconds,
            1e3 * ours,
            theirs.seconds / ours,
            theirs.log_likelihood,
            fit(0)?.log_likelihood(),
        )?;
    }
    Ok(out)
}

/// The default fit, over 21 seeds, against the peers' customary 500 draws.
pub fn default_fit() -> Result<String> {
    let mut out = String::new();
    writeln!(
        out,
        "| data | peer, 500 draws | simlik's default | ratio |\n|---|--:|--:|--:|"
    )?;
    for (name, peer) in [
        ("electricity", Peer::Xlogit),
        ("swissmetro", Peer::Xlogit),
        ("electricity_correlated", Peer::Mlogit),
    ] {
        let case = Case::load(name)?;
        let theirs = peer.fit(&case, 500)?.seconds;
        let ours = seconds(21, |seed| Estimator::new().seed(seed).fit(&case.model()?))?;
        writeln!(
            out,
            "| {name} | {peer:?} {theirs:.1} s | {:.0} ms | {:.0}× |",
            1e3 * ours,
            theirs / ours
        )?;
    }
    Ok(out)
}

/// The worst estimate's distance from the exact fit of Electricity, in standard errors.
pub fn error_against_time() -> Result<String> {
    let mut out = String::new();
    let case = Case::load("electricity")?;
    let exact = case.exact_fit()?;
    let worst = |estimate: &dyn Fn(&str) -> f64| {
        exact
            .iter()
            .map(|p| (estimate(&p.name) - p.estimate).abs() / p.std_error)
            .fold(0.0, f64::max)
    };
    writeln!(out, "| fit | time | worst error |\n|---|--:|--:|")?;
    for draws in [100, 500, 2000, 10_000] {
        let fit = Peer::Xlogit.fit(&case, draws)?;
        writeln!(
            out,
            "| xlogit, {draws} draws | {:.1} s | {:.2} |",
            fit.seconds,
            worst(&|name| fit.estimates[name])
        )?;
    }
    for accuracy in [0.2, 0.05, 0.01] {
        let fit = |seed| {
            Estimator::new()
                .accuracy(accuracy)
                .seed(seed)
                .fit(&case.model()?)
        };
        let mut errors = Vec::new();
        for seed in 0..21 {
            let fit = fit(seed)?;
            errors.push(worst(&|name| {
                fit.parameter(name).map_or(f64::INFINITY, |p| p.estimate)
            }));
        }
        writeln!(
            out,
            "| simlik, accuracy {accuracy} | {:.3} s | {:.3} |",
            seconds(21, fit)?,
            median(errors)
        )?;
    }
    Ok(out)
}
