//! Texas Instruments' INA2xx and INA3221 shunt monitors, through the kernel's hwmon files.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::power::{Meter, Rails, Reading};
use super::system::{children, read_number, read_text};
use crate::clock;

pub struct Hwmon {
    channels: Vec<Channel>,
}

struct Channel {
    rail: String,
    files: Files,
}

enum Files {
    Power { microwatts: PathBuf },
    VoltageAndCurrent { millivolts: PathBuf, milliamps: PathBuf },
}

impl Hwmon {
    pub fn find(sysfs: &Path) -> Option<Self> {
        let mut channels = Vec::new();
        for chip in children(&sysfs.join("class/hwmon"), "hwmon") {
            let Some(model) = read_text(chip.join("name")) else { continue };
            // hwmon numbers change from boot to boot; the bus address does not.
            let device = chip.join("device").read_link().unwrap_or_else(|_| chip.clone());
            let name = format!("{model}@{}", device.file_name().unwrap_or_default().display());
            if model.starts_with("ina2") {
                let files = Files::Power { microwatts: chip.join("power1_input") };
                channels.push(Channel { rail: name, files });
            } else if model == "ina3221" {
                channels.extend(ina3221_channels(&chip, &name));
            }
        }
        (!channels.is_empty()).then_some(Self { channels })
    }
}

fn ina3221_channels(chip: &Path, name: &str) -> Vec<Channel> {
    let mut channels = Vec::new();
    // in4 to in6 are the shunts' voltages, not rails.
    for number in 1..=3 {
        let millivolts = chip.join(format!("in{number}_input"));
        let milliamps = chip.join(format!("curr{number}_input"));
        let is_disabled = read_text(chip.join(format!("in{number}_enable"))).as_deref() == Some("0");
        if millivolts.exists() && !is_disabled {
            let files = Files::VoltageAndCurrent { millivolts, milliamps };
            channels.push(Channel { rail: format!("{name}:{number}"), files });
        }
    }
    channels
}

impl Meter for Hwmon {
    fn name() -> &'static str {
        "hwmon"
    }

    fn remedy(_cause: &str) -> &'static str {
        "Check the sensor's wiring and that its driver is loaded"
    }

    fn read(&mut self) -> Result<Option<Reading>> {
        let from_ns = clock::monotonic_ns();
        let mut rails = Rails::new();
        for channel in &self.channels {
            let power_uw = match &channel.files {
                Files::Power { microwatts } => read_number(microwatts)?,
                Files::VoltageAndCurrent { millivolts, milliamps } => {
                    read_number(millivolts)? * read_number(milliamps)?
                }
            };
            rails.insert(channel.rail.clone(), power_uw / 1e3);
        }
        Ok(Some(Reading::of_rails(from_ns, rails)))
    }
}
