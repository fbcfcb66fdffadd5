//! The `wrapper` job: one of the two REST services, which says what it did between `start` and `stop`.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::api::{JSON, MOST_BODY_BYTES, Operation, Service};
use super::{operations, require_loopback};
use crate::clock;
use crate::control::Control;
use crate::events::{Event, Started};
use crate::sidecar::{self, sockets};
use crate::telemetry::system;

/// Further connections wait in the kernel's queue.
static PLACES: Semaphore = Semaphore::const_new(1024);
/// How often each operation has been done.
static CALLS: [AtomicU64; Operation::ALL.len()] = [const { AtomicU64::new(0) }; Operation::ALL.len()];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    service: Service,
    listen: SocketAddr,
}

#[derive(Serialize)]
struct Listening {
    port: u16,
}

impl Event for Listening {
    const NAME: &str = "ready";
}

/// What the wrapper did between `start` and `stop`.
#[derive(Serialize)]
struct Done {
    cpu_ms: f64,
    peak_memory_kb: Option<u64>,
    wrapper_calls: u64,
    /// These also count the calls before `start`.
    lifetime_calls: BTreeMap<Operation, u64>,
}

impl Event for Done {
    const NAME: &str = "done";
}

/// Why a request was not served.
struct Rejection {
    status: StatusCode,
    cause: String,
}

pub fn run(job: Job, control: &Control) -> Result<()> {
    require_loopback(job.listen)?;
    let runtime = sidecar::runtime()?;
    let _inside = runtime.enter();
    let listener = sockets::listen(job.listen)?;
    let port = listener.local_addr()?.port();
    tokio::spawn(serve(listener, job.service));
    Listening { port }.emit();

    control.wait_for("start")?;
    let calls_before: u64 = calls_so_far().values().sum();
    Started {}.emit();
    let before_cpu_ns = clock::process_cpu_ns();
    control.wait_for("stop")?;
    let cpu_ns = clock::process_cpu_ns() - before_cpu_ns;
    let lifetime_calls = calls_so_far();
    let done = Done {
        cpu_ms: cpu_ns as f64 / 1e6,
        peak_memory_kb: system::peak_memory_kb(std::process::id()),
        wrapper_calls: lifetime_calls.values().sum::<u64>() - calls_before,
        lifetime_calls,
    };
    done.emit();
    control.wait_for_close()
}

fn calls_so_far() -> BTreeMap<Operation, u64> {
    Operation::ALL.map(|operation| (operation, CALLS[operation as usize].load(Relaxed))).into()
}

async fn serve(listener: TcpListener, service: Service) {
    loop {
        let (socket, place) = sockets::accept(&listener, &PLACES).await;
        tokio::spawn(async move {
            if sockets::tune(&socket).is_ok() {
                let responder = service_fn(|request| respond(service, request));
                // A broken connection is the caller's to report.
                _ = http1::Builder::new().serve_connection(TokioIo::new(socket), responder).await;
            }
            drop(place);
        });
    }
}

async fn respond(service: Service, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    let (status, body) = match answer(service, request).await {
        Ok(body) => (StatusCode::OK, body),
        Err(Rejection { status, cause }) => (status, json!({ "error": cause }).to_string().into_bytes()),
    };
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    Ok(response)
}

async fn answer(service: Service, request: Request<Incoming>) -> Result<Vec<u8>, Rejection> {
    let is_asked_for = |known: &Operation| known.service() == service && known.path() == request.uri().path();
    let Some(operation) = Operation::ALL.into_iter().find(is_asked_for) else {
        return Err(Rejection::new(StatusCode::NOT_FOUND, "this wrapper has no such operation"));
    };
    if request.method() != Method::POST {
        return Err(Rejection::new(StatusCode::METHOD_NOT_ALLOWED, "send a POST"));
    }
    let body = read_body(request.into_body()).await?;
    let reply = operations::perform(operation, &body)
        .map_err(|error| Rejection::new(StatusCode::BAD_REQUEST, format!("{error:#}")))?;
    CALLS[operation as usize].fetch_add(1, Relaxed);
    Ok(reply)
}

async fn read_body(body: Incoming) -> Result<Bytes, Rejection> {
    let too_large =
        || Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the limit is {MOST_BODY_BYTES} bytes"));
    // A body that announces its length is refused unread.
    if body.size_hint().lower() > MOST_BODY_BYTES as u64 {
        return Err(too_large());
    }
    match Limited::new(body, MOST_BODY_BYTES).collect().await {
        Ok(whole) => Ok(whole.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(error) => Err(Rejection::new(StatusCode::BAD_REQUEST, error)),
    }
}

impl Rejection {
    fn new(status: StatusCode, cause: impl ToString) -> Self {
        Self { status, cause: cause.to_string() }
    }
}
