//! CPU use, temperature, frequency and throttling, from /proc, /sys and the Pi's firmware.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::vcgencmd::Vcgencmd;

/// Only these measure the processor; a disk's or the case's sensor must not pass for one.
const CPU_THERMAL_ZONES: &[&str] = &["cpu-thermal", "cpu_thermal", "x86_pkg_temp", "soc-thermal"];
const CPU_HWMON_CHIPS: &[&str] = &["coretemp", "k10temp", "zenpower", "cpu_thermal"];

/// /proc counts CPU time in hundredths of a second on every architecture that the agent runs on.
const NS_PER_TICK: i64 = 10_000_000;
/// See proc_pid_stat(5).
const FIELDS_BETWEEN_NAME_AND_CUTIME: usize = 13;

/// The whole machine's CPU time, in the kernel's ticks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CpuTicks {
    pub busy: u64,
    /// The parts of `busy` that went to hardware and to software interrupts. Packets are handled in the latter.
    pub irq: u64,
    pub softirq: u64,
    /// What a hypervisor gave to other virtual machines, although this one had work to do.
    pub steal: u64,
    pub total: u64,
}

impl CpuTicks {
    pub fn read() -> Option<Self> {
        let file = BufReader::new(File::open("/proc/stat").ok()?);
        let first_line = file.lines().next()?.ok()?;
        Self::parse(&first_line)
    }

    fn parse(line: &str) -> Option<Self> {
        let ticks: Vec<u64> = line.split_whitespace().skip(1).map_while(|word| word.parse().ok()).collect();
        // The guest times that follow are already part of user and nice.
        let &[user, nice, system, idle, iowait, irq, softirq, steal] = ticks.first_chunk()?;
        let busy = user + nice + system + irq + softirq;
        Some(Self { busy, irq, softirq, steal, total: busy + idle + iowait + steal })
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            busy: self.busy.saturating_sub(earlier.busy),
            irq: self.irq.saturating_sub(earlier.irq),
            softirq: self.softirq.saturating_sub(earlier.softirq),
            steal: self.steal.saturating_sub(earlier.steal),
            total: self.total.saturating_sub(earlier.total),
        }
    }

    pub fn busy_percent(self) -> Option<f64> {
        (self.total > 0).then(|| 100.0 * self.busy as f64 / self.total as f64)
    }

    pub fn steal_percent(self) -> Option<f64> {
        (self.total > 0).then(|| 100.0 * self.steal as f64 / self.total as f64)
    }
}

/// The processor's temperature, frequency and throttling.
pub struct Board {
    temperature_file: Option<PathBuf>,
    frequency_files: Vec<PathBuf>,
    firmware: Option<Vcgencmd>,
}

impl Board {
    pub fn find() -> Self {
        Self {
            temperature_file: find_temperature_file(),
            frequency_files: cpufreq_files("scaling_cur_freq"),
            firmware: Vcgencmd::find(),
        }
    }

    pub fn temperature_c(&self) -> Option<f64> {
        match &self.temperature_file {
            Some(file) => Some(read_number(file).ok()? / 1e3),
            None => self.ask_firmware("measure_temp", "temp=")?.strip_suffix("'C")?.parse().ok(),
        }
    }

    /// The frequency of the fastest core, as the kernel has set it.
    pub fn frequency_mhz(&self) -> Option<f64> {
        let frequencies_khz = self.frequency_files.iter().filter_map(|file| read_number(file).ok());
        Some(frequencies_khz.reduce(f64::max)? / 1e3)
    }

    pub fn throttle_flags(&self) -> Option<u32> {
        u32::from_str_radix(&self.ask_firmware("get_throttled", "throttled=0x")?, 16).ok()
    }

    fn ask_firmware(&self, question: &str, prefix: &str) -> Option<String> {
        let answer = self.firmware.as_ref()?.ask(question).ok()?;
        Some(answer.trim().strip_prefix(prefix)?.to_owned())
    }
}

fn find_temperature_file() -> Option<PathBuf> {
    let is_one_of =
        |file: PathBuf, names: &[&str]| read_text(file).is_some_and(|name| names.contains(&&*name));
    for zone in children(&sysfs().join("class/thermal"), "thermal_zone") {
        if is_one_of(zone.join("type"), CPU_THERMAL_ZONES) {
            return Some(zone.join("temp"));
        }
    }
    for chip in children(&sysfs().join("class/hwmon"), "hwmon") {
        if is_one_of(chip.join("name"), CPU_HWMON_CHIPS) {
            return Some(chip.join("temp1_input"));
        }
    }
    None
}

/// Where sysfs is mounted. `PQLAB_SYSFS` serves a container that has the host's /sys mounted somewhere else.
pub fn sysfs() -> PathBuf {
    std::env::var_os("PQLAB_SYSFS").map_or_else(|| "/sys".into(), PathBuf::from)
}

/// The cores' governors, each named once.
pub fn governor() -> Option<String> {
    let governors: BTreeSet<_> =
        cpufreq_files("scaling_governor").into_iter().filter_map(read_text).collect();
    governors.into_iter().reduce(|all, next| format!("{all}, {next}"))
}

pub fn core_count() -> Option<usize> {
    let stat = read_text("/proc/stat")?;
    // The first line is the sum over all cores.
    let core_lines = stat.lines().skip(1).filter(|line| line.starts_with("cpu"));
    Some(core_lines.count())
}

fn cpufreq_files(name: &str) -> Vec<PathBuf> {
    let policies = children(&sysfs().join("devices/system/cpu/cpufreq"), "policy");
    policies.into_iter().map(|policy| policy.join(name)).collect()
}

/// The value of `key` in a file of `key: value` lines.
pub fn field(file: &str, key: &str) -> Option<String> {
    let text = read_text(file)?;
    for line in text.lines() {
        let Some((name, value)) = line.split_once(':') else { continue };
        if name.trim() == key {
            return Some(value.trim().to_owned());
        }
    }
    None
}

pub fn kilobytes(file: &str, key: &str) -> Option<u64> {
    field(file, key)?.strip_suffix(" kB")?.parse().ok()
}

pub fn peak_memory_kb(pid: u32) -> Option<u64> {
    kilobytes(&format!("/proc/{pid}/status"), "VmHWM")
}

/// The CPU time of the children that another process has waited for.
pub fn reaped_children_cpu_ns_of(pid: u32) -> Option<i64> {
    Some(reaped_children_ticks(&read_text(format!("/proc/{pid}/stat"))?)? * NS_PER_TICK)
}

fn reaped_children_ticks(stat: &str) -> Option<i64> {
    // The name, in brackets, may itself hold spaces and brackets.
    let (_, after_name) = stat.rsplit_once(')')?;
    let mut fields = after_name.split_whitespace().skip(FIELDS_BETWEEN_NAME_AND_CUTIME);
    let user_ticks: i64 = fields.next()?.parse().ok()?;
    let system_ticks: i64 = fields.next()?.parse().ok()?;
    Some(user_ticks + system_ticks)
}

/// One counter from /proc/net/snmp or /proc/net/netstat. A protocol has a line of names, then one of values.
pub fn protocol_counter(text: &str, protocol: &str, counter: &str) -> Option<u64> {
    let mut lines = text.lines().filter_map(|line| line.strip_prefix(protocol));
    let names = lines.next()?;
    let values = lines.next()?;
    let position = names.split_whitespace().position(|name| name == counter)?;
    values.split_whitespace().nth(position)?.parse().ok()
}

/// How much a counter has risen, if it could be read both times.
pub fn rise(start: Option<u64>, end: Option<u64>) -> Option<u64> {
    Some(end?.saturating_sub(start?))
}

/// The entries of `folder` whose names start with `prefix`, sorted. Empty if it cannot be read.
pub fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    let mut paths = Vec::new();
    for entry in entries.flatten() {
        if entry.file_name().to_string_lossy().starts_with(prefix) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    paths
}

/// The file's text, trimmed. `None` if it is empty or cannot be read.
pub fn read_text(file: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn read_number(file: &Path) -> Result<f64> {
    let parse = || anyhow::Ok(fs::read_to_string(file)?.trim().parse::<i64>()? as f64);
    parse().with_context(|| format!("cannot read {}", file.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_is_not_busy_and_guests_count_once() {
        let ticks = CpuTicks::parse("cpu  10 1 5 70 8 2 2 2 9 1").unwrap();
        assert_eq!(ticks, CpuTicks { busy: 20, irq: 2, softirq: 2, steal: 2, total: 100 });
        assert_eq!(ticks.since(ticks).busy_percent(), None);
    }

    #[test]
    fn the_childrens_time_is_without_the_parents_own() {
        let stat = "42 (a) b) S 1 42 42 0 -1 4194560 100 0 0 0 150 25 900 70 20 0 7";
        assert_eq!(reaped_children_ticks(stat), Some(970));
    }
}
