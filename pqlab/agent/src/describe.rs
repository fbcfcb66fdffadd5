//! The `describe` job: what this host is and what state it is in, then its clock on request.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use socket2::{Domain, Socket, Type};

use crate::algorithms::{KEY_EXCHANGES, SIGNATURES};
use crate::control::Control;
use crate::crypto::{cipher_suite, kem, signature};
use crate::events::Event;
use crate::implementation::Implementation;
use crate::process::group::CommandLine;
use crate::telemetry::power::{Rails, Reading, Source};
use crate::telemetry::system::{self, Board, CpuTicks, read_text};
use crate::{clock, telemetry, user_plane};

const LOAD_WINDOW: Duration = Duration::from_millis(300);
/// One bad reading must not cost a campaign its sensor.
const MOST_FAILED_READINGS: usize = 3;
const PSEUDONYM_BYTES: usize = 6;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    folder: PathBuf,
    /// A power sensor to try besides the built-in ones.
    power_command: Option<CommandLine>,
}

#[derive(Serialize)]
struct Described {
    identity: Identity,
    software: Software,
    state: State,
}

impl Event for Described {
    const NAME: &str = "described";
}

#[derive(Serialize)]
struct Time {
    utc_ns: i64,
}

impl Event for Time {
    const NAME: &str = "time";
}

/// What must not change during a run.
#[derive(Serialize)]
struct Identity {
    architecture: &'static str,
    cpu: Option<String>,
    cores: Option<usize>,
    usable_cores: Option<usize>,
    memory_kb: Option<u64>,
    kernel: Option<String>,
    governor: Option<String>,
    congestion_control: Option<String>,
    machine_id: String,
}

#[derive(Serialize)]
struct Software {
    algorithms: Vec<Algorithm>,
    cipher_suite: &'static str,
    libraries: BTreeMap<&'static str, Option<&'static str>>,
}

#[derive(Serialize)]
struct Algorithm {
    name: &'static str,
    kind: &'static str,
    codepoint: Option<u16>,
    /// The name of the code that runs it here, under `Implementation::Best`.
    implementation: String,
    portable_implementation: String,
}

#[derive(Serialize)]
struct State {
    busy_percent: Option<f64>,
    temperature_c: Option<f64>,
    throttle_flags: Option<u32>,
    free_disk_bytes: Option<u64>,
    boot_id: Option<String>,
    network_namespace: Option<PathBuf>,
    may_capture_packets: bool,
    congestion_controls: BTreeSet<String>,
    /// In order of preference.
    meters: Vec<MeterReport>,
}

/// One reading of a power sensor, or why there is none and what to do about it.
#[derive(Default, Serialize)]
struct MeterReport {
    sensor: &'static str,
    name: &'static str,
    present: bool,
    rails_mw: Option<Rails>,
    power_mw: Option<f64>,
    error: Option<String>,
    remedy: Option<&'static str>,
}

pub fn run(job: Job, control: &Control) -> Result<()> {
    Described { identity: identity(), software: software()?, state: state(job) }.emit();
    loop {
        control.wait_for("time")?;
        Time { utc_ns: clock::utc_ns() }.emit();
    }
}

fn identity() -> Identity {
    let cpuinfo = |key| system::field("/proc/cpuinfo", key);
    let installation = read_text("/etc/machine-id").or_else(|| read_text("/proc/sys/kernel/hostname"));
    // Cloned SD cards share a machine id, but not a board's serial number.
    let machine = installation.unwrap_or_default() + &cpuinfo("Serial").unwrap_or_default();
    Identity {
        architecture: std::env::consts::ARCH,
        cpu: cpuinfo("Model").or_else(|| cpuinfo("model name")),
        cores: system::core_count(),
        usable_cores: thread::available_parallelism().map(usize::from).ok(),
        memory_kb: system::kilobytes("/proc/meminfo", "MemTotal"),
        kernel: read_text("/proc/sys/kernel/osrelease"),
        governor: system::governor(),
        congestion_control: read_text("/proc/sys/net/ipv4/tcp_congestion_control"),
        machine_id: pseudonym(&machine),
    }
}

fn software() -> Result<Software> {
    let mut algorithms = Vec::new();
    for entry in KEY_EXCHANGES {
        algorithms.push(Algorithm {
            name: entry.name,
            kind: "kem",
            codepoint: entry.codepoint,
            implementation: kem::code_name(entry, Implementation::Best)?,
            portable_implementation: kem::code_name(entry, Implementation::Portable)?,
        });
    }
    for entry in SIGNATURES {
        algorithms.push(Algorithm {
            name: entry.name,
            kind: "signature",
            codepoint: Some(entry.codepoint),
            implementation: signature::code_name(entry, Implementation::Best)?.into(),
            portable_implementation: signature::code_name(entry, Implementation::Portable)?.into(),
        });
    }
    let mut libraries = BTreeMap::new();
    for package in [
        "rustls",
        "quinn-proto",
        "aws-lc-rs",
        "pqcrypto-ntru",
        "slh-dsa",
        "fips205",
        "hqc-kem",
        "backbone-hqc",
    ] {
        libraries.insert(package, locked_version(package));
    }
    let liboqs = locked_version("oqs-sys").and_then(|version| version.split("+liboqs-").nth(1));
    libraries.insert("liboqs", liboqs);
    Ok(Software { algorithms, cipher_suite: cipher_suite::NAME, libraries })
}

fn state(job: Job) -> State {
    let busy_percent = busy_percent();
    let board = Board::find();
    let mut sources = Source::BUILT_IN.to_vec();
    sources.extend(job.power_command.map(Source::Command));
    let meters = sources.iter().map(probe).collect();
    State {
        busy_percent,
        temperature_c: board.temperature_c(),
        throttle_flags: board.throttle_flags(),
        free_disk_bytes: free_bytes(&job.folder),
        boot_id: read_text("/proc/sys/kernel/random/boot_id"),
        network_namespace: fs::read_link("/proc/self/ns/net").ok(),
        may_capture_packets: user_plane::forwarding::is_allowed(),
        congestion_controls: settable_congestion_controls(),
        meters,
    }
}

/// The TCP congestion controls that this process may choose for a socket.
fn settable_congestion_controls() -> BTreeSet<String> {
    let available = read_text("/proc/sys/net/ipv4/tcp_available_congestion_control").unwrap_or_default();
    // CUBIC is tried even if it is not listed, since the kernel may load its module on demand.
    let candidates = available.split_whitespace().chain(["cubic"]);
    candidates.filter(|name| may_set_congestion_control(name)).map(String::from).collect()
}

fn may_set_congestion_control(name: &str) -> bool {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None);
    socket.and_then(|socket| socket.set_tcp_congestion(name.as_bytes())).is_ok()
}

fn busy_percent() -> Option<f64> {
    let before = CpuTicks::read()?;
    thread::sleep(LOAD_WINDOW);
    CpuTicks::read()?.since(before).busy_percent()
}

fn probe(source: &Source) -> MeterReport {
    let mut report = MeterReport { sensor: source.keyword(), name: source.name(), ..MeterReport::default() };
    match first_reading(source) {
        Ok(None) => report.remedy = Some(source.remedy("")),
        Ok(Some(reading)) => {
            report.present = true;
            report.rails_mw = Some(reading.rails);
            report.power_mw = Some(reading.total_mw);
        }
        Err(error) => {
            let cause = format!("{error:#}");
            report.present = true;
            report.remedy = Some(source.remedy(&cause));
            report.error = Some(cause);
        }
    }
    report
}

/// `None` if the host has no such sensor. The loop ends, because a sensor that stays silent fails.
fn first_reading(source: &Source) -> Result<Option<Reading>> {
    let Some(mut meter) = source.open()? else { return Ok(None) };
    let mut errors = Vec::new();
    while errors.len() < MOST_FAILED_READINGS {
        thread::sleep(telemetry::INTERVAL);
        match meter.read() {
            Ok(Some(reading)) => return Ok(Some(reading)),
            Ok(None) => {}
            Err(error) => errors.push(error),
        }
    }
    // The later errors may only follow from the first.
    Err(errors.remove(0))
}

/// Tells machines apart without naming them.
fn pseudonym(secret: &str) -> String {
    let hash = digest(&SHA256, format!("pqlab {secret}").as_bytes());
    hash.as_ref()[..PSEUDONYM_BYTES].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn locked_version(package: &str) -> Option<&'static str> {
    let entry_start = format!("name = \"{package}\"\nversion = \"");
    let (_, rest) = include_str!("../Cargo.lock").split_once(&entry_start)?;
    rest.split('"').next()
}

fn free_bytes(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    Some(disk.f_bavail * disk.f_frsize)
}
