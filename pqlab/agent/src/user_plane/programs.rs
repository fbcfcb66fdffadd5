//! The processes of a 5G network in this host's network stack.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::Serialize;

use crate::clock;
use crate::telemetry::system::{children, read_text};

/// /proc counts CPU time in hundredths of a second on every architecture that the agent runs on.
const TICKS_PER_S: f64 = 100.0;
/// See proc_pid_stat(5).
const FIELDS_BETWEEN_NAME_AND_UTIME: usize = 11;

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
    find(is_five_g)
}

/// The CPU time so far of the 5G programs in this network stack, and of the core's database.
pub fn cpu_ns() -> i64 {
    let programs = find(|name| is_five_g(name) || name == "mongod");
    programs.iter().filter_map(|program| clock::cpu_ns_of(program.pid)).sum()
}

/// The id of MongoDB's process, if this network stack has exactly one.
pub fn database_pid() -> Option<u32> {
    let [only] = &find(|name| name == "mongod")[..] else { return None };
    Some(only.pid)
}

fn find(is_wanted: fn(&str) -> bool) -> Vec<Program> {
    let own_stack = network_stack(Path::new("/proc/self"));
    let processes = children(Path::new("/proc"), "");
    processes.iter().filter_map(|process| describe(process, own_stack, is_wanted)).collect()
}

/// `None` unless that folder of /proc is a wanted program in this network stack.
fn describe(process: &Path, own_stack: Option<u64>, is_wanted: fn(&str) -> bool) -> Option<Program> {
    let pid = process.file_name()?.to_str()?.parse().ok()?;
    let name = read_text(process.join("comm"))?;
    if !is_wanted(&name) || network_stack(process) != own_stack {
        return None;
    }
    // A process that has ended has no arguments.
    let arguments = read_text(process.join("cmdline"))?;
    let config = arguments.split('\0').skip_while(|&argument| argument != "-c").nth(1).map(String::from);
    Some(Program { name, pid, config })
}

/// Tells network stacks apart by the inode of one of their files, since only root may read root's `ns/net`.
fn network_stack(process: &Path) -> Option<u64> {
    Some(fs::metadata(process.join("net/dev")).ok()?.ino())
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

/// A thread's id, and its seconds of CPU time.
fn parse_stat(stat: &str) -> Option<(u32, f64)> {
    let (id, _) = stat.split_once(' ')?;
    // The name, in brackets, may itself hold spaces and brackets.
    let (_, after_name) = stat.rsplit_once(')')?;
    let mut fields = after_name.split_whitespace().skip(FIELDS_BETWEEN_NAME_AND_UTIME);
    let user_ticks: f64 = fields.next()?.parse().ok()?;
    let system_ticks: f64 = fields.next()?.parse().ok()?;
    Some((id.parse().ok()?, (user_ticks + system_ticks) / TICKS_PER_S))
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
