//! Rows wait in a file on the host, so memory stays flat and the link quiet while measuring.
//!
//! The file has no name: however the agent ends, nothing is left behind.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::events::{self, Event};

const BUFFER_BYTES: usize = 64 * 1024;

/// One table, as CSV.
pub struct Spool {
    name: &'static str,
    /// What to say if the file cannot be written.
    trouble: String,
    /// `None` once the table has been sent.
    writer: Mutex<Option<csv::Writer<File>>>,
}

/// That many bytes of CSV follow.
#[derive(Serialize)]
struct Table {
    name: &'static str,
    bytes: u64,
}

impl Event for Table {
    const NAME: &str = "table";
}

impl Spool {
    pub fn create(name: &'static str, folder: &Path) -> Result<Self> {
        let trouble = format!(
            "cannot keep rows in {}; free some space there, or give this host another `workdir`",
            folder.display()
        );
        let file = tempfile::tempfile_in(folder).context(trouble.clone())?;
        let writer = csv::WriterBuilder::new().buffer_capacity(BUFFER_BYTES).from_writer(file);
        Ok(Self { name, trouble, writer: Mutex::new(Some(writer)) })
    }

    /// A table that other programs have written to that file, with its header. They may go on writing.
    pub fn of_file(name: &'static str, file: &Path) -> Result<Self> {
        let trouble = format!("cannot read the table {name}");
        let mut file = File::open(file).context(trouble.clone())?;
        file.seek(SeekFrom::End(0))?;
        Ok(Self { name, trouble, writer: Mutex::new(Some(csv::Writer::from_writer(file))) })
    }

    /// A row that cannot be kept ends the agent: a trial with holes would mislead.
    pub fn push(&self, row: impl Serialize) {
        let mut writer = self.writer.lock().expect("panics abort");
        let Some(writer) = writer.as_mut() else { return };
        if let Err(error) = writer.serialize(row) {
            events::exit_with_error(format!("{}: {error}", self.trouble));
        }
    }

    pub fn send(&self) -> Result<()> {
        let writer = self.writer.lock().expect("panics abort").take().context("sent twice")?;
        let mut file =
            writer.into_inner().map_err(|error| error.into_error()).context(self.trouble.clone())?;
        let bytes = file.stream_position()?;
        file.rewind()?;
        Table { name: self.name, bytes }.emit_with_body(file.take(bytes));
        Ok(())
    }
}
