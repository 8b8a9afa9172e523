//! Jobs in a process of their own, so that the peak memory is theirs.

use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::cases::{Result, output_of};
use crate::machine::field;
use crate::timing::{once, settled};

const FLAG: &str = "--child";

#[derive(Deserialize, Serialize)]
pub struct Usage {
    pub seconds: f64,
    /// The process's peak resident memory, inputs included.
    pub bytes: f64,
}

impl Usage {
    /// The memory is read before any repeat.
    pub fn of<T>(job: impl Fn() -> simlik::Result<T>) -> Result<Self> {
        let (first, _) = once(&job)?;
        let peak = field("/proc/self/status", "VmHWM")?;
        Ok(Self {
            bytes: 1024.0 * peak.trim_end_matches(" kB").parse::<f64>()?,
            seconds: settled(first, job)?,
        })
    }
}

pub fn measure(job: &str, size: usize) -> Result<Usage> {
    let mut command = Command::new(std::env::current_exe()?);
    let output = output_of(command.args([FLAG, job, &size.to_string()]))?;
    Ok(serde_json::from_slice(&output)?)
}

/// The job and the size, if these are the arguments that [`measure`] passes.
pub fn request(arguments: &[String]) -> Option<(&str, usize)> {
    match arguments {
        [flag, job, size] if flag == FLAG => Some((job, size.parse().ok()?)),
        _ => None,
    }
}

pub fn answer(usage: Usage) -> Result<()> {
    println!("{}", serde_json::to_string(&usage)?);
    Ok(())
}
