//! Times simlik beside other packages; docs/speed.md says how to run it.
//!
//! Arguments choose sections by name. With none, all of them run.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/support/boxes.rs"]
mod boxes;
mod cases;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/support/integrals.rs"]
mod genz;
mod integrals;
mod own;
mod panels;
mod reading;
#[path = "../simulated/mod.rs"]
mod simulated;

use std::hint::black_box;
use std::time::Instant;

use cases::{Case, Peer, Result};
use simlik::mc::{DEFAULT_SEED, Draws};
use simlik::sml::{Criterion, Estimator};

type Section = fn() -> Result<()>;

fn main() -> Result<()> {
    let sections: [(&str, Section); _] = [
        ("equal-draws", equal_draws),
        ("passes", passes),
        ("default-fit", default_fit),
        ("error-against-time", error_against_time),
        ("panels", panels::panels),
        ("reading", reading::reading),
        ("closures", own::closures),
        ("report", own::report),
        ("sizes", own::sizes),
        ("cost", integrals::cost),
        ("genz", integrals::genz),
        ("boxes", integrals::boxes),
    ];
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    for (name, section) in sections {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            section()?;
        }
    }
    Ok(())
}

fn on_threads(threads: usize, job: impl FnOnce() -> Result<f64> + Send) -> Result<f64> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()?
        .install(job)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median time of the job's runs, which it is told by number.
fn seconds<T>(runs: u64, job: impl Fn(u64) -> simlik::Result<T>) -> Result<f64> {
    let mut times = Vec::new();
    for run in 0..runs {
        let start = Instant::now();
        black_box(job(run)?);
        times.push(start.elapsed().as_secs_f64());
    }
    Ok(median(times))
}

/// Whole fits: building the model, its starting values, the search and the covariance.
fn equal_draws() -> Result<()> {
    println!("| data | Halton draws | peer | simlik | ratio | peer's ln L | simlik's ln L |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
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
        println!(
            "| {name} | {draws} | {peer:?} {:.2} s | {:.0} ms | {:.0}× | {:.4} | {:.4} |",
            theirs.seconds,
            1e3 * ours,
            theirs.seconds / ours,
            theirs.log_likelihood,
            fit(0)?.log_likelihood(),
        );
    }
    Ok(())
}

/// One pass over the data, making the draws included.
fn passes() -> Result<()> {
    const DRAWS: usize = 500;
    println!("| data | pass | one core, per situation and draw | two cores against one |");
    println!("|---|---|--:|--:|");
    for case in [Case::load("electricity")?, Case::load("swissmetro")?] {
        let model = case.model()?;
        let theta = Estimator::new()
            .draws(Draws::halton(DRAWS))
            .fit(&model)?
            .estimates();
        let criterion = Criterion::new(&model, Draws::halton(DRAWS), DEFAULT_SEED)?;
        for pass in ["gradient", "Hessian"] {
            let run = |_| match pass {
                "gradient" => criterion.value_and_gradient(&theta).map(drop),
                _ => criterion.evaluate(&theta).map(drop),
            };
            let on = |threads| on_threads(threads, || seconds(51, run));
            let (one, two) = (on(1)?, on(2)?);
            let each = 1e9 * one / (case.choices.situations() * DRAWS) as f64;
            println!(
                "| {} | {pass} | {each:.2} ns | {:.2}× |",
                case.name,
                one / two
            );
        }
    }
    Ok(())
}

/// The default fit, over 21 seeds, against the peers' customary 500 draws.
fn default_fit() -> Result<()> {
    println!("| data | peer, 500 draws | simlik's default | ratio |\n|---|--:|--:|--:|");
    for (name, peer) in [
        ("electricity", Peer::Xlogit),
        ("swissmetro", Peer::Xlogit),
        ("electricity_correlated", Peer::Mlogit),
    ] {
        let case = Case::load(name)?;
        let theirs = peer.fit(&case, 500)?.seconds;
        let ours = seconds(21, |seed| Estimator::new().seed(seed).fit(&case.model()?))?;
        println!(
            "| {name} | {peer:?} {theirs:.1} s | {:.0} ms | {:.0}× |",
            1e3 * ours,
            theirs / ours
        );
    }
    Ok(())
}

/// The worst estimate's distance from the exact fit of Electricity, in standard errors.
fn error_against_time() -> Result<()> {
    let case = Case::load("electricity")?;
    let exact = case.exact_fit()?;
    let worst = |estimate: &dyn Fn(&str) -> f64| {
        exact
            .iter()
            .map(|p| (estimate(&p.name) - p.estimate).abs() / p.std_error)
            .fold(0.0, f64::max)
    };
    println!("| fit | time | worst error |\n|---|--:|--:|");
    for draws in [100, 500, 2000, 10_000] {
        let fit = Peer::Xlogit.fit(&case, draws)?;
        println!(
            "| xlogit, {draws} draws | {:.1} s | {:.2} |",
            fit.seconds,
            worst(&|name| fit.estimates[name])
        );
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
        println!(
            "| simlik, accuracy {accuracy} | {:.3} s | {:.3} |",
            seconds(21, fit)?,
            median(errors)
        );
    }
    Ok(())
}
