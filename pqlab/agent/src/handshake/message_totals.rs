//! The table `messages`: where the bytes of one host's completed handshakes went.

use serde::Serialize;

use super::attempt;
use crate::crypto::messages::{Message, Sizes};
use crate::spool::Spool;

/// A sum over handshakes. Each sender's rows add up to the attempts' `bytes_sent` or `bytes_received`.
#[derive(Default)]
pub struct MessageTotals {
    handshakes: usize,
    of_client: SenderTotals,
    of_server: SenderTotals,
}

#[derive(Default)]
struct SenderTotals {
    messages: Sizes,
    wire_bytes: usize,
}

#[derive(Serialize)]
struct Row<Name> {
    sender: &'static str,
    message: Name,
    /// How many handshakes `bytes` is the sum of.
    handshakes: usize,
    bytes: usize,
}

impl MessageTotals {
    /// Adds an attempt, if it completed and its client could see the messages.
    pub fn add(&mut self, row: &attempt::Row) {
        let Some(messages) = row.messages.filter(|_| row.attempt.latency_ms.is_some()) else { return };
        self.handshakes += 1;
        self.of_client.add(&messages.sent, row.traffic.bytes_sent);
        self.of_server.add(&messages.received, row.traffic.bytes_received);
    }

    pub fn write_to(&self, table: &Spool) {
        if self.handshakes == 0 {
            return;
        }
        let handshakes = self.handshakes;
        for (sender, totals) in [("client", &self.of_client), ("server", &self.of_server)] {
            for message in Message::ALL {
                let bytes = totals.messages.of(message);
                if bytes > 0 {
                    table.push(Row { sender, message, handshakes, bytes });
                }
            }
            // Over TCP, the records' headers and tags. Over QUIC, those of its packets, with padding and ACKs.
            let bytes = totals.wire_bytes.saturating_sub(totals.messages.total());
            table.push(Row { sender, message: "Framing", handshakes, bytes });
        }
    }
}

impl SenderTotals {
    fn add(&mut self, messages: &Sizes, wire_bytes: Option<usize>) {
        self.messages.add_all(messages);
        self.wire_bytes += wire_bytes.unwrap_or(0);
    }
}
