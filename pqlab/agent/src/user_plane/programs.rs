//! The processes of a 5G network in this host's network stack.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::Serialize;

use crate::telemetry::system::{children, read_text};

/// /proc counts CPU time in hundredths of a second on every architecture that the agent runs on.
const TICKS_PER_S: f64 = 100.0;

/// UERANSIM's, srsRAN's and OAI's.
pub const SOFTWARE_UES: [&str; 3] = ["nr-ue", "srsue", "nr-uesoftmodem"];

/// Seconds of CPU time for each thread.
pub type CpuTimes = BTreeMap<u32, f64>;

#[derive(Serialize)]
pub struct Program {
    pub name: String,
    pub pid: u32,
    /// The argument after `-c`, by which the controller knows its own.
    config: Option<String>,
}

pub fn running() -> Vec<Program> {
    // Each network stack's files have inodes of their own, which any user may see; root's `ns/net` is closed.
    let stack = |process: &Path| fs::metadata(process.join("net/dev")).map(|file| file.ino()).ok();
    let own_stack = stack(Path::new("/proc/self"));
    let describe = |process: &Path| {
        let pid = process.file_name()?.to_str()?.parse().ok()?;
        let name = read_text(process.join("comm")).filter(|name| is_five_g(name))?;
        // A process that has ended has no arguments.
        let arguments = read_text(process.join("cmdline")).filter(|_| stack(process) == own_stack)?;
        let config = arguments.split('\0').skip_while(|&argument| argument != "-c").nth(1).map(String::from);
        Some(Program { name, pid, config })
    };
    children(Path::new("/proc"), "").iter().filter_map(|process| describe(process)).collect()
}

fn is_five_g(name: &str) -> bool {
    name.starts_with("open5gs-") || name == "nr-gnb" || SOFTWARE_UES.contains(&name)
}

impl Program {
    pub fn cpu_times(&self) -> CpuTimes {
        let threads = children(Path::new(&format!("/proc/{}/task", self.pid)), "");
        threads.iter().filter_map(|thread| parse_stat(&read_text(thread.join("stat"))?)).collect()
    }
}

fn parse_stat(stat: &str) -> Option<(u32, f64)> {
    // The name, in brackets, may itself hold spaces and brackets.
    let (id, after_name) = (stat.split(' ').next()?, stat.rsplit_once(')')?.1);
    let user_and_system = after_name.split_whitespace().skip(11).take(2).map(|it| it.parse::<f64>().ok());
    Some((id.parse().ok()?, user_and_system.sum::<Option<f64>>()? / TICKS_PER_S))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threads_time_is_user_plus_system_without_its_children() {
        let stat = "42 (a) b) S 1 42 42 0 -1 4194560 100 0 0 0 150 25 900 900 20 0 7";
        assert_eq!(parse_stat(stat), Some((42, 1.75)));
    }
}
