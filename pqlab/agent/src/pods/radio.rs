//! Holds a cell's broadcasts back from new UEs, so that they all begin to register at one moment.
//!
//! A UE registers as soon as it has its cell's system information. UERANSIM's gNB sends that to every UE whenever
//! one more appears, so a hundred UEs that start together first load the machine with 10,000 messages.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The UDP port of UERANSIM's simulated radio link, at the gNB.
pub const PORT: u16 = 4997;

// See `EncodeRlsMessage` in UERANSIM's src/lib/rls/rls_pdu.cpp.
const MESSAGE_TYPE_OFFSET: usize = 4;
const HEARTBEAT_ACK: u8 = 5;
const PDU_TRANSMISSION: u8 = 6;
const CHANNEL: Range<usize> = 18..22;
/// The MIB and SIB1, which is the order of their channels' numbers too.
const BROADCAST_CHANNELS: usize = 2;

#[derive(Default)]
pub struct Gate {
    /// The UEs that get every packet, by their UDP port.
    admitted: BTreeSet<u16>,
    waiting: BTreeMap<u16, Waiting>,
}

#[derive(Default)]
struct Waiting {
    /// A UE ignores a cell that has not yet answered its heartbeat.
    knows_the_cell: bool,
    /// The latest packet on each channel.
    broadcasts: BTreeMap<Vec<u8>, Vec<u8>>,
}

/// Whether a message of the radio link carries signalling, and is more than a sign of life.
pub fn is_signalling(message: &[u8]) -> bool {
    message.get(MESSAGE_TYPE_OFFSET) == Some(&PDU_TRANSMISSION)
}

impl Gate {
    /// Whether the `packet` with the gNB's `message` may go on to the UE at that port. If not, it is kept.
    pub fn lets_pass(&mut self, ue_port: u16, message: &[u8], packet: &[u8]) -> bool {
        if self.admitted.contains(&ue_port) {
            return true;
        }
        let ue = self.waiting.entry(ue_port).or_default();
        if let Some(channel) = message.get(CHANNEL).filter(|_| is_signalling(message)) {
            ue.broadcasts.insert(channel.into(), packet.into());
            return false;
        }
        ue.knows_the_cell |= message.get(MESSAGE_TYPE_OFFSET) == Some(&HEARTBEAT_ACK);
        true
    }

    /// How many UEs lack only their release.
    pub fn ready_ues(&self) -> usize {
        let is_ready = |ue: &&Waiting| ue.knows_the_cell && ue.broadcasts.len() >= BROADCAST_CHANNELS;
        self.waiting.values().filter(is_ready).count()
    }

    /// Admits every UE that waits, and returns the packets that were kept for them.
    pub fn release(&mut self) -> Vec<Vec<u8>> {
        let mut packets = Vec::new();
        for (port, ue) in std::mem::take(&mut self.waiting) {
            self.admitted.insert(port);
            packets.extend(ue.broadcasts.into_values());
        }
        packets
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(kind: u8, channel: u8) -> Vec<u8> {
        let mut message = vec![0; CHANNEL.end];
        message[MESSAGE_TYPE_OFFSET] = kind;
        message[CHANNEL.end - 1] = channel;
        message
    }

    #[test]
    fn a_new_ue_gets_the_latest_broadcasts_in_order_and_only_when_it_is_released() {
        let mut gate = Gate::default();
        assert!(!gate.lets_pass(7, &message(PDU_TRANSMISSION, 1), b"old SIB1"));
        assert!(!gate.lets_pass(7, &message(PDU_TRANSMISSION, 0), b"MIB"));
        assert!(!gate.lets_pass(7, &message(PDU_TRANSMISSION, 1), b"SIB1"));
        assert_eq!(gate.ready_ues(), 0);
        assert!(gate.lets_pass(7, &message(HEARTBEAT_ACK, 0), b"answer"));
        assert_eq!(gate.ready_ues(), 1);

        assert_eq!(gate.release(), [b"MIB".to_vec(), b"SIB1".to_vec()]);
        assert!(gate.lets_pass(7, &message(PDU_TRANSMISSION, 0), b"MIB"));
        assert!(!gate.lets_pass(8, &message(PDU_TRANSMISSION, 0), b"MIB"));
    }
}
