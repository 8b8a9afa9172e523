//! The hardware and the versions, as the system and the programs report them.

use std::process::Command;

use fearless_simd::{Level, Simd, dispatch};

use crate::cases::{Result, folder, output_of};

pub fn describe() -> String {
    let python = |package| {
        let code = format!("import importlib.metadata as m; print(m.version('{package}'))");
        (package, ask("python/bin/python", ["-c", &code]))
    };
    let r = |program, package| {
        let code = format!("cat(packageDescription('{package}')$Version)");
        (package, ask(program, ["-e", &code]))
    };
    let peers: Vec<_> = ["xlogit", "numpy", "scipy", "pandas", "qmcpy", "vegas"]
        .map(python)
        .into_iter()
        .chain([r("r/bin/Rscript", "mlogit"), r("lme4/Rscript", "lme4")])
        .map(|(name, version)| format!("{name} {}", version.as_deref().unwrap_or("absent")))
        .collect();
    format!(
        "- CPU: {}, {} cores, {}\n- Compiler: {}\n- Peers: {}",
        field("/proc/cpuinfo", "model name")
            .as_deref()
            .unwrap_or(std::env::consts::ARCH),
        rayon::current_num_threads(),
        name(Level::new()).to_uppercase(),
        line(Command::new("rustc").arg("--version"))
            .as_deref()
            .unwrap_or("unknown"),
        peers.join(", "),
    )
}

/// The instruction set that this build runs on this CPU, such as `avx2`.
pub fn level_in_use() -> String {
    name(dispatch!(Level::new(), simd => simd.level()))
}

/// The value of a `key: value` line in one of Linux's reports.
pub fn field(file: &str, key: &str) -> Result<String> {
    let text = std::fs::read_to_string(file)?;
    let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = pairs
        .find(|(name, _)| name.trim() == key)
        .ok_or(format!("{file} has no {key}"))?;
    Ok(value.trim().into())
}

fn name(level: Level) -> String {
    format!("{level:?}")
        .to_lowercase()
        .chars()
        .take_while(|&c| c != '(')
        .collect()
}

fn ask(program: &str, arguments: [&str; 2]) -> Result<String> {
    line(Command::new(folder("SIMLIK_PEERS_DIR")?.join(program)).args(arguments))
}

fn line(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8(output_of(command)?)?.trim().into())
}
