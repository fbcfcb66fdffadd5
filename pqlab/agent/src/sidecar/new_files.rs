//! Writes a set of new files to a folder: all of them or none, and never over another file.
//!
//! They are written to a hidden folder inside it, and moved out only once every one is whole.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

/// It is always the same, so that the next attempt removes what a killed one has left.
const STAGING_NAME: &str = ".pqlab-partial";

pub struct NewFile {
    pub name: String,
    pub text: String,
    pub mode: u32,
}

/// Makes `folder` if need be. The files appear there in the order given.
pub fn write_all(files: &[NewFile], folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let _lock = lock(folder)?;
    let staging = folder.join(STAGING_NAME);
    _ = fs::remove_dir_all(&staging);
    for file in files {
        let path = folder.join(&file.name);
        let is_taken = path.symlink_metadata().is_ok();
        ensure!(!is_taken, "{} exists, and is never overwritten; choose a new folder", path.display());
    }

    let written = write_each(files, &staging).and_then(|()| move_each(files, &staging, folder));
    _ = fs::remove_dir_all(&staging);
    written.map_err(|error| {
        anyhow!(
            "cannot write to {}: {error}; free some space or choose another folder, and repeat the command",
            folder.display()
        )
    })
}

/// Keeps other writers out until the file is dropped. A file system that has no locks is used without one.
fn lock(folder: &Path) -> Result<File> {
    let opened = File::open(folder).with_context(|| format!("cannot open {}", folder.display()))?;
    let is_held = matches!(opened.try_lock(), Err(TryLockError::WouldBlock));
    ensure!(!is_held, "another pqlab is writing to {}; choose a new folder", folder.display());
    Ok(opened)
}

fn write_each(files: &[NewFile], staging: &Path) -> io::Result<()> {
    fs::create_dir(staging)?;
    for file in files {
        let path = staging.join(&file.name);
        let mut opened = OpenOptions::new().write(true).create_new(true).mode(file.mode).open(path)?;
        opened.write_all(file.text.as_bytes())?;
        // A network's file system may report a full disk only now.
        opened.sync_all()?;
    }
    Ok(())
}

/// A move can fail too, if the folder must grow on a full disk. Those before it are then taken back.
fn move_each(files: &[NewFile], staging: &Path, folder: &Path) -> io::Result<()> {
    for (count, file) in files.iter().enumerate() {
        if let Err(error) = fs::rename(staging.join(&file.name), folder.join(&file.name)) {
            for moved in &files[..count] {
                _ = fs::remove_file(folder.join(&moved.name));
            }
            return Err(error);
        }
    }
    Ok(())
}
