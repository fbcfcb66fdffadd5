//! A wave: some UEs that begin to register at one moment. What each process uses meanwhile is added up.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::programs::{PAUSE_BETWEEN_LOOKS, Program, Running};
use super::rest::Rest;
use super::stack::Pods;
use super::switch::Switch;
use super::traffic::Interface;
use crate::clock;
use crate::spool::Spool;
use crate::telemetry::system;
use crate::user_plane::programs::database_pid;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wave {
    /// One `nr-ue`. It stays until the job ends, since the core would otherwise release its UEs during a later wave.
    program: Program,
    ues: usize,
}

pub struct Tables {
    pub waves: Spool,
    pub ue_lines: Spool,
    pub traffic: Spool,
}

/// From the release of a wave's UEs until the network was at rest again.
#[derive(Serialize)]
struct WaveRow {
    wave: usize,
    start_ns: i64,
    end_ns: i64,
}

#[derive(Serialize)]
struct LineRow<'a> {
    wave: usize,
    line: &'a str,
}

#[derive(Serialize)]
struct TrafficRow<'a> {
    wave: usize,
    caller: &'a str,
    callee: &'a str,
    interface: Interface,
    connections: u64,
    handshakes: u64,
    resumed: u64,
    hello_retries: u64,
    payload_bytes: u64,
    plain_bytes: u64,
    negotiated_kem: Option<&'static str>,
}

#[derive(Serialize)]
pub struct ProcessRow<'a> {
    part: &'a str,
    function: &'a str,
    /// During the timed waves. `None` if the process has ended, since its last wave's is then unknown.
    cpu_ms: Option<f64>,
    peak_memory_kb: Option<u64>,
    /// How it ended, if it did.
    ended: Option<String>,
}

pub struct Network<'a> {
    pods: &'a Pods,
    switch: Switch,
    rest: Rest,
    /// The core, its sidecars and the gNB, and then each wave's `nr-ue`.
    programs: Vec<Running<'a>>,
    database_pid: Option<u32>,
    /// By process id.
    used_ns: BTreeMap<u32, i64>,
    final_words: &'a [String],
    patience: Duration,
}

impl Tables {
    pub fn create(folder: &Path) -> Result<Self> {
        Ok(Self {
            waves: Spool::create("waves", folder)?,
            ue_lines: Spool::create("ue_lines", folder)?,
            traffic: Spool::create("traffic", folder)?,
        })
    }
}

impl<'a> Network<'a> {
    pub fn new(
        pods: &'a Pods,
        switch: Switch,
        final_words: &'a [String],
        patience: Duration,
    ) -> Result<Self> {
        Ok(Self {
            pods,
            switch,
            rest: Rest::new()?,
            programs: Vec::new(),
            database_pid: database_pid(),
            used_ns: BTreeMap::new(),
            final_words,
            patience,
        })
    }

    /// Starts some programs together, and waits until they are ready and their requests have been answered.
    pub fn start(&mut self, stage: &'a [Program]) -> Result<()> {
        let deadline_ns = clock::deadline_ns(self.patience);
        let first = self.programs.len();
        for program in stage {
            let running = Running::start(program, self.pods)?;
            self.rest.watch(running.pid());
            self.programs.push(running);
        }
        for running in &mut self.programs[first..] {
            running.await_ready(deadline_ns)?;
        }
        self.rest.await_rest(&self.switch);
        Ok(())
    }

    /// Starts a wave's UEs, releases them together, and waits until each has succeeded or failed.
    pub fn register(&mut self, number: usize, wave: &'a Wave, tables: &Tables) -> Result<()> {
        let mut ues = Running::start(&wave.program, self.pods)?;
        self.await_cell(&mut ues, wave.ues)?;
        let mut pids = self.pids();
        pids.push(ues.pid());

        let before_ns = cpu_ns_of_each(&pids);
        let start_ns = clock::monotonic_ns();
        self.switch.release_ues(self.pods.named(&wave.program.pod)?)?;
        let log = self.await_outcomes(&mut ues, wave.ues)?;
        // The core makes its last requests after it has answered the UE.
        self.rest.await_rest(&self.switch);
        tables.waves.push(WaveRow { wave: number, start_ns, end_ns: clock::monotonic_ns() });
        for (pid, after_ns) in cpu_ns_of_each(&pids) {
            *self.used_ns.entry(pid).or_default() += after_ns - before_ns.get(&pid).unwrap_or(&after_ns);
        }

        for line in log.lines() {
            tables.ue_lines.push(LineRow { wave: number, line });
        }
        self.push_traffic(number, &tables.traffic);
        self.programs.push(ues);
        Ok(())
    }

    pub fn forget_usage(&mut self) {
        self.used_ns.clear();
    }

    /// A row for each program, for the database if it is on this host, and for this process.
    pub fn usage(&mut self) -> Vec<ProcessRow<'a>> {
        let cpu_ms_of = |pid| self.used_ns.get(&pid).map(|&used_ns| clock::in_ms(used_ns));
        let mut rows = Vec::new();
        for running in &mut self.programs {
            let ended = running.ending();
            rows.push(ProcessRow {
                part: &running.program.part,
                function: &running.program.pod,
                cpu_ms: cpu_ms_of(running.pid()).filter(|_| ended.is_none()),
                peak_memory_kb: running.peak_memory_kb(),
                ended,
            });
        }
        let database = self.database_pid.map(|pid| ("database", "mongodb", pid));
        for (part, function, pid) in database.into_iter().chain([("switch", "all", std::process::id())]) {
            let peak_memory_kb = system::peak_memory_kb(pid);
            rows.push(ProcessRow { part, function, cpu_ms: cpu_ms_of(pid), peak_memory_kb, ended: None });
        }
        rows
    }

    pub fn end(mut self) {
        self.programs.iter_mut().for_each(Running::kill);
        self.programs.iter_mut().for_each(Running::wait);
    }

    fn pids(&self) -> Vec<u32> {
        let others = self.database_pid.into_iter().chain([std::process::id()]);
        self.programs.iter().map(Running::pid).chain(others).collect()
    }

    /// Waits until that many new UEs have found the gNB, and its broadcasts to them have ceased.
    fn await_cell(&mut self, ues: &mut Running, count: usize) -> Result<()> {
        let deadline_ns = clock::deadline_ns(self.patience);
        while self.switch.ready_ues() < count {
            if ues.ending().is_some() || clock::monotonic_ns() > deadline_ns {
                return ues.report_as_not_ready();
            }
            thread::sleep(PAUSE_BETWEEN_LOOKS);
        }
        self.rest.await_rest(&self.switch);
        Ok(())
    }

    /// Returns the UEs' log once that many have succeeded or failed, or the patience has run out.
    fn await_outcomes(&self, ues: &mut Running, count: usize) -> Result<String> {
        let deadline_ns = clock::deadline_ns(self.patience);
        let mut finished = HashSet::new();
        while finished.len() < count && clock::monotonic_ns() < deadline_ns && ues.ending().is_none() {
            thread::sleep(PAUSE_BETWEEN_LOOKS);
            for line in ues.read_new_lines()?.lines() {
                if self.final_words.iter().any(|words| line.contains(words)) {
                    finished.insert(imsi_in(line).map(String::from));
                }
            }
        }
        ues.read_log()
    }

    fn push_traffic(&self, wave: usize, table: &Spool) {
        for (link, counts) in self.switch.take_traffic() {
            table.push(TrafficRow {
                wave,
                caller: &self.pods.0[link.caller].pod.name,
                callee: &self.pods.0[link.callee].pod.name,
                interface: link.interface,
                connections: counts.connections,
                handshakes: counts.handshakes,
                resumed: counts.resumed,
                hello_retries: counts.hello_retries,
                payload_bytes: counts.payload_bytes,
                plain_bytes: counts.plain_bytes,
                negotiated_kem: counts.negotiated_kem,
            });
        }
    }
}

/// The CPU time so far of those processes that still exist.
fn cpu_ns_of_each(pids: &[u32]) -> BTreeMap<u32, i64> {
    pids.iter().filter_map(|&pid| Some((pid, clock::cpu_ns_of(pid)?))).collect()
}

/// The UE in a line such as `[TIME] [IMSI|nas] [info] TEXT`. An `nr-ue` with only one UE names none.
fn imsi_in(line: &str) -> Option<&str> {
    let (before_bar, _) = line.split_once('|')?;
    Some(before_bar.rsplit_once('[')?.1)
}
