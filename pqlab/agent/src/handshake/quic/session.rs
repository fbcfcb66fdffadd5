//! Shows `messages` what passes between quinn and rustls. Everything else is handed on unchanged.

use std::any::Any;
use std::sync::Arc;

use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn_proto::crypto::{
    ClientConfig, ExportKeyingMaterialError, HeaderKey, KeyPair, Keys, PacketKey, ServerConfig, Session,
    UnsupportedVersion,
};
use quinn_proto::transport_parameters::TransportParameters;
use quinn_proto::{ConnectError, ConnectionId, Side, TransportError};

use crate::crypto::messages::{self, Direction};

/// One of quinn's TLS configurations, or a session that it has started.
pub struct Observed<Inner>(pub Inner);

impl ClientConfig for Observed<Arc<QuicClientConfig>> {
    fn start_session(
        self: Arc<Self>,
        version: u32,
        server_name: &str,
        parameters: &TransportParameters,
    ) -> Result<Box<dyn Session>, ConnectError> {
        let session = self.0.clone().start_session(version, server_name, parameters)?;
        Ok(Box::new(Observed(session)))
    }
}

impl ServerConfig for Observed<Arc<QuicServerConfig>> {
    fn start_session(self: Arc<Self>, version: u32, parameters: &TransportParameters) -> Box<dyn Session> {
        Box::new(Observed(self.0.clone().start_session(version, parameters)))
    }

    fn initial_keys(&self, version: u32, destination: &ConnectionId) -> Result<Keys, UnsupportedVersion> {
        self.0.initial_keys(version, destination)
    }

    fn retry_tag(&self, version: u32, first_destination: &ConnectionId, packet: &[u8]) -> [u8; 16] {
        self.0.retry_tag(version, first_destination, packet)
    }
}

impl Session for Observed<Box<dyn Session>> {
    fn read_handshake(&mut self, bytes: &[u8]) -> Result<bool, TransportError> {
        messages::note(Direction::Received, bytes);
        self.0.read_handshake(bytes)
    }

    fn write_handshake(&mut self, buffer: &mut Vec<u8>) -> Option<Keys> {
        let start = buffer.len();
        let keys = self.0.write_handshake(buffer);
        messages::note(Direction::Sent, &buffer[start..]);
        keys
    }

    fn initial_keys(&self, destination: &ConnectionId, side: Side) -> Keys {
        self.0.initial_keys(destination, side)
    }

    fn handshake_data(&self) -> Option<Box<dyn Any>> {
        self.0.handshake_data()
    }

    fn peer_identity(&self) -> Option<Box<dyn Any>> {
        self.0.peer_identity()
    }

    fn early_crypto(&self) -> Option<(Box<dyn HeaderKey>, Box<dyn PacketKey>)> {
        self.0.early_crypto()
    }

    fn early_data_accepted(&self) -> Option<bool> {
        self.0.early_data_accepted()
    }

    fn is_handshaking(&self) -> bool {
        self.0.is_handshaking()
    }

    fn transport_parameters(&self) -> Result<Option<TransportParameters>, TransportError> {
        self.0.transport_parameters()
    }

    fn next_1rtt_keys(&mut self) -> Option<KeyPair<Box<dyn PacketKey>>> {
        self.0.next_1rtt_keys()
    }

    fn is_valid_retry(&self, first_destination: &ConnectionId, header: &[u8], payload: &[u8]) -> bool {
        self.0.is_valid_retry(first_destination, header, payload)
    }

    fn export_keying_material(
        &self,
        output: &mut [u8],
        label: &[u8],
        context: &[u8],
    ) -> Result<(), ExportKeyingMaterialError> {
        self.0.export_keying_material(output, label, context)
    }
}
