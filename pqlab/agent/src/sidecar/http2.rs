//! One HTTP/2 connection of the driver: plain with prior knowledge, or the function's own HTTPS.

use std::future::poll_fn;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use h2::SendStream;
use h2::client::{self, ResponseFuture, SendRequest};
use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use serde::Deserialize;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;
use tokio_rustls::TlsConnector;

use super::client_certificate::{ClientCertificate, ClientFiles};
use crate::algorithms::KeyExchange;
use crate::crypto::{kem, tls};

const MOST_REPLY_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteSettings {
    connect: String,
    https: Option<HttpsSettings>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HttpsSettings {
    kem: String,
    ca_pem: String,
    name: String,
    client: Option<ClientFiles>,
}

pub struct Route {
    /// `HOST:PORT` of the function, or of the caller's sidecar.
    pub connect: String,
    pub https: Option<Https>,
}

pub struct Https {
    connector: TlsConnector,
    name: ServerName<'static>,
    client: Option<Arc<ClientCertificate>>,
}

impl Route {
    pub fn new(settings: &RouteSettings) -> Result<Self> {
        let https = settings.https.as_ref().map(Https::new).transpose()?;
        Ok(Self { connect: settings.connect.clone(), https })
    }

    /// Whether the function has asked for the driver's certificate, and got it.
    pub fn was_mutual(&self) -> bool {
        let client = self.https.as_ref().and_then(|https| https.client.as_ref());
        client.is_some_and(|client| client.was_shown())
    }
}

impl Https {
    /// Any classical certificate will do, but only one group is offered: a recent Go would choose a hybrid.
    fn new(settings: &HttpsSettings) -> Result<Self> {
        let provider = CryptoProvider {
            cipher_suites: vec![aws_lc_rs::cipher_suite::TLS13_AES_128_GCM_SHA256],
            kx_groups: vec![kem::group(KeyExchange::named(&settings.kem)?)?],
            ..aws_lc_rs::default_provider()
        };
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(settings.ca_pem.as_bytes()).flatten());
        ensure!(!roots.is_empty(), "the core's `ca` holds no PEM certificate");
        let client = match &settings.client {
            Some(files) => Some(Arc::new(ClientCertificate::read(files, &provider)?)),
            None => None,
        };
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_root_certificates(roots);
        let mut config = match &client {
            Some(client) => builder.with_client_cert_resolver(client.clone()),
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"h2".into()];
        config.resumption = Resumption::disabled();
        let name = settings.name.clone().try_into().context("`certified_as` gives no valid name")?;
        Ok(Self { connector: Arc::new(config).into(), name, client })
    }
}

pub struct Connection {
    sender: SendRequest<Bytes>,
    task: JoinHandle<()>,
    held: Option<(ResponseFuture, SendStream<Bytes>)>,
    pub negotiated_kem: Option<&'static str>,
}

pub struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
}

/// Whether the server was closing the connection and did not take the request, which may then be repeated.
pub fn was_turned_away(error: &anyhow::Error) -> bool {
    error.downcast_ref::<h2::Error>().is_some_and(|error| error.is_go_away() && error.is_remote())
}

impl Connection {
    /// `hold` is a request that is begun and never finished, so that the server never finds the connection idle.
    pub async fn open(route: &Route, hold: Option<http::Request<()>>) -> Result<Self> {
        let socket = TcpStream::connect(&route.connect).await.context("cannot connect")?;
        socket.set_nodelay(true)?;
        let mut connection = match &route.https {
            None => Self::over(socket, None).await?,
            Some(Https { connector, name, .. }) => {
                let stream = connector.connect(name.clone(), socket).await.context("no TLS handshake")?;
                let (_, session) = stream.get_ref();
                let kem = tls::negotiated_kem(session);
                Self::over(stream, kem).await?
            }
        };
        if let Some(request) = hold {
            poll_fn(|context| connection.sender.poll_ready(context)).await?;
            connection.held = Some(connection.sender.send_request(request, false)?);
        }
        Ok(connection)
    }

    async fn over(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        negotiated_kem: Option<&'static str>,
    ) -> Result<Self> {
        let (sender, connection) = client::handshake(stream).await?;
        // If it fails, so does the request under way, which reports it.
        let task = tokio::spawn(async { _ = connection.await });
        Ok(Self { sender, task, held: None, negotiated_kem })
    }

    pub async fn exchange(&mut self, request: http::Request<()>, body: Bytes) -> Result<Reply> {
        poll_fn(|context| self.sender.poll_ready(context)).await?;
        let (response, mut outgoing) = self.sender.send_request(request, body.is_empty())?;
        if !body.is_empty() {
            outgoing.send_data(body, true)?;
        }
        let (head, mut incoming) = response.await?.into_parts();
        let mut body = Vec::new();
        while let Some(chunk) = incoming.data().await.transpose()? {
            incoming.flow_control().release_capacity(chunk.len())?;
            body.extend(chunk);
            ensure!(body.len() <= MOST_REPLY_BYTES, "the reply is longer than {MOST_REPLY_BYTES} bytes");
        }
        Ok(Reply { status: head.status.as_u16(), body })
    }

    /// Closes the connection with a GOAWAY, so that the sidecars see an orderly end.
    pub async fn close(self) {
        drop((self.sender, self.held));
        _ = self.task.await;
    }
}
