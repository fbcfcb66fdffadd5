//! What the agent tells the controller. Events that only one job sends are defined beside that job.

use std::io::{self, Read};

use serde::Serialize;

use crate::control;

/// A message to the controller: a name, and the fields of the struct.
pub trait Event: Serialize + Sized {
    const NAME: &str;

    fn emit(&self) {
        self.emit_with_body(io::empty());
    }

    /// Sends the event, followed by the bytes of `body`.
    fn emit_with_body(&self, body: impl Read) {
        let fields = serde_json::to_value(self).expect("every event can be written as JSON");
        control::send(Self::NAME, fields, body);
    }
}

/// The job is set up, and waits for the command `start`.
#[derive(Serialize)]
pub struct Ready {}

impl Event for Ready {
    const NAME: &str = "ready";
}

/// The window is open.
#[derive(Serialize)]
pub struct Started {}

impl Event for Started {
    const NAME: &str = "started";
}

/// Every table has been sent.
#[derive(Serialize)]
pub struct Fetched {}

impl Event for Fetched {
    const NAME: &str = "fetched";
}

/// The job has cleaned up, on the command `leave`.
#[derive(Serialize)]
pub struct Left {}

impl Event for Left {
    const NAME: &str = "left";
}

#[derive(Serialize)]
struct Error {
    message: String,
}

impl Event for Error {
    const NAME: &str = "error";
}

#[derive(Serialize)]
struct Disturbed {
    message: String,
}

impl Event for Disturbed {
    const NAME: &str = "disturbed";
}

/// Ends the agent with an error that repeating the trial would not cure.
pub fn exit_with_error(message: String) -> ! {
    Error { message }.emit();
    control::exit(1)
}

/// Ends the agent because something outside spoiled the trial, which the controller may then repeat.
pub fn exit_disturbed(message: String) -> ! {
    Disturbed { message }.emit();
    control::exit(1)
}
