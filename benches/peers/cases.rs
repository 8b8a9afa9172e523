//! The cases of `cases.json`, as simlik models and as runs of the peers' scripts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use simlik::data::{Choices, Table};
use simlik::models::{Coefficients, LogitBuilder, MixedLogit, Probit};
use simlik::sml::{Estimator, Fit};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Deserialize)]
struct Spec {
    data: PathBuf,
    variables: Vec<String>,
    #[serde(default)]
    random: HashMap<String, String>,
    #[serde(default)]
    dummies: HashMap<String, Vec<String>>,
    wtp_price: Option<String>,
    #[serde(default)]
    probit: bool,
    availability: Option<String>,
    #[serde(default)]
    correlated: bool,
}

#[derive(Deserialize)]
pub struct Exact {
    pub name: String,
    pub estimate: f64,
    pub std_error: f64,
}

pub struct Case {
    pub name: &'static str,
    pub table: Table,
    pub choices: Choices,
    pub coefficients: Coefficients,
    price: Option<String>,
    is_probit: bool,
}

pub fn folder(variable: &str) -> Result<PathBuf> {
    Ok(std::env::var_os(variable)
        .ok_or(format!("set {variable}; see docs/speed.md"))?
        .into())
}

impl Case {
    pub fn load(name: &'static str) -> Result<Self> {
        let specs: HashMap<String, Spec> = serde_json::from_str(include_str!("cases.json"))?;
        let spec = &specs[name];
        let mut table = Table::read_csv(folder("SIMLIK_REFERENCE_DIR")?.join(&spec.data))?;
        for (column, levels) in &spec.dummies {
            for level in levels {
                let dummy: Vec<_> = table
                    .text(column)?
                    .map(|cell| f64::from(cell.as_deref() == Some(level)))
                    .collect();
                table = table.with_numbers(format!("{column}_{level}"), dummy)?;
            }
        }
        let mut layout = Choices::long(&table)
            .person("id")
            .situation("situation")
            .alternative("alt")
            .choice("choice");
        if let Some(column) = &spec.availability {
            layout = layout.available(column);
        }
        let mut coefficients = Coefficients::new();
        for variable in &spec.variables {
            coefficients = match spec.random.get(variable).map(String::as_str) {
                None => coefficients.fixed([variable]),
                Some("normal") => coefficients.normal([variable]),
                Some(other) => {
                    return Err(format!("{name}: no benchmark has {other} coefficients").into());
                }
            };
        }
        if spec.correlated {
            coefficients = coefficients.correlated();
        }
        Ok(Self {
            name,
            choices: layout.build()?,
            table,
            coefficients,
            price: spec.wtp_price.clone(),
            is_probit: spec.probit,
        })
    }

    pub fn exact_fit(&self) -> Result<Vec<Exact>> {
        let text =
            std::fs::read_to_string(folder("SIMLIK_REFERENCE_DIR")?.join("references/fits.json"))?;
        let cases: Vec<serde_json::Value> = serde_json::from_str(&text)?;
        let case = cases
            .iter()
            .find(|case| case["name"] == self.name)
            .ok_or("there is no reference fit")?;
        Ok(Vec::deserialize(&case["parameters"])?)
    }

    pub fn model(&self) -> simlik::Result<MixedLogit> {
        let builder = MixedLogit::builder(&self.choices, self.coefficients.clone());
        self.price
            .iter()
            .fold(builder, LogitBuilder::willingness_to_pay)
            .build()
    }

    /// Builds the model and fits it.
    pub fn fit(&self, estimator: &Estimator) -> simlik::Result<Fit> {
        match self.is_probit {
            true => estimator.fit(&Probit::new(&self.choices, self.coefficients.clone())?),
            false => estimator.fit(&self.model()?),
        }
    }
}

#[derive(Debug)]
pub enum Peer {
    Xlogit,
    Mlogit,
}

/// What a peer's script prints.
#[derive(Deserialize)]
pub struct PeerFit {
    pub seconds: f64,
    pub log_likelihood: f64,
    pub estimates: HashMap<String, f64>,
    converged: bool,
}

impl Peer {
    pub fn fit(&self, case: &Case, draws: usize) -> Result<PeerFit> {
        let (program, script) = match self {
            Self::Xlogit => ("python/bin/python", "fit_xlogit.py"),
            Self::Mlogit => ("r/bin/Rscript", "fit_mlogit.R"),
        };
        PeerFit::parse(&run_script(
            program,
            script,
            &[case.name, &draws.to_string()],
            &[],
        )?)
    }
}

impl PeerFit {
    pub fn parse(output: &[u8]) -> Result<Self> {
        let fit: Self = serde_json::from_slice(output)?;
        match fit.converged {
            true => Ok(fit),
            false => Err("the peer did not converge, so its time means nothing".into()),
        }
    }
}

/// Where a file of this name is kept during a run.
pub fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// Writes a table of numbers where the peers can read it.
pub fn write_csv(table: &Table, name: &str) -> Result<PathBuf> {
    let path = scratch(name);
    let columns = table.names().map(|name| table.numbers(name));
    let columns = columns.collect::<simlik::Result<Vec<_>>>()?;
    let mut writer = csv::Writer::from_path(&path)?;
    writer.write_record(table.names())?;
    for row in 0..table.rows() {
        writer.write_record(columns.iter().map(|column| column[row].to_string()))?;
    }
    writer.flush()?;
    Ok(path)
}

/// What a script in this folder prints, when run by one of the installed peers' programs.
pub fn run_script(
    program: &str,
    script: &str,
    arguments: &[&str],
    variables: &[(&str, &str)],
) -> Result<Vec<u8>> {
    output_of(
        Command::new(folder("SIMLIK_PEERS_DIR")?.join(program))
            .arg(
                Path::new(env!("CARGO_MANIFEST_DIR"))
                    .join("benches/peers")
                    .join(script),
            )
            .args(arguments)
            .envs(variables.iter().copied()),
    )
}

/// What a command prints, if it succeeds.
pub fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output()?;
    if !output.status.success() {
        let cause = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{command:?}, {}: {cause}", output.status).into());
    }
    Ok(output.stdout)
}
