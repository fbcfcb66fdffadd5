//! The part of pqlab that runs on the measured hosts. It only measures.
//!
//! One process does one job, which arrives as a line of JSON on standard input.
//! `control` describes the conversation, and `standby` the parent that starts such processes.
//! Only the sidecar also runs by itself, from a command line.

mod algorithms;
mod clock;
mod command;
mod control;
mod crypto;
mod describe;
mod events;
mod handshake;
mod implementation;
mod network_link;
mod packet_socket;
mod pods;
mod poll;
mod primitives;
mod process;
mod recorder;
mod relay;
mod sidecar;
mod spool;
mod stack;
mod standby;
mod steal;
mod tally;
mod telemetry;
mod user_plane;

use std::process::ExitCode;

use anyhow::Result;
use serde::Deserialize;

use control::Control;
use implementation::Implementation;

/// The key `job` names the variant, and the other keys are its fields. An unknown key is refused.
#[derive(Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
enum Job {
    Describe(describe::Job),
    ProbeSteal(steal::Job),
    Issue(crypto::certificates::Job),
    Serve(Box<handshake::server::Job>),
    Dial(Box<handshake::client::Job>),
    Idle(recorder::IdleJob),
    Command(command::Job),
    Relay(relay::Job),
    InitialWindow(network_link::initial_window::Job),
    Primitives(primitives::Job),
    Survey(user_plane::SurveyJob),
    Route(user_plane::RouteJob),
    ListInterfaces(network_link::ListJob),
    AnswerProbe(network_link::probe::AnswerJob),
    SendProbe(network_link::probe::SendJob),
    TimeForwarding(user_plane::forwarding::Job),
    Enrol(sidecar::enrol::Job),
    Sidecar(sidecar::Job),
    Wrapper(sidecar::wrappers::service::Job),
    Launch(sidecar::launch::Job),
    Drive(sidecar::driver::Job),
    Pods(Box<pods::Job>),
}

fn main() -> ExitCode {
    oqs::init();
    let mut words = std::env::args_os().skip(1);
    match words.next() {
        Some(word) if word == "sidecar" => {
            // SAFETY: no other thread has been started.
            unsafe { Implementation::Best.select() };
            sidecar::cli::run(words)
        }
        Some(word) if word == "standby" => {
            let silence_s = words.next().unwrap_or_default();
            exit_code(standby::run(&silence_s.to_string_lossy()))
        }
        Some(_) => {
            println!(
                "pqlab-agent {}: started by pqlab, which sends its job on standard input. \
                 For the sidecar, see `pqlab-agent sidecar --help`.",
                env!("CARGO_PKG_VERSION")
            );
            ExitCode::SUCCESS
        }
        None => exit_code(run_job()),
    }
}

fn exit_code(result: Result<()>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => events::exit_with_error(format!("{error:#}")),
    }
}

fn run_job() -> Result<()> {
    let (job, control) = Control::open()?;
    match job {
        Job::Describe(job) => describe::run(job, &control),
        Job::ProbeSteal(job) => steal::run(job),
        Job::Issue(job) => crypto::certificates::run(job),
        Job::Serve(job) => handshake::server::run(*job, &control),
        Job::Dial(job) => handshake::client::run(*job, &control),
        Job::Idle(job) => recorder::run_idle(job, &control),
        Job::Command(job) => command::run(job, &control),
        Job::Relay(job) => relay::run(job, &control),
        Job::InitialWindow(job) => network_link::initial_window::run(job, &control),
        Job::Primitives(job) => primitives::run(job, &control),
        Job::Survey(job) => user_plane::survey(job),
        Job::Route(job) => user_plane::route(job),
        Job::ListInterfaces(job) => network_link::list(job),
        Job::AnswerProbe(job) => network_link::probe::answer(job, &control),
        Job::SendProbe(job) => network_link::probe::send(job),
        Job::TimeForwarding(job) => user_plane::forwarding::run(job, &control),
        Job::Enrol(job) => sidecar::enrol::run(job),
        Job::Sidecar(job) => sidecar::run(job, &control),
        Job::Wrapper(job) => sidecar::wrappers::service::run(job, &control),
        Job::Launch(job) => sidecar::launch::run(job, &control),
        Job::Drive(job) => sidecar::driver::run(job, &control),
        Job::Pods(job) => pods::run(*job, &control),
    }?;
    control.wait_for_close()
}
