//! Moves one connection's TLS bytes over its socket before a deadline, and counts them.

use std::io::{self, BufRead, ErrorKind, Write};
use std::net::{Shutdown, SocketAddr};
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use rustls::ConnectionCommon;
use serde::{Deserialize, Serialize};
use socket2::Socket;

use super::data::Transfer;
use super::failure::Failure;
use super::phases::Timeline;
use super::stamped;
use super::tcp_info::TcpInfo;
use crate::crypto::messages::{self, Direction};
use crate::{clock, poll};

const RECORD_HEADER_BYTES: usize = 5;
const LARGEST_RECORD_BYTES: usize = RECORD_HEADER_BYTES + (1 << 14) + 256;
const FIRST_READ_BYTES: usize = 512;
const LARGEST_READ_BYTES: usize = 3 * LARGEST_RECORD_BYTES;
const MOST_RECORDS_AFTER_HANDSHAKE: usize = 64;
/// The content types of TLS 1.3, from change_cipher_spec to application_data.
const RECORD_TYPES: RangeInclusive<u8> = 20..=23;
const HANDSHAKE_RECORD: u8 = 22;
const CHANGE_CIPHER_SPEC: [u8; 6] = [20, 3, 3, 0, 1, 1];
/// Where the ClientHello's random starts: after the message's header and version.
const CLIENT_RANDOM_OFFSET: usize = 6;

/// The handshake's TLS bytes, record headers included and the closing alerts left out.
///
/// Over QUIC they are the UDP payload of the handshake's datagrams.
#[derive(Default, Deserialize, Serialize)]
pub struct Traffic {
    /// The start of the ClientHello's random. Both ends see it, whatever happens to addresses.
    pub connection_id: Option<i64>,
    pub bytes_sent: Option<usize>,
    pub bytes_received: Option<usize>,
}

/// By default a flight leaves at once and in one write, so it fills as few segments as it can.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Writing {
    /// Together with the peer's delayed ACK, Nagle's algorithm can hold a second small write back for 40 ms.
    #[serde(default)]
    pub nagle: bool,
    #[serde(default)]
    write_per_record: bool,
}

impl Writing {
    /// How much of `unsent` goes into the next write.
    fn next_write_bytes(self, unsent: &[u8]) -> usize {
        if self.write_per_record { record_length(unsent).unwrap_or(unsent.len()) } else { unsent.len() }
    }
}

/// Passed on from connection to connection. They grow to the flights of the suite, and no further.
#[derive(Default)]
pub struct Buffers {
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
}

/// One connection's socket, with its buffers, its deadline and its counters.
pub struct Wire {
    socket: Socket,
    deadline_ns: i64,
    buffers: Buffers,
    /// The part of `buffers.incoming` that rustls has not seen yet.
    unread: Range<usize>,
    /// Whether to wait for the socket before reading. That is a wasted system call if the bytes are already here.
    polls_before_reading: bool,
    writing: Writing,
    connection_id: Option<i64>,
    bytes_sent: usize,
    bytes_received: usize,
    pub timeline: Timeline,
}

impl Wire {
    /// `socket` must not block.
    pub fn new(socket: Socket, deadline_ns: i64, mut buffers: Buffers, writing: Writing) -> Self {
        buffers.outgoing.clear();
        Self {
            socket,
            deadline_ns,
            buffers,
            unread: 0..0,
            polls_before_reading: true,
            writing,
            connection_id: None,
            bytes_sent: 0,
            bytes_received: 0,
            timeline: Timeline::default(),
        }
    }

    pub fn connect(&self, peer: SocketAddr) -> io::Result<()> {
        match self.socket.connect(&peer.into()) {
            Err(error) if error.raw_os_error() == Some(libc::EINPROGRESS) => {
                if poll::until_connected(&self.socket, self.deadline_ns)? {
                    return Ok(());
                }
                self.socket.take_error()?.map_or(Ok(()), Err)
            }
            done => done,
        }
    }

    /// The shortest round trip so far. Just after the connect, that is the SYN's.
    pub fn min_rtt_ms(&self) -> Option<f64> {
        TcpInfo::read(&self.socket).min_rtt_ms
    }

    /// Gives the buffers up for the next connection. This one has only the peer's close left to read.
    pub fn release_buffers(&mut self) -> Buffers {
        let incoming = self.buffers.incoming[self.unread.clone()].to_vec();
        self.unread = 0..incoming.len();
        std::mem::replace(&mut self.buffers, Buffers { incoming, outgoing: Vec::new() })
    }

    /// Closes the socket, and returns the connection's counters and its buffers.
    ///
    /// With `reset`, the port is free at once. Otherwise, whoever closes first holds it for a minute.
    pub fn close(self, reset: bool) -> (Traffic, TcpInfo, Buffers) {
        if reset {
            _ = self.socket.set_linger(Some(Duration::ZERO));
        }
        let traffic = Traffic {
            connection_id: self.connection_id,
            bytes_sent: Some(self.bytes_sent),
            bytes_received: Some(self.bytes_received),
        };
        (traffic, TcpInfo::read(&self.socket), self.buffers)
    }

    /// Runs until this side has verified its peer. Its last flight is queued, but not yet sent.
    pub fn handshake<Side>(&mut self, tls: &mut ConnectionCommon<Side>) -> Result<(), Failure> {
        loop {
            let already_queued = self.buffers.outgoing.len();
            self.queue(tls)?;
            note_clear_records(Direction::Sent, &self.buffers.outgoing[already_queued..]);
            // The first record is the ClientHello, which a client sends here and a server receives below.
            if self.is_at_first_record() {
                self.connection_id = connection_id(&self.buffers.outgoing);
            }
            if !tls.is_handshaking() {
                return Ok(());
            }
            // A lone ChangeCipherSpec carries nothing, so it waits for the next flight and costs no segment.
            let holds_back = self.buffers.outgoing == CHANGE_CIPHER_SPEC && !self.writing.write_per_record;
            self.timeline.note_idle(!self.buffers.outgoing.is_empty());
            if !holds_back {
                self.bytes_sent += self.flush(0)?;
            }
            let record = self.next_record()?;
            if self.is_at_first_record() {
                self.connection_id = connection_id(&self.buffers.incoming[record.clone()]);
            }
            self.bytes_received += record.len();
            note_clear_records(Direction::Received, &self.buffers.incoming[record.clone()]);
            if let Err(failure) = self.process(tls, record) {
                // Tell the peer why, if it still listens.
                _ = self.queue(tls).and_then(|()| self.flush(0));
                return Err(failure);
            }
        }
    }

    /// Sends what is queued, then any data, then close_notify, in as few writes as the data allows.
    ///
    /// `flags` are those of the last write.
    pub fn finish<Side>(
        &mut self,
        tls: &mut ConnectionCommon<Side>,
        transfer: Option<&mut Transfer>,
        flags: libc::c_int,
    ) -> Result<(), Failure> {
        let last_flight_bytes = self.buffers.outgoing.len();
        if let Some(transfer) = transfer {
            self.send_all_but_last_write(tls, transfer)?;
        }
        tls.send_close_notify();
        self.queue(tls)?;
        self.flush(flags)?;
        self.bytes_sent += last_flight_bytes;
        Ok(())
    }

    /// Sends the FIN, and leaves the socket open for reading.
    pub fn stop_sending(&self) -> io::Result<()> {
        self.socket.shutdown(Shutdown::Write)
    }

    /// Hands the peer's data to `transfer`, up to the close_notify that ends it.
    pub fn receive_data<Side>(
        &mut self,
        tls: &mut ConnectionCommon<Side>,
        transfer: &mut Transfer,
    ) -> Result<(), Failure> {
        loop {
            let record = self.next_record()?;
            let has_ended = self.process(tls, record)?;
            let mut reader = tls.reader();
            while let Ok(data @ [_, ..]) = reader.fill_buf() {
                let count = data.len();
                transfer.receive(data)?;
                reader.consume(count);
            }
            if has_ended {
                return transfer.receive_end();
            }
            // On a fast link there is always more to read, and so no wait that would time out.
            if clock::monotonic_ns() > self.deadline_ns {
                return Err(Failure::timeout());
            }
        }
    }

    /// Reads until the peer has closed its end, and says whether it sent close_notify first.
    pub fn await_close<Side>(&mut self, tls: &mut ConnectionCommon<Side>) -> Result<bool, Failure> {
        let mut notified = tls.process_new_packets()?.peer_has_closed();
        // The peer's close has usually arrived by now.
        self.polls_before_reading = false;
        for _ in 0..MOST_RECORDS_AFTER_HANDSHAKE {
            let Ok(record) = self.next_record() else { break };
            notified |= self.process(tls, record)?;
        }
        Ok(notified)
    }

    /// Sends the data, but leaves its last piece queued.
    fn send_all_but_last_write<Side>(
        &mut self,
        tls: &mut ConnectionCommon<Side>,
        transfer: &mut Transfer,
    ) -> io::Result<()> {
        loop {
            let count = tls.writer().write(transfer.unsent())?;
            transfer.note_sent(count);
            self.queue(tls)?;
            if transfer.unsent().is_empty() {
                return Ok(());
            }
            self.flush(0)?;
        }
    }

    fn is_at_first_record(&self) -> bool {
        self.bytes_sent + self.bytes_received == 0
    }

    /// Hands one record to rustls, and returns whether the peer has sent close_notify.
    fn process<Side>(&self, tls: &mut ConnectionCommon<Side>, record: Range<usize>) -> Result<bool, Failure> {
        let mut bytes = &self.buffers.incoming[record];
        while !bytes.is_empty() && tls.read_tls(&mut bytes)? > 0 {}
        Ok(tls.process_new_packets()?.peer_has_closed())
    }

    /// Reads until a whole record has arrived, and returns its place in the incoming buffer.
    ///
    /// rustls gets one record at a time, so that what follows the handshake is never counted in it.
    fn next_record(&mut self) -> io::Result<Range<usize>> {
        loop {
            if let Some(length) = record_length(&self.buffers.incoming[self.unread.clone()]) {
                let start = self.unread.start;
                self.unread.start += length;
                return Ok(start..start + length);
            }
            self.make_room();
            self.read_more()?;
        }
    }

    /// Grows the incoming buffer if the last read filled it, and moves what is unread to its start.
    fn make_room(&mut self) {
        let size = self.buffers.incoming.len();
        if self.unread.end == size {
            self.buffers.incoming.resize((2 * size).clamp(FIRST_READ_BYTES, LARGEST_READ_BYTES), 0);
        }
        self.buffers.incoming.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
    }

    fn read_more(&mut self) -> io::Result<()> {
        if self.polls_before_reading {
            poll::until_readable(&self.socket, self.deadline_ns)?;
        }
        let read = match stamped::receive(&self.socket, &mut self.buffers.incoming[self.unread.end..]) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.polls_before_reading = true;
                return Ok(());
            }
            read => read?,
        };
        if read.count == 0 {
            return Err(io::Error::new(ErrorKind::UnexpectedEof, "the peer closed the connection"));
        }
        self.unread.end += read.count;
        self.timeline.note_read(&read);
        Ok(())
    }

    /// Moves what rustls wants to send into the outgoing buffer.
    fn queue<Side>(&mut self, tls: &mut ConnectionCommon<Side>) -> io::Result<()> {
        while tls.wants_write() {
            tls.write_tls(&mut self.buffers.outgoing)?;
        }
        Ok(())
    }

    /// Sends the outgoing buffer, and returns its length.
    fn flush(&mut self, flags: libc::c_int) -> io::Result<usize> {
        let outgoing = &self.buffers.outgoing;
        let mut sent = 0;
        let mut write_end = 0;
        while sent < outgoing.len() {
            if sent == write_end {
                write_end += self.writing.next_write_bytes(&outgoing[sent..]);
            }
            match self.socket.send_with_flags(&outgoing[sent..write_end], flags | libc::MSG_NOSIGNAL) {
                Ok(count) => sent += count,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    poll::until_writable(&self.socket, self.deadline_ns)?;
                }
                Err(error) => return Err(error),
            }
        }
        self.buffers.outgoing.clear();
        Ok(sent)
    }
}

/// The length of the whole record that `bytes` starts with. What is no TLS record counts as
/// whole at once, so that rustls can reject it.
fn record_length(bytes: &[u8]) -> Option<usize> {
    let &[content_type, _, _, high, low] = bytes.first_chunk()?;
    let length = RECORD_HEADER_BYTES + usize::from(u16::from_be_bytes([high, low]));
    if !RECORD_TYPES.contains(&content_type) || length > LARGEST_RECORD_BYTES {
        return Some(RECORD_HEADER_BYTES);
    }
    (bytes.len() >= length).then_some(length)
}

/// Reports those of the whole `records` that are not encrypted. `record_tap` reports the others.
fn note_clear_records(direction: Direction, mut records: &[u8]) {
    while let Some(length) = record_length(records) {
        let (record, rest) = records.split_at(length);
        if record[0] == HANDSHAKE_RECORD {
            messages::note(direction, &record[RECORD_HEADER_BYTES..]);
        } else if record == CHANGE_CIPHER_SPEC {
            messages::note_change_cipher_spec(direction);
        }
        records = rest;
    }
}

/// The start of the random in a ClientHello, given the first bytes that a client sent over TCP.
pub fn connection_id(first_record: &[u8]) -> Option<i64> {
    let id = hello_id(first_record.get(RECORD_HEADER_BYTES..)?)?;
    (first_record[0] == HANDSHAKE_RECORD).then_some(id)
}

/// The start of the random in a ClientHello, given the first bytes of that message.
pub fn hello_id(client_hello: &[u8]) -> Option<i64> {
    let random = client_hello.get(CLIENT_RANDOM_OFFSET..)?.first_chunk()?;
    Some(i64::from_be_bytes(*random) & i64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_whole_only_with_its_last_byte() {
        let two_records = [23, 3, 3, 0, 2, 9, 9, 21, 3];
        assert_eq!(record_length(&two_records[..4]), None);
        assert_eq!(record_length(&two_records[..6]), None);
        assert_eq!(record_length(&two_records), Some(7));
    }

    #[test]
    fn another_protocol_is_not_waited_for() {
        assert_eq!(record_length(b"SSH-2.0-OpenSSH"), Some(RECORD_HEADER_BYTES));
    }
}
