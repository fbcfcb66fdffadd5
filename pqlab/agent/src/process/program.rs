//! Another program that does the TLS: OpenSSL, BoringSSL, or this agent started afresh.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::fs::{MemfdFlags, memfd_create};
use serde::Deserialize;

/// How to start a program. In the arguments and the environment, `{name}` stands for the file of that name,
/// and `{port}` for the port.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    path: String,
    arguments: Vec<String>,
    environment: BTreeMap<String, String>,
    pub files: BTreeMap<String, String>,
}

/// A recipe whose placeholders are filled in, and the files that they name.
pub struct Program {
    recipe: Recipe,
    _files: Vec<File>,
}

impl Program {
    pub fn prepare(mut recipe: Recipe, port: u16) -> Result<Self> {
        let mut files = Vec::new();
        let mut replacements = vec![("{port}".to_owned(), port.to_string())];
        for (name, text) in &recipe.files {
            let file = file_in_memory(text).context("cannot make a file in memory")?;
            replacements.push((format!("{{{name}}}"), format!("/proc/self/fd/{}", file.as_raw_fd())));
            files.push(file);
        }
        for text in recipe.arguments.iter_mut().chain(recipe.environment.values_mut()) {
            for (placeholder, value) in &replacements {
                *text = text.replace(placeholder, value);
            }
        }
        Ok(Self { recipe, _files: files })
    }

    pub fn path(&self) -> &str {
        &self.recipe.path
    }

    /// The program dies with the thread that starts it, however the agent ends.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.recipe.path);
        command.args(&self.recipe.arguments).envs(&self.recipe.environment);
        super::die_with_agent(&mut command);
        command
    }
}

/// Keeps `text` in memory, so that a key never reaches a disk.
fn file_in_memory(text: &str) -> Result<File> {
    // Without `CLOEXEC`, the program inherits the descriptor.
    let mut file = File::from(memfd_create("pqlab", MemfdFlags::empty())?);
    file.write_all(text.as_bytes())?;
    Ok(file)
}
