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
        control::emit_with_body(Self::NAME, fields, body);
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
