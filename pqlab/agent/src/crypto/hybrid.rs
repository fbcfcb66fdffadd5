//! Two groups as one, with their shares and their secrets joined end to end (draft-ietf-tls-hybrid-design).

use rustls::crypto::{ActiveKeyExchange, CompletedKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup};

use super::kem::INVALID_KEY_SHARE;

#[derive(Clone, Copy, Debug)]
pub struct Hybrid {
    name: NamedGroup,
    parts: [&'static dyn SupportedKxGroup; 2],
    /// Where the second part starts in the client's share, and in the server's.
    client_split: usize,
    server_split: usize,
}

impl Hybrid {
    /// `own_first` is the first part in the agent's own code, even if `parts` delegate their work.
    pub fn new(
        name: NamedGroup,
        parts: [&'static dyn SupportedKxGroup; 2],
        own_first: &dyn SupportedKxGroup,
    ) -> Result<Self, Error> {
        // rustls's groups do not state their sizes, so one exchange finds them.
        let client = own_first.start()?;
        let server_split = own_first.start_and_complete(client.pub_key())?.pub_key.len();
        Ok(Self { name, parts, client_split: client.pub_key().len(), server_split })
    }
}

impl SupportedKxGroup for Hybrid {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let first = self.parts[0].start()?;
        let second = self.parts[1].start()?;
        let share = [first.pub_key(), second.pub_key()].concat();
        Ok(Box::new(AwaitingBoth { group: *self, first, second, share }))
    }

    fn start_and_complete(&self, client_share: &[u8]) -> Result<CompletedKeyExchange, Error> {
        let (first_share, second_share) =
            client_share.split_at_checked(self.client_split).ok_or(INVALID_KEY_SHARE)?;
        let first = self.parts[0].start_and_complete(first_share)?;
        let second = self.parts[1].start_and_complete(second_share)?;
        Ok(CompletedKeyExchange {
            group: self.name,
            pub_key: [first.pub_key, second.pub_key].concat(),
            secret: joined(first.secret, second.secret),
        })
    }

    fn name(&self) -> NamedGroup {
        self.name
    }
}

struct AwaitingBoth {
    group: Hybrid,
    first: Box<dyn ActiveKeyExchange>,
    second: Box<dyn ActiveKeyExchange>,
    share: Vec<u8>,
}

impl ActiveKeyExchange for AwaitingBoth {
    fn complete(self: Box<Self>, server_share: &[u8]) -> Result<SharedSecret, Error> {
        let (first_share, second_share) =
            server_share.split_at_checked(self.group.server_split).ok_or(INVALID_KEY_SHARE)?;
        let first = self.first.complete(first_share)?;
        let second = self.second.complete(second_share)?;
        Ok(joined(first, second))
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn group(&self) -> NamedGroup {
        self.group.name
    }
}

fn joined(first: SharedSecret, second: SharedSecret) -> SharedSecret {
    [first.secret_bytes(), second.secret_bytes()].concat().into()
}
