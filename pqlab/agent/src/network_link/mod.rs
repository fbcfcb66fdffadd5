//! The link between two hosts: their interfaces, the route, and a short probe.
//!
//! Only `initial_window` changes anything. An ordinary user may make every query, and none needs another program. The agent reports what the
//! kernel says; the controller names each interface's kind and judges it.

mod ethtool;
pub mod initial_window;
mod interfaces;
pub mod netlink;
pub mod probe;
mod route;
mod wifi;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::events::Event;
use interfaces::Interface;
use route::{Destination, Route};

/// The `list_interfaces` job.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListJob {
    /// Asks for the route there as well.
    towards: Option<Destination>,
}

#[derive(Serialize)]
struct Listed {
    interfaces: Reading<Vec<Interface>>,
    route: Option<Reading<Route>>,
}

impl Event for Listed {
    const NAME: &str = "listed";
}

/// The answer to a query, or why there is none.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Reading<T> {
    Value(T),
    WhyMissing(String),
}

impl<T> From<Result<T>> for Reading<T> {
    fn from(result: Result<T>) -> Self {
        match result {
            Ok(value) => Self::Value(value),
            Err(error) => Self::WhyMissing(format!("{error:#}")),
        }
    }
}

pub fn list(job: ListJob) -> Result<()> {
    let route = job.towards.map(|destination| route::towards(&destination).into());
    Listed { interfaces: interfaces::describe_all().into(), route }.emit();
    Ok(())
}

/// Words the error of a query that a driver may leave unimplemented.
fn driver_error(error: std::io::Error) -> anyhow::Error {
    if error.raw_os_error() == Some(libc::EOPNOTSUPP) {
        return anyhow::anyhow!("the driver does not report it");
    }
    error.into()
}
