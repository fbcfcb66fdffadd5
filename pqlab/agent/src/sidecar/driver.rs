//! The `drive` job: HTTP/2 requests, one at a time, each timed and its reply checked.
//!
//! The controller writes the requests; the driver knows nothing of 5G.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::runtime::Builder;
use tokio::time::{sleep, timeout};

use super::http2::{self, Connection, Reply, Route, RouteSettings};
use crate::clock::{self, Seconds};
use crate::control::Control;
use crate::events::{Event, Left};
use crate::recorder::{Recorder, Recording};
use crate::spool::Spool;

const PAUSE_BEFORE_RETRY: Duration = Duration::from_millis(25);
const MOST_CONNECTS: u8 = 5;
const QUOTED_CHARACTERS: usize = 160;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    routes: HashMap<String, RouteSettings>,
    /// Sent first, and not timed. Each is repeated until it succeeds, since the core may still be starting.
    setup: Vec<Request>,
    patience_s: Seconds,
    /// Timed before the window opens. Their rows make the table `queries`.
    queries: Vec<Request>,
    /// Timed within the window. Their rows make the table `requests`.
    requests: Vec<Request>,
    /// How many queries are sent, and how many requests. A shorter list is repeated.
    count: usize,
    /// Sent on the command `leave`, whatever the replies.
    farewells: Vec<Request>,
    /// Requests that are begun and never finished, so that the server never finds a pooled connection idle.
    holds: Vec<Request>,
    /// Whether each request gets a new connection.
    fresh: bool,
    timeout_s: Seconds,
    tokens: HashMap<String, String>,
    recording: Recording,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    route: String,
    caller: String,
    callee: String,
    operation: String,
    method: String,
    path: String,
    content_type: Option<String>,
    body: String,
    /// The name of the access token to send. None is sent until that token is known.
    token: Option<String>,
    /// The name under which to keep the reply's `access_token`.
    fetches_token: Option<String>,
    statuses: Vec<u16>,
    /// A text that the JSON of the reply must hold as a value. Only a 204 may have no JSON.
    mentions: Option<String>,
}

/// Every request has had a good reply, and the job waits for the command `start`.
#[derive(Serialize)]
struct DriveReady<'a> {
    /// The callees that asked for the driver's certificate, and got it.
    mutual_with: BTreeSet<&'a str>,
}

impl Event for DriveReady<'_> {
    const NAME: &'static str = "ready";
}

/// A row of the table `queries` or `requests`.
#[derive(Serialize)]
struct Row<'a> {
    caller: &'a str,
    callee: &'a str,
    operation: &'a str,
    start_ns: i64,
    latency_ms: Option<f64>,
    outcome: Outcome,
    detail: Option<String>,
    status: Option<u16>,
    reply_bytes: Option<usize>,
    /// The connections that were opened for it.
    connects: u8,
    negotiated_kem: Option<&'static str>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Ok,
    NoReply,
    Timeout,
    WrongReply,
}

/// Writes the same word as the column `outcome` holds.
impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A request that is ready to be sent, so that writing it is not timed.
struct Prepared<'a> {
    route: &'a Route,
    head: http::Request<()>,
    body: Bytes,
    hold: Option<http::Request<()>>,
}

struct Driver<'a> {
    job: &'a Job,
    routes: &'a HashMap<&'a str, Route>,
    pool: HashMap<&'a str, Connection>,
    tokens: HashMap<String, String>,
}

pub fn run(job: Job, control: &Control) -> Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let mut routes = HashMap::new();
    for (name, settings) in &job.routes {
        routes.insert(name.as_str(), Route::new(settings)?);
    }
    let mut driver = Driver { job: &job, routes: &routes, pool: HashMap::new(), tokens: job.tokens.clone() };
    let queries = Spool::create("queries", &job.recording.folder)?;
    let requests = Spool::create("requests", &job.recording.folder)?;
    if let Err(error) = runtime.block_on(driver.set_up()) {
        runtime.block_on(driver.leave());
        return Err(error);
    }
    runtime.block_on(driver.go_round(&job.queries, &queries))?;
    let recorder = Recorder::begin(&job.recording)?;
    DriveReady { mutual_with: driver.mutual_callees() }.emit();
    control.wait_for("start")?;
    let window = recorder.open_window();
    runtime.block_on(driver.go_round(&job.requests, &requests))?;
    recorder.finish(window, &[&queries, &requests], control)?;
    control.wait_for("leave")?;
    runtime.block_on(driver.leave());
    Left {}.emit();
    Ok(())
}

impl<'a> Driver<'a> {
    async fn set_up(&mut self) -> Result<()> {
        let deadline = Instant::now() + self.job.patience_s.0;
        for request in &self.job.setup {
            loop {
                let row = self.send(request).await?;
                // Only a failure has a detail.
                let Some(detail) = row.detail else { break };
                let outcome = row.outcome;
                if Instant::now() > deadline {
                    let Request { caller, callee, operation, .. } = request;
                    bail!(
                        "the driver's {operation} request, as {caller} to {callee}, fails ({outcome}: {detail})."
                    );
                }
                sleep(PAUSE_BEFORE_RETRY).await;
            }
        }
        Ok(())
    }

    fn mutual_callees(&self) -> BTreeSet<&'a str> {
        let was_mutual = |request: &&Request| self.routes.get(&*request.route).is_some_and(Route::was_mutual);
        self.job.setup.iter().filter(was_mutual).map(|request| request.callee.as_str()).collect()
    }

    async fn go_round(&mut self, requests: &'a [Request], rows: &Spool) -> Result<()> {
        for request in requests.iter().cycle().take(self.job.count) {
            rows.push(self.send(request).await?);
        }
        Ok(())
    }

    async fn leave(&mut self) {
        for request in &self.job.farewells {
            _ = self.send(request).await;
        }
    }

    /// Sends one request, and returns its row even if it failed.
    ///
    /// The clock runs from before any connecting until the reply's last byte.
    async fn send(&mut self, request: &'a Request) -> Result<Row<'a>> {
        let prepared = self.prepare(request)?;
        let pooled = self.pool.remove(&*request.route);
        let patience = self.job.timeout_s.0;
        let mut connects = 0;
        let start_ns = clock::monotonic_ns();
        let exchanged = timeout(patience, prepared.exchange(pooled, &mut connects)).await;
        let latency_ms = clock::ms_since(start_ns);

        let mut row = Row::new(request, start_ns, connects);
        let (reply, connection) = match exchanged {
            Ok(Ok(both)) => both,
            Ok(Err(error)) => return Ok(row.failed(Outcome::NoReply, format!("{error:#}"))),
            Err(_) => return Ok(row.failed(Outcome::Timeout, format!("no reply in {patience:?}"))),
        };
        row.status = Some(reply.status);
        row.reply_bytes = Some(reply.body.len());
        row.negotiated_kem = connection.negotiated_kem;
        if self.job.fresh {
            _ = timeout(patience, connection.close()).await;
        } else {
            self.pool.insert(&request.route, connection);
        }
        if let Err(error) = self.check(request, &reply) {
            return Ok(row.failed(Outcome::WrongReply, error.to_string()));
        }
        row.latency_ms = Some(latency_ms);
        Ok(row)
    }

    fn prepare(&self, request: &Request) -> Result<Prepared<'a>> {
        let route = self.routes.get(&*request.route).context("a request names no route")?;
        let head = self.head(request, route)?;
        let hold = match self.job.holds.iter().find(|hold| hold.route == request.route) {
            Some(hold) if !self.job.fresh => Some(self.head(hold, route)?),
            _ => None,
        };
        Ok(Prepared { route, head, body: Bytes::from(request.body.clone()), hold })
    }

    fn head(&self, request: &Request, route: &Route) -> Result<http::Request<()>> {
        let scheme = if route.https.is_some() { "https" } else { "http" };
        let mut head = http::Request::builder()
            .method(&*request.method)
            .uri(format!("{scheme}://{}{}", route.connect, request.path))
            .header("accept", "application/json, application/problem+json")
            .header("user-agent", request.caller.to_uppercase());
        if let Some(content_type) = &request.content_type {
            head = head.header("content-type", content_type);
        }
        if !request.body.is_empty() {
            head = head.header("content-length", request.body.len());
        }
        if let Some(token) = request.token.as_ref().and_then(|name| self.tokens.get(name)) {
            head = head.header("authorization", format!("Bearer {token}"));
        }
        head.body(()).with_context(|| format!("cannot write the request for {}", request.path))
    }

    /// Checks the reply, and keeps its token if the request was for one.
    fn check(&mut self, request: &Request, reply: &Reply) -> Result<()> {
        let json = check_reply(reply, &request.statuses, request.mentions.as_deref())?;
        if let Some(name) = &request.fetches_token {
            let token = json["access_token"].as_str().context("the reply has no access_token")?;
            self.tokens.insert(name.clone(), token.into());
        }
        Ok(())
    }
}

impl Prepared<'_> {
    /// Sends the request, and again on a new connection if the server was closing the old one.
    async fn exchange(
        &self,
        mut pooled: Option<Connection>,
        connects: &mut u8,
    ) -> Result<(Reply, Connection)> {
        loop {
            let mut connection = match pooled.take() {
                Some(connection) => connection,
                None => {
                    *connects += 1;
                    Connection::open(self.route, self.hold.clone()).await?
                }
            };
            match connection.exchange(self.head.clone(), self.body.clone()).await {
                Ok(reply) => return Ok((reply, connection)),
                Err(error) if http2::was_turned_away(&error) && *connects < MOST_CONNECTS => {}
                Err(error) => return Err(error),
            }
        }
    }
}

impl<'a> Row<'a> {
    fn new(request: &'a Request, start_ns: i64, connects: u8) -> Self {
        Self {
            caller: &request.caller,
            callee: &request.callee,
            operation: &request.operation,
            start_ns,
            latency_ms: None,
            outcome: Outcome::Ok,
            detail: None,
            status: None,
            reply_bytes: None,
            connects,
            negotiated_kem: None,
        }
    }

    fn failed(self, outcome: Outcome, detail: String) -> Self {
        Self { outcome, detail: Some(detail), ..self }
    }
}

/// Checks the reply's status and content, and returns its JSON.
fn check_reply(reply: &Reply, statuses: &[u16], mentions: Option<&str>) -> Result<Value> {
    let quoted = || String::from_utf8_lossy(&reply.body).chars().take(QUOTED_CHARACTERS).collect::<String>();
    if !statuses.contains(&reply.status) {
        bail!("status {} {}", reply.status, quoted());
    }
    if reply.status == http::StatusCode::NO_CONTENT {
        return Ok(Value::Null);
    }
    let Ok(json) = serde_json::from_slice(&reply.body) else {
        bail!("status {} without JSON: {}", reply.status, quoted());
    };
    if let Some(text) = mentions {
        ensure!(contains_text(&json, text), "the reply lacks {text}");
    }
    Ok(json)
}

/// Whether `text` is one of the string values in `json`, at any depth.
fn contains_text(json: &Value, text: &str) -> bool {
    match json {
        Value::String(value) => value == text,
        Value::Array(items) => items.iter().any(|item| contains_text(item, text)),
        Value::Object(fields) => fields.values().any(|item| contains_text(item, text)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_needs_its_status_and_its_content() {
        let passes = |status, body: &str| {
            check_reply(&Reply { status, body: body.into() }, &[200, 204], Some("id")).is_ok()
        };
        assert!(passes(200, r#"{"nfInstances": [{"nfInstanceId": "id"}]}"#));
        assert!(passes(204, ""));
        assert!(!passes(500, r#"{"nfInstanceId": "id"}"#));
        assert!(!passes(200, r#"{"nfInstances": [], "id": "idle"}"#));
        assert!(!passes(200, "id"));
        assert!(!passes(200, ""));
    }
}
