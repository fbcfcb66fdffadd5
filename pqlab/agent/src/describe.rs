//! The `describe` job: what this host is and what state it is in, then its clock on request.

use std::ffi::CString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use aws_lc_rs::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::algorithms::{KEY_EXCHANGES, SIGNATURES};
use crate::control::{self, Control};
use crate::crypto::tls::CIPHER_SUITE;
use crate::telemetry::power::{self, Source};
use crate::telemetry::system::{self, Board, CpuTicks, read_text};
use crate::{clock, telemetry, user_plane};

const LOAD_WINDOW: Duration = Duration::from_millis(300);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    folder: PathBuf,
}

pub fn run(job: Job, control: &Control) -> Result<()> {
    control::emit(
        "described",
        json!({ "identity": identity(), "software": software(), "state": state(&job) }),
    );
    loop {
        control.wait_for("time")?;
        control::emit("time", json!({ "utc_ns": clock::utc_ns() }));
    }
}

fn identity() -> Value {
    let cpuinfo = |key| system::field("/proc/cpuinfo", key);
    // Cloned SD cards share a machine id, but not a board's serial number.
    let machine =
        [read_text("/etc/machine-id").or_else(|| read_text("/proc/sys/kernel/hostname")), cpuinfo("Serial")];
    json!({
        "architecture": std::env::consts::ARCH,
        "cpu": cpuinfo("Model").or_else(|| cpuinfo("model name")),
        "cores": system::core_count(),
        "usable_cores": thread::available_parallelism().map(usize::from).ok(),
        "memory_kb": system::kilobytes("/proc/meminfo", "MemTotal"),
        "kernel": read_text("/proc/sys/kernel/osrelease"),
        "governor": system::governor(),
        "congestion_control": read_text("/proc/sys/net/ipv4/tcp_congestion_control"),
        "machine_id": pseudonym(&machine.into_iter().flatten().collect::<String>()),
    })
}

fn software() -> Value {
    let describe = |name, kind, codepoint, implementation| json!({ "name": name, "kind": kind, "codepoint": codepoint, "implementation": implementation });
    let kems = KEY_EXCHANGES.iter().map(|it| describe(it.name, "kem", it.codepoint, it.implementation()));
    let signatures =
        SIGNATURES.iter().map(|it| describe(it.name, "signature", it.codepoint, it.implementation()));
    json!({
        "algorithms": kems.chain(signatures).collect::<Vec<_>>(),
        "cipher_suite": CIPHER_SUITE,
        "libraries": {
            "rustls": locked_version("rustls"),
            "aws-lc-rs": locked_version("aws-lc-rs"),
            "pqcrypto-ntru": locked_version("pqcrypto-ntru"),
            "fips205": locked_version("fips205"),
            "liboqs": locked_version("oqs-sys").and_then(|version| version.split("+liboqs-").nth(1)),
        },
    })
}

fn state(job: &Job) -> Value {
    let before = CpuTicks::read();
    thread::sleep(LOAD_WINDOW);
    let load = before.zip(CpuTicks::read()).and_then(|(before, after)| after.since(before).busy_percent());
    let board = Board::find();
    let sources = [("pmic", Source::Pmic), ("rapl", Source::Rapl), ("hwmon", Source::Hwmon)];
    let power: Map<_, _> = sources.into_iter().map(|(name, source)| (name.into(), probe(source))).collect();
    json!({
        "busy_percent": load,
        "temperature_c": board.temperature_c(),
        "throttle_flags": board.throttle_flags(),
        "free_disk_bytes": free_bytes(&job.folder),
        "boot_id": read_text("/proc/sys/kernel/random/boot_id"),
        "network_namespace": fs::read_link("/proc/self/ns/net").ok(),
        "may_capture_packets": user_plane::forwarding::is_allowed(),
        "power": power,
    })
}

/// `null` if the host has no such sensor; otherwise its rails, or why it cannot be read.
fn probe(source: Source) -> Value {
    let rails = power::open(source).and_then(|meter| {
        let Some(mut meter) = meter else { return Ok(None) };
        let mut read = || {
            thread::sleep(telemetry::INTERVAL);
            meter.read()
        };
        // One bad reading must not cost a campaign its sensor.
        Ok(Some(read().or_else(|_| read()).or_else(|_| read())?.rails))
    });
    match rails {
        Ok(None) => Value::Null,
        Ok(Some(rails)) => json!({ "rails_mw": rails }),
        Err(error) => json!({ "error": format!("{error:#}") }),
    }
}

/// Tells machines apart without naming them.
fn pseudonym(secret: &str) -> String {
    let hash = digest(&SHA256, format!("pqlab {secret}").as_bytes());
    hash.as_ref()[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn locked_version(package: &str) -> Option<&'static str> {
    let (_, rest) =
        include_str!("../Cargo.lock").split_once(&format!("name = \"{package}\"\nversion = \""))?;
    rest.split('"').next()
}

fn free_bytes(folder: &Path) -> Option<u64> {
    let folder = CString::new(folder.as_os_str().as_bytes()).ok()?;
    // SAFETY: all zeroes is a valid `statvfs`, and both pointers are valid for the call.
    let (status, disk) = unsafe {
        let mut disk: libc::statvfs = std::mem::zeroed();
        (libc::statvfs(folder.as_ptr(), &mut disk), disk)
    };
    (status == 0).then_some(disk.f_bavail * disk.f_frsize)
}
