//! The host's clocks. Every row is stamped with the monotonic one; an `Anchor` ties that to UTC.

use std::time::{Duration, TryFromFloatSecsError};

use rustix::time::ClockId;
use serde::{Deserialize, Serialize};

/// A duration that a job gives in seconds.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = TryFromFloatSecsError;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        Duration::try_from_secs_f64(seconds).map(Self)
    }
}

/// One instant on both clocks.
#[derive(Serialize)]
pub struct Anchor {
    monotonic_ns: i64,
    utc_ns: i64,
}

impl Anchor {
    pub fn now() -> Self {
        let (before, utc_ns, after) = (monotonic_ns(), utc_ns(), monotonic_ns());
        Self { monotonic_ns: before.midpoint(after), utc_ns }
    }
}

pub fn monotonic_ns() -> i64 {
    read_quickly(ClockId::Monotonic)
}

pub fn utc_ns() -> i64 {
    read_quickly(ClockId::Realtime)
}

pub fn process_cpu_ns() -> i64 {
    read(libc::CLOCK_PROCESS_CPUTIME_ID)
}

pub fn thread_cpu_ns() -> i64 {
    read(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The CPU time of another process, or `None` if it has gone.
pub fn cpu_ns_of(pid: u32) -> Option<i64> {
    let mut clock = 0;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both pointers are valid for writing. rustix cannot name another process's clock.
    let is_read = unsafe {
        libc::clock_getcpuclockid(pid.cast_signed(), &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    is_read.then(|| in_ns(time))
}

/// The part of `process_cpu_ns` that was spent in the kernel, which samples it at every tick.
pub fn process_kernel_ns() -> i64 {
    // SAFETY: all zeros is a valid `rusage`, which is valid for writing.
    timeval_ns(unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_stime
    })
}

/// Otherwise the kernel may let this thread sleep 50 µs too long.
pub fn wake_punctually() {
    // SAFETY: the call takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1) };
}

pub fn in_ns(time: libc::timespec) -> i64 {
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

pub fn timeval_ns(time: libc::timeval) -> i64 {
    time.tv_sec * 1_000_000_000 + time.tv_usec * 1000
}

/// To a tenth of a microsecond: finer digits are noise, and would only fill the disk.
pub fn in_ms(duration_ns: i64) -> f64 {
    (duration_ns / 100) as f64 / 1e4
}

pub fn ns_after(start_ns: i64, duration: Duration) -> i64 {
    start_ns.saturating_add(duration.as_nanos().try_into().unwrap_or(i64::MAX))
}

/// The time on the monotonic clock when `patience` will have passed.
pub fn deadline_ns(patience: Duration) -> i64 {
    ns_after(monotonic_ns(), patience)
}

pub fn ms_since(start_ns: i64) -> f64 {
    in_ms(monotonic_ns() - start_ns)
}

fn read_quickly(clock: ClockId) -> i64 {
    let time = rustix::time::clock_gettime(clock);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

pub fn read(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writing. If the clock is gone, it stays zero.
    unsafe { libc::clock_gettime(clock, &mut time) };
    in_ns(time)
}
