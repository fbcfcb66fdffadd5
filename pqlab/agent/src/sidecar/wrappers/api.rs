//! The wrappers' REST interface. Each operation is a POST of JSON to a path of its own, with bytes in base64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The limit on a request's body and on a reply's. The largest keys that TLS can use need a third of it.
pub const MOST_BODY_BYTES: usize = 1 << 20;
pub const JSON: &str = "application/json";

/// The two services: wrapper-kem and wrapper-sign.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    Kem,
    Sign,
}

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Keygen,
    Encapsulate,
    Decapsulate,
    Sign,
    Verify,
}

impl Operation {
    pub const ALL: [Self; 5] = [Self::Keygen, Self::Encapsulate, Self::Decapsulate, Self::Sign, Self::Verify];

    pub fn path(self) -> &'static str {
        match self {
            Self::Keygen => "/keygen",
            Self::Encapsulate => "/encapsulate",
            Self::Decapsulate => "/decapsulate",
            Self::Sign => "/sign",
            Self::Verify => "/verify",
        }
    }

    pub fn service(self) -> Service {
        match self {
            Self::Keygen | Self::Encapsulate | Self::Decapsulate => Service::Kem,
            Self::Sign | Self::Verify => Service::Sign,
        }
    }
}

/// The body of one operation's request.
pub trait Call: Serialize + DeserializeOwned {
    const OPERATION: Operation;
    type Output: Serialize + DeserializeOwned;
}

/// The body of a reply with the status 200.
#[derive(Deserialize, Serialize)]
pub struct Reply<Output> {
    pub result: Output,
    /// How long the algorithm itself took, by the clock.
    pub cryptography_ns: u64,
}

#[derive(Deserialize, Serialize)]
pub struct Keygen {
    pub algorithm: String,
}

#[derive(Deserialize, Serialize)]
pub struct Keys {
    pub public_key: Base64,
    pub secret_key: Base64,
}

impl Call for Keygen {
    const OPERATION: Operation = Operation::Keygen;
    type Output = Keys;
}

#[derive(Deserialize, Serialize)]
pub struct Encapsulate {
    pub algorithm: String,
    pub public_key: Base64,
}

#[derive(Deserialize, Serialize)]
pub struct Encapsulation {
    pub ciphertext: Base64,
    pub shared_secret: Base64,
}

impl Call for Encapsulate {
    const OPERATION: Operation = Operation::Encapsulate;
    type Output = Encapsulation;
}

#[derive(Deserialize, Serialize)]
pub struct Decapsulate {
    pub algorithm: String,
    pub secret_key: Base64,
    pub ciphertext: Base64,
}

impl Call for Decapsulate {
    const OPERATION: Operation = Operation::Decapsulate;
    /// The shared secret.
    type Output = Base64;
}

#[derive(Deserialize, Serialize)]
pub struct Sign {
    pub algorithm: String,
    pub secret_key: Base64,
    pub message: Base64,
}

impl Call for Sign {
    const OPERATION: Operation = Operation::Sign;
    /// The signature.
    type Output = Base64;
}

#[derive(Deserialize, Serialize)]
pub struct Verify {
    pub algorithm: String,
    pub public_key: Base64,
    pub message: Base64,
    pub signature: Base64,
}

impl Call for Verify {
    const OPERATION: Operation = Operation::Verify;
    /// Whether the signature is valid.
    type Output = bool;
}

/// Bytes, which JSON holds as base64.
#[derive(Clone, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Base64(pub Vec<u8>);

impl TryFrom<String> for Base64 {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        STANDARD.decode(text).map(Self)
    }
}

impl From<Base64> for String {
    fn from(bytes: Base64) -> Self {
        STANDARD.encode(bytes.0)
    }
}
