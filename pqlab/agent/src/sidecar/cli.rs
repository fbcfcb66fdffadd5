//! `pqlab-agent sidecar ...`: the sidecar by itself, with no controller.

use std::env;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use super::arguments::{Action, Arguments, IssueOptions, MOST_STREAMS, ProxyOptions};
use super::log::{self, say};
use super::proxy::{self, Route, Sctp, Side, Sidecar};
use super::refusal::Refusal;
use super::sctp::{self, Streams};
use super::{enrol, identity, metrics, sockets};
use crate::clock;
use crate::crypto::certificates::ALWAYS;

const MOST_NAMES: usize = 1000;
const DAY_S: u64 = 86_400;
/// So that a host whose clock is a little behind accepts a new certificate.
const BACKDATING_S: u64 = 3600;
const NS_BETWEEN_MESSAGES: i64 = 100_000_000;

/// `words` are those after `sidecar`.
pub fn run(words: impl Iterator<Item = OsString>) -> ExitCode {
    let arguments = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        // clap reports `--help` as an error too, but one for standard output.
        Err(message) => {
            _ = message.print();
            return if message.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    // A file that reaches `ulimit -f` is then like a full disk: the write fails, and the process goes on.
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    let ended = match arguments.action {
        Action::Issue(options) => issue(options),
        Action::Client { options, peer, streams } => run_proxy(options, Side::Client { peer }, streams),
        Action::Server { options, allow } => run_proxy(options, Side::Server { allow }, MOST_STREAMS),
    };
    if let Err(error) = &ended {
        say(format!("{error:#}"));
    }
    log::flush();
    if ended.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn issue(options: IssueOptions) -> Result<()> {
    let IssueOptions { certificates, signature, ca_signature, days, names } = options;
    ensure!(names.len() <= MOST_NAMES, "the limit is {MOST_NAMES} names");
    let now_s = (clock::utc_ns() / clock::NS_PER_S) as u64;
    let valid_s = now_s.saturating_sub(BACKDATING_S)..now_s + u64::from(days) * DAY_S;
    ensure!(valid_s.end <= ALWAYS.end, "--days must end before the year 2050");

    let ca_signature = ca_signature.unwrap_or(signature.clone());
    let contents =
        format!("{signature} certificates for {}, whose CA signs with {ca_signature}", names.join(", "));
    let names = names.into_iter().map(|name| (name, Some(valid_s.clone()))).collect();
    enrol::write_files(enrol::Job { signature, ca_signature, names }, &certificates)?;
    say(format!("{} now holds {contents}", certificates.display()));
    Ok(())
}

/// Runs until SIGINT or SIGTERM.
fn run_proxy(options: ProxyOptions, side: Side, most_streams: u16) -> Result<()> {
    restart_without_thread_caches();
    let sctp = options.sctp.then_some(Sctp { most_streams });
    if sctp.is_some() {
        // A server sidecar would otherwise find that the kernel lacks SCTP only when its first caller comes.
        sctp::socket(options.listen, Streams { outbound: 1, inbound: 1 })?;
    }
    let ProxyOptions { name, listen, connect, .. } = options;
    let tls = identity::read(&options.certificates, &name, options.kem)?;
    let suite = format!("{} and {}", tls.kem, tls.signature);
    let settings = proxy::Settings {
        tls,
        routes: vec![Route { listen, connect: connect.clone(), sctp, side }],
        timeout_s: options.timeout_s,
        most_connections: options.most_connections as usize,
    };
    super::runtime()?.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let sidecar = Sidecar::start(settings, report_failure)?;
        if let Some(address) = options.metrics {
            let listener = sockets::listen(address)?;
            say(format!("metrics at http://{}/metrics", listener.local_addr()?));
            tokio::spawn(metrics::serve(listener, sidecar.sides.clone()));
        }
        say(format!("{name} listens at {} for {connect}, with {suite}", sidecar.addresses[0]));
        tokio::select! {
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    })
}

/// Executes this program again with glibc's per-thread caches off. If that fails, this process goes on.
///
/// The caches pin pages all over the heap, which then cannot be freed after a burst of connections.
/// They can be switched off only as a process starts.
fn restart_without_thread_caches() {
    if env::var_os("GLIBC_TUNABLES").is_some() {
        return;
    }
    let Ok(program) = env::current_exe() else { return };
    let mut command = Command::new(program);
    command.args(env::args_os().skip(1)).env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
    _ = command.exec();
}

/// Prints ten failures a second at most, so that a flood cannot fill the disk. The metrics count them all.
fn report_failure(caller: SocketAddr, refusal: &Refusal) {
    static NEXT_NS: AtomicI64 = AtomicI64::new(0);
    let now_ns = clock::monotonic_ns();
    if now_ns >= NEXT_NS.load(Relaxed) {
        NEXT_NS.store(now_ns + NS_BETWEEN_MESSAGES, Relaxed);
        say(format!("connection from {caller} failed ({}): {}", refusal.reason.label(), refusal.detail));
    }
}
