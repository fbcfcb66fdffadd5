//! The sidecar's command line. clap makes the help text from the doc comments here.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, Subcommand, value_parser};

use crate::algorithms::{KEY_EXCHANGES, SIGNATURES};
use crate::clock::Seconds;

const FUNCTIONS: [&str; 9] = ["amf", "ausf", "nrf", "nssf", "pcf", "smf", "udm", "udr", "gnb"];
pub const MOST_STREAMS: u16 = u16::MAX;
const LONGEST_TIMEOUT_S: f64 = 3600.0;

/// A proxy that carries a network function's plain TCP or SCTP inside mutual TLS 1.3.
#[derive(Parser)]
#[command(
    bin_name = "sidecar",
    no_binary_name = true,
    flatten_help = true,
    disable_help_subcommand = true,
    after_help = "liboqs, which does the post-quantum mathematics here, is research software."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub action: Action,
}

#[derive(Subcommand)]
pub enum Action {
    /// Write a new CA's certificate, and a certificate and key for each NAME
    Issue(IssueOptions),
    /// Carry plain traffic from the local function to a server sidecar
    Client {
        #[command(flatten)]
        options: ProxyOptions,
        /// The name that the server sidecar's certificate must hold
        #[arg(long, value_name = "NAME")]
        peer: String,
        /// The most SCTP streams that the function gets in each direction
        #[arg(long, value_name = "N", default_value_t = MOST_STREAMS, requires = "sctp")]
        #[arg(value_parser = value_parser!(u16).range(1..), allow_negative_numbers = true)]
        streams: u16,
    },
    /// Take traffic from client sidecars, and hand it to the local function
    Server {
        #[command(flatten)]
        options: ProxyOptions,
        /// The names that may call [default: any under the CA]
        #[arg(long, value_name = "NAME,NAME", value_delimiter = ',', value_parser = trimmed)]
        allow: Vec<String>,
    },
}

#[derive(Args)]
pub struct IssueOptions {
    /// Where to write the files; none is overwritten
    #[arg(long, value_name = "FOLDER")]
    pub certificates: PathBuf,
    /// The functions' signature
    #[arg(long, value_name = "NAME", default_value = "ML-DSA-65", value_parser = known_signature)]
    pub signature: String,
    /// The CA's signature [default: the same as --signature]
    #[arg(long, value_name = "NAME", value_parser = known_signature)]
    pub ca_signature: Option<String>,
    /// How long the certificates are valid
    #[arg(long, value_name = "N", default_value_t = 365, value_parser = value_parser!(u16).range(1..))]
    #[arg(allow_negative_numbers = true)]
    pub days: u16,
    /// The functions to certify
    #[arg(value_name = "NAME", default_values = FUNCTIONS, value_parser = lowercase)]
    pub names: Vec<String>,
}

#[derive(Args)]
pub struct ProxyOptions {
    /// The folder that `sidecar issue` wrote
    #[arg(long, value_name = "FOLDER")]
    pub certificates: PathBuf,
    /// The local function, whose certificate and key are used
    #[arg(long, value_name = "NAME", value_parser = lowercase)]
    pub name: String,
    /// Where to accept connections
    #[arg(long, value_name = "IP:PORT")]
    pub listen: SocketAddr,
    /// Where to pass them on
    #[arg(long, value_name = "HOST:PORT", value_parser = host_and_port)]
    pub connect: String,
    /// The function speaks SCTP, as on N2; give this to both sidecars
    #[arg(long)]
    pub sctp: bool,
    /// The only key exchange on offer
    #[arg(long, value_name = "NAME", default_value = "ML-KEM-768", value_parser = known_kem)]
    pub kem: String,
    /// Where Prometheus can read /metrics
    #[arg(long, value_name = "IP:PORT")]
    pub metrics: Option<SocketAddr>,
    /// Seconds for a connection to be set up
    #[arg(long, value_name = "N", default_value = "10", value_parser = timeout)]
    #[arg(allow_negative_numbers = true)]
    pub timeout_s: Seconds,
    /// More connections than these wait
    #[arg(long, value_name = "N", default_value_t = 4096, value_parser = value_parser!(u32).range(1..=1_000_000))]
    #[arg(allow_negative_numbers = true)]
    pub most_connections: u32,
}

fn trimmed(typed: &str) -> Result<String, Infallible> {
    Ok(typed.trim().to_owned())
}

fn lowercase(typed: &str) -> Result<String, Infallible> {
    Ok(typed.to_lowercase())
}

fn host_and_port(typed: &str) -> Result<String> {
    let has_port = typed.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    ensure!(has_port && !typed.contains('/'), "write HOST:PORT, such as 127.0.0.1:8000");
    Ok(typed.to_owned())
}

fn timeout(typed: &str) -> Result<Seconds> {
    let seconds: f64 = typed.parse().context("write a number of seconds")?;
    ensure!(
        seconds > 0.0 && seconds <= LONGEST_TIMEOUT_S,
        "it must be above 0 and at most {LONGEST_TIMEOUT_S}"
    );
    Ok(seconds.try_into()?)
}

fn known_kem(typed: &str) -> Result<String> {
    known_algorithm(typed, KEY_EXCHANGES.iter().map(|entry| entry.name).collect())
}

fn known_signature(typed: &str) -> Result<String> {
    known_algorithm(typed, SIGNATURES.iter().map(|entry| entry.name).collect())
}

/// The catalogue's spelling of `typed`.
fn known_algorithm(typed: &str, known: Vec<&str>) -> Result<String> {
    let found = known.iter().find(|name| name.eq_ignore_ascii_case(typed));
    let name = found.with_context(|| format!("unknown algorithm; choose from {}", known.join(", ")))?;
    Ok(name.to_string())
}
