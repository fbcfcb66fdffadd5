//! Shows `messages` the handshake messages inside encrypted records. The cipher itself is unchanged.

use rustls::crypto::cipher::{
    AeadKey, InboundOpaqueMessage, InboundPlainMessage, Iv, MessageDecrypter, MessageEncrypter,
    OutboundOpaqueMessage, OutboundPlainMessage, Tls13AeadAlgorithm, UnsupportedOperationError,
};
use rustls::{ConnectionTrafficSecrets, ContentType, Error};

use super::messages::{self, Direction};

/// One of rustls's ciphers, or one direction of it. Keys that are made while nobody listens get no tap.
pub struct Tapped<Inner>(pub Inner);

impl Tls13AeadAlgorithm for Tapped<&'static dyn Tls13AeadAlgorithm> {
    fn encrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageEncrypter> {
        let encrypter = self.0.encrypter(key, iv);
        if messages::is_listening() { Box::new(Tapped(encrypter)) } else { encrypter }
    }

    fn decrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageDecrypter> {
        let decrypter = self.0.decrypter(key, iv);
        if messages::is_listening() { Box::new(Tapped(decrypter)) } else { decrypter }
    }

    fn key_len(&self) -> usize {
        self.0.key_len()
    }

    fn extract_keys(
        &self,
        key: AeadKey,
        iv: Iv,
    ) -> Result<ConnectionTrafficSecrets, UnsupportedOperationError> {
        self.0.extract_keys(key, iv)
    }
}

impl MessageEncrypter for Tapped<Box<dyn MessageEncrypter>> {
    fn encrypt(&mut self, record: OutboundPlainMessage, number: u64) -> Result<OutboundOpaqueMessage, Error> {
        if record.typ == ContentType::Handshake {
            messages::note(Direction::Sent, &record.payload.to_vec());
        }
        self.0.encrypt(record, number)
    }

    fn encrypted_payload_len(&self, payload_bytes: usize) -> usize {
        self.0.encrypted_payload_len(payload_bytes)
    }
}

impl MessageDecrypter for Tapped<Box<dyn MessageDecrypter>> {
    fn decrypt<'a>(
        &mut self,
        record: InboundOpaqueMessage<'a>,
        number: u64,
    ) -> Result<InboundPlainMessage<'a>, Error> {
        let plain = self.0.decrypt(record, number)?;
        if plain.typ == ContentType::Handshake {
            messages::note(Direction::Received, plain.payload);
        }
        Ok(plain)
    }
}
