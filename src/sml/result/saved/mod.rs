//! A fit in a file.

mod read;
mod v1;
mod write;

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::Path;

use serde::Deserialize;

use crate::sml::Fit;
use crate::{Error, Result};

const FORMAT: &str = "simlik fit";
const VERSION: u64 = 1;

/// What every version of the format has.
#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

impl Fit {
    /// Writes the whole fit as versioned JSON, from which [`load`](Self::load) restores every bit.
    ///
    /// The file appears at once and complete, or not at all.
    ///
    /// # Examples
    ///
    /// ```no_run
    /// # use simlik::sml::Fit;
    /// # fn example(fit: Fit) -> simlik::Result<()> {
    /// fit.save("fit.json")?;
    /// assert_eq!(Fit::load("fit.json")?, fit);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Write`], when the folder is missing, full or not writable.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        replace(path, &self.into()).map_err(|source| Error::Write {
            path: path.into(),
            source,
        })
    }

    /// Reads a fit that [`save`](Self::save) wrote, in this version of the crate or an earlier one.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] when the file cannot be read. [`Error::Load`] when it is cut short, is not a
    /// saved fit, is of a newer version, or contradicts itself.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = fs::read(path).map_err(|source| Error::Io {
            path: path.into(),
            source,
        })?;
        parse(&bytes).map_err(|cause| Error::Load {
            path: path.into(),
            cause,
        })
    }
}

fn replace(path: &Path, record: &v1::Fit) -> io::Result<()> {
    // A rename is atomic only within a file system. Opening the file ourselves gives it ordinary
    // permissions, where a temporary one would be private.
    let folder = path.parent().unwrap_or(Path::new("."));
    let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    let mut writer = BufWriter::new(file.as_file());
    serde_json::to_writer_pretty(&mut writer, record)?;
    writer.into_inner()?.sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn parse(bytes: &[u8]) -> std::result::Result<Fit, String> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let header: Header = serde_json::from_slice(bytes).map_err(|error| match error.is_eof() {
        true => format!("it is cut short ({error})"),
        false => format!("it is not a saved fit ({error})"),
    })?;
    match header.version {
        _ if header.format != FORMAT => Err(format!(
            "it is not a saved fit: its format is {:?}",
            header.format
        )),
        VERSION => serde_json::from_slice::<v1::Fit>(bytes)
            .map_err(|error| error.to_string())
            .and_then(Fit::try_from)
            .map_err(|cause| format!("it is damaged: {cause}")),
        0 => Err("it is damaged: there is no version 0".into()),
        newer => Err(format!(
            "it is of version {newer}, and this simlik reads up to version {VERSION}; upgrade simlik"
        )),
    }
}
