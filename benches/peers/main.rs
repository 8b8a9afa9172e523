//! Times simlik beside other packages, and writes the tables into docs/speed.md.
//!
//! Arguments choose sections by name. With none, all of them run.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/support/boxes.rs"]
mod boxes;
mod cases;
mod child;
mod fits;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/support/integrals.rs"]
mod genz;
mod growth;
mod integrals;
mod limit;
mod machine;
mod million;
mod own;
mod page;
mod panels;
mod passes;
mod reading;
mod shapes;
#[path = "../simulated/mod.rs"]
mod simulated;
mod timing;

use cases::Result;

/// Returns Markdown.
type Section = fn() -> Result<String>;

const SECTIONS: [(&str, Section); 14] = [
    ("equal-draws", fits::equal_draws),
    ("shapes", shapes::shapes),
    ("default-fit", fits::default_fit),
    ("error-against-time", fits::error_against_time),
    ("panels", panels::panels),
    ("passes", passes::passes),
    ("report", own::report),
    ("growth", growth::growth),
    ("million", million::million),
    ("reading", reading::reading),
    ("closures", own::closures),
    ("cost", integrals::cost),
    ("genz", integrals::genz),
    ("boxes", integrals::boxes),
];

fn main() -> Result<()> {
    let mut wanted: Vec<String> = std::env::args().skip(1).collect();
    if let Some((job, size)) = child::request(&wanted) {
        return child::answer(match job {
            million::JOB => million::fit(size)?,
            _ => growth::run(job, size)?,
        });
    }
    wanted.retain(|argument| !argument.starts_with('-'));
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("{unknown} is not one of: {}", names.join(", ")).into());
    }
    page::write("machine", &machine::describe())?;
    let mut failed = Vec::new();
    for (name, section) in SECTIONS {
        if (wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
            && let Err(error) = run(name, section)
        {
            eprintln!("{name} failed, and its block is unchanged: {error}");
            failed.push(name);
        }
    }
    match failed.is_empty() {
        true => Ok(()),
        false => Err(format!("these sections failed: {}", failed.join(", ")).into()),
    }
}

fn run(name: &str, section: Section) -> Result<()> {
    println!("\n## {name}\n");
    let markdown = std::panic::catch_unwind(section).map_err(|_| "it panicked")??;
    println!("{markdown}");
    match name {
        "passes" => page::write(&format!("passes-{}", machine::level_in_use()), &markdown),
        _ => page::write(name, &markdown),
    }
}
