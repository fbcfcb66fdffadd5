//! Other programs that the agent starts. None outlives the agent, and the CPU time of those that do
//! the measured work is added up here.

pub mod group;
pub mod program;
pub mod tail;

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU32};

use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

use crate::clock;

/// The CPU time of the workers that have ended.
static ENDED_CPU_NS: AtomicI64 = AtomicI64::new(0);
/// The worker that runs throughout a trial, or 0 if there is none.
static LASTING_PID: AtomicU32 = AtomicU32::new(0);

/// Has the kernel kill the program when the thread that starts it ends, however that happens.
pub fn die_with_agent(command: &mut Command) {
    let agent = getpid();
    let request_signal = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // No signal will come if the agent ended just before the request.
        if getppid() != Some(agent) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        Ok(())
    };
    // SAFETY: the closure makes only bare system calls, which are safe between fork and exec.
    unsafe { command.pre_exec(request_signal) };
}

/// Kills a worker unless it has exited, waits for it, and adds its CPU time to `cpu_ns`.
pub fn end(child: &mut Child) -> ExitStatus {
    _ = child.kill();
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and both pointers are valid for writing. rustix has no `wait4`.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id().cast_signed(), &raw mut status, 0, &raw mut usage);
        usage
    };
    let used_ns = clock::timeval_ns(usage.ru_utime) + clock::timeval_ns(usage.ru_stime);
    ENDED_CPU_NS.fetch_add(used_ns, Relaxed);
    ExitStatus::from_raw(status)
}

/// Includes a worker that runs throughout the trial in `cpu_ns`.
pub fn count_throughout(child: &Child) {
    LASTING_PID.store(child.id(), Relaxed);
}

pub fn lasting_pid() -> Option<u32> {
    Some(LASTING_PID.load(Relaxed)).filter(|&pid| pid != 0)
}

/// The CPU time of every worker so far.
pub fn cpu_ns() -> i64 {
    let lasting_ns = lasting_pid().and_then(clock::cpu_ns_of).unwrap_or(0);
    ENDED_CPU_NS.load(Relaxed) + lasting_ns
}
