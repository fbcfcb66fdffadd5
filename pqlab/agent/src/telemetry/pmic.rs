//! The Raspberry Pi 5's power management chip, through `vcgencmd pmic_read_adc`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::power::{Meter, Rails, Reading};
use super::vcgencmd::Vcgencmd;
use crate::clock;

/// EXT5V and BATT have a voltage only, and are not among these.
const PAIRED_RAILS: usize = 12;

pub struct Pmic(Vcgencmd);

impl Pmic {
    pub fn find() -> Option<Self> {
        Vcgencmd::find().map(Self)
    }
}

impl Meter for Pmic {
    fn name() -> &'static str {
        "PMIC"
    }

    fn remedy(cause: &str) -> &'static str {
        if cause.contains("Can't open") {
            return "Add the user to the group `video` (`sudo usermod -aG video $USER`)";
        }
        "Only a Pi 5 has this PMIC; on one, check that `vcgencmd pmic_read_adc` prints 26 lines"
    }

    fn read(&mut self) -> Result<Option<Reading>> {
        let from_ns = clock::monotonic_ns();
        let output = self.0.ask("pmic_read_adc")?;
        Ok(Some(Reading::of_rails(from_ns, parse(&output)?)))
    }
}

/// Lines read `VDD_CORE_A current(7)=0.79477000A` and `VDD_CORE_V volt(15)=0.77120810V`.
fn parse(output: &str) -> Result<Rails> {
    let currents = channels(output, "_A", 'A');
    let voltages = channels(output, "_V", 'V');
    let mut rails = Rails::new();
    for (rail, amps) in currents {
        let volts = voltages.get(rail).with_context(|| format!("partial reading: no voltage for {rail}"))?;
        rails.insert(rail.to_owned(), 1e3 * amps * volts);
    }
    ensure!(rails.len() >= PAIRED_RAILS, "partial reading: {} of {PAIRED_RAILS} rails", rails.len());
    Ok(rails)
}

/// The value of each rail whose name ends in `suffix`. A line that was cut short lacks its unit, and is left out.
fn channels<'a>(output: &'a str, suffix: &str, unit: char) -> BTreeMap<&'a str, f64> {
    let channel = |line: &'a str| {
        let rail = line.split_whitespace().next()?.strip_suffix(suffix)?;
        let (_, with_unit) = line.split_once('=')?;
        let value: f64 = with_unit.trim().strip_suffix(unit)?.parse().ok()?;
        value.is_finite().then_some((rail, value))
    };
    output.lines().filter_map(channel).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rail n draws n/10 A at 2 V. The voltages come in another order, as on the real chip.
    fn reading() -> String {
        let amps = (1..=12).map(|n| format!("  RAIL_{n}_A current({n})={:.8}A\n", f64::from(n) / 10.0));
        let volts = (1..=12).rev().map(|n| format!("  RAIL_{n}_V volt({n})=2.00000000V\n"));
        amps.chain(volts).collect()
    }

    #[test]
    fn rails_pair_by_name_and_a_lone_voltage_is_no_rail() {
        let rails = parse(&(reading() + "  EXT5V_V volt(24)=5.10000000V\n")).unwrap();
        assert_eq!(rails.len(), 12);
        assert!((rails["RAIL_3"] - 600.0).abs() < 1e-9);
        assert!((rails.values().sum::<f64>() - 15_600.0).abs() < 1e-9);
    }

    #[test]
    fn a_reading_cut_anywhere_is_no_reading() {
        let whole = reading();
        for length in 0..whole.trim_end().len() {
            assert!(parse(&whole[..length]).is_err(), "cut at {length}");
        }
    }
}
