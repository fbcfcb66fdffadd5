//! The energy counters of Intel and AMD processors.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::power::{Meter, Rails, Reading};
use super::system::{children, read_number, read_text};
use crate::clock;

pub struct Rapl {
    domains: Vec<Domain>,
    previous: Option<Counters>,
}

/// Every domain's counter at one time.
#[derive(Clone)]
struct Counters {
    time_ns: i64,
    energies_uj: Vec<f64>,
}

struct Domain {
    name: String,
    counter: PathBuf,
    wraps_at_uj: f64,
}

/// A folder of the kernel's powercap class, whether or not it is counted.
struct Zone {
    name: String,
    folder: PathBuf,
}

impl Rapl {
    /// Finds the domains that count each joule once: the packages, and DRAM, which lies outside them.
    ///
    /// A package contains its core and uncore, psys contains the package, and `intel-rapl-mmio` repeats the others.
    pub fn find(sysfs: &Path) -> Result<Option<Self>> {
        let zones = zones(sysfs);
        let has_package = zones.iter().any(|zone| zone.name.starts_with("package"));
        let mut domains = Vec::new();
        let mut dram_count = 0;
        for Zone { mut name, folder } in zones {
            if !is_counted(&name, has_package) {
                continue;
            }
            if name == "dram" {
                name = format!("dram-{dram_count}");
                dram_count += 1;
            }
            domains.push(Domain {
                name,
                wraps_at_uj: read_number(&folder.join("max_energy_range_uj"))?,
                counter: folder.join("energy_uj"),
            });
        }
        if domains.is_empty() {
            return Ok(None);
        }
        let mut rapl = Self { domains, previous: None };
        rapl.previous = Some(rapl.counters()?);
        Ok(Some(rapl))
    }

    fn counters(&self) -> Result<Counters> {
        let energies_uj =
            self.domains.iter().map(|domain| read_number(&domain.counter)).collect::<Result<_>>()?;
        Ok(Counters { time_ns: clock::monotonic_ns(), energies_uj })
    }
}

fn zones(sysfs: &Path) -> Vec<Zone> {
    let mut zones = Vec::new();
    for folder in children(&sysfs.join("class/powercap"), "intel-rapl:") {
        if let Some(name) = read_text(folder.join("name")) {
            zones.push(Zone { name, folder });
        }
    }
    zones
}

fn is_counted(zone_name: &str, has_package: bool) -> bool {
    if has_package { zone_name.starts_with("package") || zone_name == "dram" } else { zone_name == "psys" }
}

impl Meter for Rapl {
    fn name() -> &'static str {
        "RAPL"
    }

    fn remedy(cause: &str) -> &'static str {
        if cause.contains("Permission denied") {
            return "Let the user read the counters: `sudo chmod a+r /sys/class/powercap/intel-rapl:*/energy_uj`";
        }
        "RAPL needs an Intel or AMD machine that is not virtual"
    }

    fn read(&mut self) -> Result<Option<Reading>> {
        // Taken first, so that a failed reading leaves no stale counters for the next one.
        let previous = self.previous.take();
        let now = self.counters()?;
        self.previous = Some(now.clone());
        let previous = previous.context("the previous RAPL reading failed")?;
        // Virtual machines often show counters that never move.
        ensure!(now.energies_uj != previous.energies_uj, "the RAPL counters stand still");
        let elapsed_ms = (now.time_ns - previous.time_ns) as f64 / 1e6;
        let mut rails = Rails::new();
        for (index, domain) in self.domains.iter().enumerate() {
            let used_uj =
                (now.energies_uj[index] - previous.energies_uj[index]).rem_euclid(domain.wraps_at_uj);
            rails.insert(domain.name.clone(), used_uj / elapsed_ms);
        }
        Ok(Some(Reading::of_rails(previous.time_ns, rails)))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn set_zone(sysfs: &Path, zone: &str, name: &str, energy_uj: u64) {
        let folder = sysfs.join("class/powercap").join(zone);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("name"), format!("{name}\n")).unwrap();
        fs::write(folder.join("max_energy_range_uj"), "1000000\n").unwrap();
        fs::write(folder.join("energy_uj"), format!("{energy_uj}\n")).unwrap();
    }

    #[test]
    fn each_joule_is_counted_once_across_a_wrap() {
        let sysfs = tempfile::tempdir().unwrap();
        let zones = [
            ("intel-rapl:0", "package-0"),
            ("intel-rapl:0:0", "core"),
            ("intel-rapl:0:1", "dram"),
            ("intel-rapl:1", "psys"),
            ("intel-rapl-mmio:0", "package-0"),
        ];
        zones.iter().for_each(|(zone, name)| set_zone(sysfs.path(), zone, name, 900_000));
        let mut rapl = Rapl::find(sysfs.path()).unwrap().unwrap();
        set_zone(sysfs.path(), "intel-rapl:0", "package-0", 200_000);
        set_zone(sysfs.path(), "intel-rapl:0:1", "dram", 950_000);

        let reading = rapl.read().unwrap().unwrap();
        let elapsed_ms = (rapl.previous.as_ref().unwrap().time_ns - reading.from_ns) as f64 / 1e6;
        let energy_uj: Vec<_> =
            reading.rails.iter().map(|(rail, mw)| (&**rail, (mw * elapsed_ms).round())).collect();
        assert_eq!(energy_uj, [("dram-0", 50_000.0), ("package-0", 300_000.0)]);
        assert!(rapl.read().is_err(), "counters that stand still are no reading of zero");
    }
}
