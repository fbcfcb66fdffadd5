//! A user's command, run in a process group of its own so that whatever it starts ends with it.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process_group, setsid};
use serde::Deserialize;

/// From asm-generic/fcntl.h. Neither libc nor rustix defines it.
const F_SETSIG: libc::c_int = 10;

/// A program and its arguments. No shell reads them.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct CommandLine {
    pub program: String,
    arguments: Vec<String>,
}

impl TryFrom<Vec<String>> for CommandLine {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        let (program, arguments) = words.split_first().ok_or("a command is empty; name its program")?;
        Ok(Self { program: program.clone(), arguments: arguments.to_vec() })
    }
}

/// Everything that can be done before the start of a command, so that none of it is timed.
pub struct Prepared {
    command: Command,
    tripwire: Tripwire,
}

impl Prepared {
    /// The command will have no input, and its standard error will be a pipe.
    pub fn new(line: &CommandLine, stdout: Stdio) -> io::Result<Self> {
        let mut command = Command::new(&line.program);
        command.args(&line.arguments).stdin(Stdio::null()).stdout(stdout).stderr(Stdio::piped());
        super::die_with_agent(&mut command);
        // A new session is a new group with no terminal, so asking for a password fails instead of hanging.
        // SAFETY: `setsid` is a bare system call, which is safe between fork and exec.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
        Ok(Self { command, tripwire: Tripwire::new()? })
    }

    pub fn start(mut self) -> io::Result<Group> {
        let leader = self.command.spawn()?;
        self.tripwire.aim_at(&leader);
        Ok(Group { leader, _tripwire: self.tripwire })
    }
}

/// A running command and the processes that it started. Dropping it kills them all.
pub struct Group {
    pub leader: Child,
    _tripwire: Tripwire,
}

impl Group {
    /// Kills what is left of the group, and counts the command's CPU time as work.
    pub fn end(mut self) -> ExitStatus {
        // The leader has not been waited for, so its id cannot have passed to another process.
        _ = kill_process_group(Pid::from_child(&self.leader), Signal::KILL);
        super::end(&mut self.leader)
    }
}

/// A pipe on whose closing the kernel kills a process group. It closes even if the agent gets SIGKILL.
///
/// When one end of a pipe closes, the owner of the other end gets a signal; see `O_ASYNC` in fcntl(2).
/// Either end may close first, so both are set up alike.
struct Tripwire {
    reader: PipeReader,
    writer: PipeWriter,
}

impl Tripwire {
    fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let tripwire = Self { reader, writer };
        tripwire.set(F_SETSIG, libc::SIGKILL);
        tripwire.set(libc::F_SETFL, libc::O_ASYNC);
        Ok(tripwire)
    }

    fn aim_at(&self, leader: &Child) {
        let group = -leader.id().cast_signed();
        self.set(libc::F_SETOWN, group);
    }

    /// Where a sandbox refuses the call, the leader still dies with the agent.
    fn set(&self, setting: libc::c_int, value: libc::c_int) {
        let ends: [RawFd; 2] = [self.reader.as_raw_fd(), self.writer.as_raw_fd()];
        for end in ends {
            // SAFETY: the descriptor is open, and these settings take an integer.
            unsafe { libc::fcntl(end, setting, value) };
        }
    }
}
