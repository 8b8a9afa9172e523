//! Times simlik beside xlogit and mlogit on public data; docs/speed.md says how to run it.
//!
//! Arguments choose sections by name. With none, all of them run.

mod cases;

use std::hint::black_box;
use std::time::Instant;

use cases::{Case, Peer, Result};
use simlik::mc::{DEFAULT_SEED, Draws};
use simlik::sml::{Criterion, Estimator};

type Section = fn() -> Result<()>;

fn main() -> Result<()> {
    let sections: [(&str, Section); _] = [("equal-draws", equal_draws), ("passes", passes)];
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

/// The median of several timings, in seconds.
fn seconds<T>(runs: usize, job: impl Fn() -> simlik::Result<T>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..runs {
        let start = Instant::now();
        black_box(job()?);
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    Ok(times[runs / 2])
}

/// Whole fits: building the model, its starting values, the search and the covariance.
fn equal_draws() -> Result<()> {
    println!("| data | Halton draws | xlogit | simlik | ratio | xlogit's ln L | simlik's ln L |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for case in [Case::load("electricity")?, Case::load("swissmetro")?] {
        for draws in [500, 2000] {
            let theirs = Peer::Xlogit.fit(&case, draws)?;
            let fit = || {
                Estimator::new()
                    .draws(Draws::halton(draws))
                    .fit(&case.model()?)
            };
            let ours = seconds(9, fit)?;
            println!(
                "| {} | {draws} | {:.2} s | {:.0} ms | {:.0}× | {:.4} | {:.4} |",
                case.name,
                theirs.seconds,
                1e3 * ours,
                theirs.seconds / ours,
                theirs.log_likelihood,
                fit()?.log_likelihood(),
            );
        }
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
            let run = || match pass {
                "gradient" => criterion.value_and_gradient(&theta).map(drop),
                _ => criterion.evaluate(&theta).map(drop),
            };
            let on = |threads| {
                rayon::ThreadPoolBuilder::new()
                    .num_threads(threads)
                    .build()?
                    .install(|| seconds(51, run))
            };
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
