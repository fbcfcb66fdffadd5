//! The programs' working folder. It is in memory and has no name, so no key or log outlasts the job.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use rustix::mount::{MountFlags, UnmountFlags, mount, unmount};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Bytes(Vec<u8>),
}

/// Makes a new folder with these files, and moves this process into it. `parent` holds its name for a moment.
pub fn enter_new(parent: &Path, files: &BTreeMap<PathBuf, Content>) -> Result<()> {
    let mount_point = tempfile::tempdir_in(parent.canonicalize()?)?;
    mount("pqlab", mount_point.path(), "tmpfs", MountFlags::empty(), c"mode=700")?;
    env::set_current_dir(mount_point.path())?;
    unmount(mount_point.path(), UnmountFlags::DETACH)?;
    mount_point.close()?;

    for (name, content) in files {
        match content {
            Content::Text(text) => fs::write(name, text)?,
            Content::Bytes(bytes) => fs::write(name, bytes)?,
        }
    }
    Ok(())
}
