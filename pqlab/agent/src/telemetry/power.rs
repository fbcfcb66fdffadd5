//! What every power sensor gives: milliwatts, or an error. Never a guess.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::command::CommandMeter;
use super::hwmon::Hwmon;
use super::pmic::Pmic;
use super::rapl::Rapl;
use super::system::sysfs;
use crate::clock;
use crate::process::group::CommandLine;

/// A power sensor.
pub trait Meter: Send {
    /// What captions and messages call it.
    fn name() -> &'static str
    where
        Self: Sized;

    /// What the user can do about `cause`, which is empty if the host has no such sensor.
    fn remedy(cause: &str) -> &'static str
    where
        Self: Sized;

    /// `None` if the sensor works, but has nothing new to report.
    fn read(&mut self) -> Result<Option<Reading>>;
}

/// Which sensor to read. A job writes `"pmic"`, or `{"command": [program, arguments...]}`.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Pmic,
    Rapl,
    Hwmon,
    Command(CommandLine),
}

/// Milliwatts for each rail.
pub type Rails = BTreeMap<String, f64>;

/// The power between two times on the monotonic clock.
pub struct Reading {
    pub from_ns: i64,
    pub to_ns: i64,
    /// Empty for a sensor that gives a single figure.
    pub rails: Rails,
    pub total_mw: f64,
}

impl Source {
    /// The sensors that the agent finds by itself, in order of preference.
    pub const BUILT_IN: [Self; 3] = [Self::Pmic, Self::Rapl, Self::Hwmon];

    /// `None` if the host has no such sensor.
    pub fn open(&self) -> Result<Option<Box<dyn Meter>>> {
        Ok(match self {
            Self::Pmic => Pmic::find().map(boxed),
            Self::Rapl => Rapl::find(&sysfs())?.map(boxed),
            Self::Hwmon => Hwmon::find(&sysfs()).map(boxed),
            Self::Command(line) => Some(boxed(CommandMeter::start(line)?)),
        })
    }

    /// The word by which a job asks for it.
    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Pmic => "pmic",
            Self::Rapl => "rapl",
            Self::Hwmon => "hwmon",
            Self::Command(_) => "command",
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Pmic => Pmic::name(),
            Self::Rapl => Rapl::name(),
            Self::Hwmon => Hwmon::name(),
            Self::Command(_) => CommandMeter::name(),
        }
    }

    pub fn remedy(&self, cause: &str) -> &'static str {
        match self {
            Self::Pmic => Pmic::remedy(cause),
            Self::Rapl => Rapl::remedy(cause),
            Self::Hwmon => Hwmon::remedy(cause),
            Self::Command(_) => CommandMeter::remedy(cause),
        }
    }
}

fn boxed(meter: impl Meter + 'static) -> Box<dyn Meter> {
    Box::new(meter)
}

impl Reading {
    /// A reading that covers the time from `from_ns` until now.
    pub fn of_rails(from_ns: i64, rails: Rails) -> Self {
        Self { from_ns, to_ns: clock::monotonic_ns(), total_mw: rails.values().sum(), rails }
    }

    /// The sum of those rails, or the sensor's total if none is named.
    pub fn sum_mw(&self, rails: &[String]) -> Result<f64> {
        if rails.is_empty() {
            return Ok(self.total_mw);
        }
        let mut sum_mw = 0.0;
        for rail in rails {
            sum_mw += self.rails.get(rail).with_context(|| format!("the reading lacks the rail {rail}"))?;
        }
        Ok(sum_mw)
    }
}
