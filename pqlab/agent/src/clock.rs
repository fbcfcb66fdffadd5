//! The host's clocks. Every row is stamped with the monotonic one; an `Anchor` ties that to UTC.

use std::num::NonZeroU64;
use std::time::{Duration, TryFromFloatSecsError};

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

pub const NS_PER_S: i64 = 1_000_000_000;
const ANCHOR_READINGS: usize = 3;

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
    /// Takes the quickest of a few readings, since the process may be held up between its two clocks.
    pub fn now() -> Self {
        let readings = (0..ANCHOR_READINGS).map(|_| Self::read_with_duration_ns());
        let (anchor, _) = readings.min_by_key(|(_, duration_ns)| *duration_ns).expect("there are readings");
        anchor
    }

    fn read_with_duration_ns() -> (Self, i64) {
        let before_ns = monotonic_ns();
        let utc_ns = utc_ns();
        let after_ns = monotonic_ns();
        (Self { monotonic_ns: before_ns.midpoint(after_ns), utc_ns }, after_ns - before_ns)
    }
}

pub fn monotonic_ns() -> i64 {
    read(ClockId::Monotonic)
}

pub fn utc_ns() -> i64 {
    read(ClockId::Realtime)
}

pub fn process_cpu_ns() -> i64 {
    read(ClockId::ProcessCPUTime)
}

pub fn thread_cpu_ns() -> i64 {
    read(ClockId::ThreadCPUTime)
}

/// The CPU time of another process, or `None` if it has gone. /proc would count it in steps of 10 ms.
pub fn cpu_ns_of(pid: u32) -> Option<i64> {
    let mut clock = 0;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both pointers are valid for writing. rustix cannot name another process's clock.
    let is_read = unsafe {
        libc::clock_getcpuclockid(pid.cast_signed(), &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    is_read.then(|| timespec_ns(time))
}

/// The part of `process_cpu_ns` that was spent in the kernel, which samples it at every tick.
pub fn process_kernel_ns() -> i64 {
    timeval_ns(usage_of(libc::RUSAGE_SELF).ru_stime)
}

/// The CPU time of the children that this process has waited for, and of those that they waited for.
pub fn reaped_children_cpu_ns() -> i64 {
    let usage = usage_of(libc::RUSAGE_CHILDREN);
    timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime)
}

fn usage_of(who: libc::c_int) -> libc::rusage {
    // SAFETY: all zeros is a valid `rusage`, which is valid for writing. rustix has no `getrusage`.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    }
}

/// Cuts this thread's timer slack to 1 ns. Otherwise the kernel may let it sleep 50 µs too long.
pub fn wake_punctually() {
    _ = rustix::thread::set_current_timer_slack(Some(NonZeroU64::MIN));
}

pub fn timespec_ns(time: libc::timespec) -> i64 {
    time.tv_sec * NS_PER_S + time.tv_nsec
}

pub fn timeval_ns(time: libc::timeval) -> i64 {
    time.tv_sec * NS_PER_S + time.tv_usec * 1000
}

/// Converts to milliseconds, to a tenth of a microsecond. Finer digits are noise, and would fill the disk.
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

fn read(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    time.tv_sec * NS_PER_S + time.tv_nsec
}

/// Takes the place of glibc's function, which a static glibc 2.28 makes a system call. tokio reads the clock six
/// times for each chunk that a sidecar relays, and rustix does that through the vDSO.
///
/// # Safety
/// `time` must be valid for writing.
#[unsafe(export_name = "clock_gettime")]
unsafe extern "C" fn clock_gettime_for_libraries(
    clock: libc::clockid_t,
    time: *mut libc::timespec,
) -> libc::c_int {
    if clock != libc::CLOCK_MONOTONIC {
        // SAFETY: the caller vouches for `time`.
        return unsafe { libc::syscall(libc::SYS_clock_gettime, clock, time) } as libc::c_int;
    }
    let now = clock_gettime(ClockId::Monotonic);
    // SAFETY: as above.
    unsafe { time.write(libc::timespec { tv_sec: now.tv_sec, tv_nsec: now.tv_nsec }) };
    0
}
