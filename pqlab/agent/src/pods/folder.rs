//! The programs' working folder. It is in memory and has no name, so no key or log outlasts the job.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use rustix::mount::{MountFlags, UnmountFlags, mount, mount_bind, unmount};
use serde::Deserialize;

const HOSTS_FILE: &str = "/etc/hosts";

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Bytes(Vec<u8>),
}

/// Makes a new folder with these files, and moves this process into it. `parent` holds its name for a moment.
///
/// From then on, this process and its children see `host_lines` at the top of /etc/hosts.
pub fn enter_new(parent: &Path, files: &BTreeMap<PathBuf, Content>, host_lines: &str) -> Result<()> {
    let mount_point = tempfile::tempdir_in(parent.canonicalize()?)?;
    mount("pqlab", mount_point.path(), "tmpfs", MountFlags::empty(), c"mode=700")?;
    env::set_current_dir(mount_point.path())?;
    fs::write("hosts", host_lines.to_owned() + &fs::read_to_string(HOSTS_FILE)?)?;
    mount_bind("hosts", HOSTS_FILE)?;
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
