//! Clocks.

use std::hint::black_box;
use std::time::Instant;

use crate::cases::Result;

/// A job that takes longer than this many seconds is timed once.
const QUICK: f64 = 0.4;

pub fn on_threads(threads: usize, job: impl FnOnce() -> Result<f64> + Send) -> Result<f64> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()?
        .install(job)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median time of the job's runs, which it is told by number.
pub fn seconds<T>(runs: u64, job: impl Fn(u64) -> simlik::Result<T>) -> Result<f64> {
    let mut times = Vec::new();
    for run in 0..runs {
        times.push(once(|| job(run))?.0);
    }
    Ok(median(times))
}

/// The least time of the job's runs: the one that other users of the machine disturbed least.
pub fn fastest<T>(runs: u64, job: impl Fn() -> simlik::Result<T>) -> Result<f64> {
    (0..runs).try_fold(f64::INFINITY, |least, _| Ok(least.min(once(&job)?.0)))
}

/// The time and the result of one run.
pub fn once<T>(job: impl FnOnce() -> simlik::Result<T>) -> simlik::Result<(f64, T)> {
    let start = Instant::now();
    let result = black_box(job()?);
    Ok((start.elapsed().as_secs_f64(), result))
}

/// The time of a job's first run, or the median of five more if that was quick.
pub fn settled<T>(first: f64, job: impl Fn() -> simlik::Result<T>) -> Result<f64> {
    match first < QUICK {
        true => seconds(5, |_| job()),
        false => Ok(first),
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.1} ms", 1e3 * seconds),
        ..1.0 => format!("{:.0} ms", 1e3 * seconds),
        _ => format!("{seconds:.1} s"),
    }
}
