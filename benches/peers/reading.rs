//! Reading and checking a million rows, beside `pandas.read_csv`, which only reads them.

use std::fmt::Write;
use std::path::PathBuf;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use simlik::data::Table;

use crate::cases::{Result, folder, run_script, scratch, write_csv};
use crate::simulated::choices;
use crate::timing::seconds;

const ROWS: usize = 1_000_000;
const RUNS: u64 = 7;

pub fn reading() -> Result<String> {
    let mut out = String::new();
    writeln!(out, "| file | pandas | simlik | ratio |\n|---|--:|--:|--:|")?;
    for (name, path) in [
        ("Electricity, repeated", electricity()?),
        ("15-digit decimals and text ids", decimals()?),
    ] {
        let arguments = [&*path.to_string_lossy(), &RUNS.to_string()];
        let output = run_script("python/bin/python", "read_pandas.py", &arguments, &[])?;
        let (theirs, rows): (f64, usize) = serde_json::from_slice(&output)?;
        assert_eq!(rows, ROWS);
        let ours = seconds(RUNS, |_| choices(&Table::read_csv(&path)?))?;
        writeln!(
            out,
            "| {name} | {:.0} ms | {:.0} ms | {:.2}× |",
            1e3 * theirs,
            1e3 * ours,
            theirs / ours
        )?;
        std::fs::remove_file(&path)?;
    }
    Ok(out)
}

/// Each copy has people and situations of its own.
fn electricity() -> Result<PathBuf> {
    let once = Table::read_csv(folder("SIMLIK_REFERENCE_DIR")?.join("data/electricity.csv"))?;
    let mut table = Table::new();
    for name in once.names() {
        let values = once.numbers(name)?;
        let step = match name {
            "id" | "situation" => values.iter().copied().fold(0.0, f64::max),
            _ => 0.0,
        };
        let value = |row: usize| values[row % values.len()] + step * (row / values.len()) as f64;
        table = table.with_numbers(name, (0..ROWS).map(value))?;
    }
    write_csv(&table, "repeated.csv")
}

fn decimals() -> Result<PathBuf> {
    let path = scratch("decimals.csv");
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut writer = csv::Writer::from_path(&path)?;
    writer.write_record(["id", "situation", "alt", "choice", "a", "b", "c", "d"])?;
    for row in 0..ROWS {
        let ids = [
            format!("p{}", row / 40),
            format!("s{}", row / 4),
            ["bus", "car", "rail", "air"][row % 4].into(),
            u8::from(row % 4 == row / 4 % 4).to_string(),
        ];
        let numbers = (0..4).map(|_| format!("{:.14}", rng.random_range(1.0..9.0)));
        writer.write_record(ids.into_iter().chain(numbers))?;
    }
    writer.flush()?;
    Ok(path)
}
