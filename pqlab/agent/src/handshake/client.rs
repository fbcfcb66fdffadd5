//! The `dial` job: looping clients, or arrivals at a set rate. Each attempt is a row.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Barrier, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use rustls::ClientConfig;
use serde::Deserialize;
use socket2::{Domain, Socket, Type};

use super::arrivals::{Arrivals, Schedule};
use super::attempt::{Dialler, Row};
use super::data::Exchange;
use super::key_log::KeyLog;
use super::message_totals::MessageTotals;
use super::quic::client::QuicClient;
use super::spawned_client::{ClientProgram, Launcher};
use super::tcp_client::TcpClient;
use super::wire::Writing;
use super::{Transport, stamped};
use crate::clock::{self, Seconds};
use crate::control::Control;
use crate::crypto::tls;
use crate::events::{Event, Ready};
use crate::recorder::{Recorder, Recording};
use crate::spool::Spool;

/// A handshake's ticket is read only after the next handshake, so a resuming client needs two to start with.
const TICKETS_IN_HAND: u64 = 2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    pub(super) address: IpAddr,
    pub(super) port: u16,
    /// The address to dial from, such as a UE's tunnel.
    pub(super) source: Option<IpAddr>,
    /// The interface to dial through, where no route leads that way.
    pub(super) interface: Option<String>,
    /// No IP packet of the handshake is larger, in either direction.
    pub(super) mtu: Option<u32>,
    pub(super) tls: tls::Settings,
    #[serde(default)]
    transport: Transport,
    pub(super) exchange: Option<Exchange>,
    /// Keep the secrets of every connection, those of the warm-up too.
    #[serde(default)]
    key_log: bool,
    #[serde(default)]
    pub(super) writing: Writing,
    pub(super) congestion_control: Option<String>,
    /// Close each connection before the next attempt. Another program's server may take nobody else until then.
    #[serde(default)]
    pub(super) closes_at_once: bool,
    pub(super) server_name: String,
    /// With `arrivals`, the most attempts that may be under way at once.
    clients: usize,
    /// Make one attempt before all others, and keep it apart: an idle radio has to reconnect for it.
    #[serde(default)]
    wakes_radio: bool,
    warmup_attempts: u64,
    /// The warm-up goes on past `warmup_attempts` until it has lasted this long.
    warmup_s: Seconds,
    /// For each client; with `arrivals`, for all together.
    attempts: u64,
    min_duration_s: Seconds,
    /// The clients' first attempts are spread evenly over this time, so that none queues behind the others.
    ramp_s: Option<Seconds>,
    pub(super) timeout_s: Seconds,
    arrivals: Option<Arrivals>,
    /// Another program that makes the handshakes instead of the agent.
    program: Option<ClientProgram>,
    /// This process was started by another agent, for one attempt.
    #[serde(default)]
    once: bool,
    recording: Recording,
}

impl Job {
    /// Opens a socket that will leave from the job's address and interface.
    pub(super) fn open_socket(&self, kind: Type) -> io::Result<Socket> {
        let domain = if self.address.is_ipv4() { Domain::IPV4 } else { Domain::IPV6 };
        let socket = Socket::new(domain, kind, None)?;
        stamped::enable(&socket)?;
        super::choose_interface(&socket, self.interface.as_deref())?;
        if let Some(source) = self.source {
            socket.bind(&SocketAddr::new(source, 0).into())?;
        }
        Ok(socket)
    }
}

/// What the clients' threads share.
struct Load {
    job: Arc<Job>,
    rows: Spool,
    message_totals: Mutex<MessageTotals>,
    schedule: Option<Mutex<Schedule>>,
    started_ns: OnceLock<i64>,
    /// Every client and the main thread wait at each of these in turn.
    warmed_up: Barrier,
    started: Barrier,
    finished: Barrier,
}

pub fn run(job: Job, control: &Control) -> Result<()> {
    let job = Arc::new(job);
    if job.exchange.is_some() {
        Exchange::prepare();
    }
    if job.once {
        return attempt_once(&job);
    }
    super::allow_many_sockets();
    let recorder = Recorder::begin(&job.recording)?.delegating(job.program.is_some());
    let mut key_log = None;
    if job.key_log {
        key_log = Some(Arc::new(KeyLog::create(&job.recording.folder)?));
    }
    let messages = Spool::create("messages", &job.recording.folder)?;
    let mut diallers = diallers(&job, key_log.clone())?;
    let mut first_attempts = None;
    if job.wakes_radio {
        first_attempts = Some(wake_radio(&mut *diallers[0], &job.recording)?);
    }
    let until_s = job.min_duration_s.0.as_secs_f64();
    let load = Arc::new(Load {
        rows: Spool::create("attempts", &job.recording.folder)?,
        message_totals: Mutex::default(),
        schedule: job.arrivals.map(|arrivals| Schedule::new(arrivals, job.attempts, until_s).into()),
        started_ns: OnceLock::new(),
        warmed_up: Barrier::new(job.clients + 1),
        started: Barrier::new(job.clients + 1),
        finished: Barrier::new(job.clients + 1),
        job,
    });
    for (number, mut dialler) in diallers.into_iter().enumerate() {
        let load = load.clone();
        let started = thread::Builder::new().spawn(move || load.run_client(number, &mut *dialler));
        started.context("cannot start that many clients; lower `concurrency` or raise `ulimit -u`")?;
    }
    load.warmed_up.wait();
    Ready {}.emit();

    control.wait_for("start")?;
    let window = recorder.open_window();
    load.started.wait();
    load.finished.wait();
    load.message_totals.lock().expect("panics abort").write_to(&messages);
    let mut tables = vec![&load.rows, &messages];
    tables.extend(&first_attempts);
    tables.extend(key_log.as_ref().map(|key_log| &key_log.rows));
    recorder.finish(window, &tables, control)
}

fn attempt_once(job: &Arc<Job>) -> Result<()> {
    let mut client = own_client(job, job.tls.client_config()?, 0)?;
    let report = |row: Row| row.emit();
    client.attempt(None, &report);
    client.settle(&report);
    Ok(())
}

fn wake_radio(dialler: &mut dyn Dialler, recording: &Recording) -> Result<Spool> {
    let rows = Spool::create("first_attempts", &recording.folder)?;
    let keep = |row: Row| rows.push(row.columns());
    dialler.attempt(None, &keep);
    dialler.settle(&keep);
    Ok(rows)
}

fn diallers(job: &Arc<Job>, key_log: Option<Arc<KeyLog>>) -> Result<Vec<Box<dyn Dialler + Send>>> {
    if let Some(program) = &job.program {
        let launcher = Arc::new(Launcher::new(program.clone(), job.port, job.timeout_s.0)?);
        return Ok((0..job.clients).map(|number| launcher.dialler(number)).collect());
    }
    let mut config = job.tls.client_config()?;
    if let Some(key_log) = key_log {
        config.key_log = key_log;
    }
    (0..job.clients).map(|number| own_client(job, config.clone(), number)).collect()
}

fn own_client(job: &Arc<Job>, mut config: ClientConfig, number: usize) -> Result<Box<dyn Dialler + Send>> {
    // These are tried now, so that a name which the kernel refuses fails the job, and not each attempt.
    let probe = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    super::choose_congestion_control(&probe, job.congestion_control.as_deref())?;
    super::choose_interface(&probe, job.interface.as_deref())?;

    config.resumption = job.tls.ticket_store();
    Ok(match job.transport {
        Transport::Tcp => Box::new(TcpClient::new(job.clone(), config, number)?),
        Transport::Quic => Box::new(QuicClient::new(job.clone(), config, number)?),
    })
}

impl Load {
    fn run_client(&self, number: usize, dialler: &mut dyn Dialler) {
        self.warm_up(dialler);
        self.warmed_up.wait();
        self.started.wait();
        let keep = |row: Row| {
            self.rows.push(row.columns());
            self.message_totals.lock().expect("panics abort").add(&row);
        };
        match &self.schedule {
            Some(schedule) => self.follow_schedule(schedule, dialler, &keep),
            None => self.keep_looping(number, dialler, &keep),
        }
        self.finished.wait();
    }

    fn warm_up(&self, dialler: &mut dyn Dialler) {
        let earliest_end_ns = clock::deadline_ns(self.job.warmup_s.0);
        let tickets_needed = if self.job.tls.resumption { TICKETS_IN_HAND } else { 0 };
        for _ in 0..self.job.warmup_attempts.max(tickets_needed) {
            if !dialler.attempt(None, &drop) {
                break;
            }
        }
        while clock::monotonic_ns() < earliest_end_ns {
            dialler.attempt(None, &drop);
        }
        dialler.settle(&drop);
    }

    fn keep_looping(&self, number: usize, dialler: &mut dyn Dialler, keep: &dyn Fn(Row)) {
        let earliest_end_ns = clock::deadline_ns(self.job.min_duration_s.0);
        if let Some(Seconds(ramp)) = self.job.ramp_s {
            thread::sleep(ramp.mul_f64(number as f64 / self.job.clients as f64));
        }
        let mut made = 0;
        while made < self.job.attempts || clock::monotonic_ns() < earliest_end_ns {
            dialler.attempt(None, keep);
            made += 1;
        }
        dialler.settle(keep);
    }

    /// Makes attempts at the scheduled times, each time taken by whichever client is free.
    ///
    /// If none is free, that attempt begins late, and its latency shows it.
    fn follow_schedule(&self, schedule: &Mutex<Schedule>, dialler: &mut dyn Dialler, keep: &dyn Fn(Row)) {
        clock::wake_punctually();
        let started_ns = *self.started_ns.get_or_init(clock::monotonic_ns);
        let next_due_s = || schedule.lock().expect("panics abort").next();
        while let Some(due_s) = next_due_s() {
            let due_ns = started_ns + (due_s * 1e9) as i64;
            let early_ns = due_ns - clock::monotonic_ns();
            if early_ns > 0 {
                thread::sleep(Duration::from_nanos(early_ns.cast_unsigned()));
            }
            dialler.attempt(Some(due_ns), keep);
            dialler.settle(keep);
        }
    }
}
