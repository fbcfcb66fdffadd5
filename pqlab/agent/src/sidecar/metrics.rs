//! The page on which Prometheus reads the sidecar's counters.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{fmt, fs, io};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::counters::Counters;
use super::refusal::Reason;
use super::sockets::accept;
use crate::clock;
use crate::telemetry::system;

const SCRAPE_PATIENCE: Duration = Duration::from_secs(5);
const MOST_REQUEST_BYTES: u64 = 16 * 1024;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

static SCRAPES: Semaphore = Semaphore::const_new(16);

pub async fn serve(listener: TcpListener, sides: Vec<&'static Counters>) {
    let mut registry = Registry::default();
    registry.sub_registry_with_prefix("pqlab_sidecar").register_collector(Box::new(SidecarMetrics(sides)));
    registry.sub_registry_with_prefix("process").register_collector(Box::new(ProcessMetrics));
    let registry = Arc::new(registry);
    loop {
        let (socket, turn) = accept(&listener, &SCRAPES).await;
        let registry = registry.clone();
        tokio::spawn(async move {
            _ = timeout(SCRAPE_PATIENCE, answer(socket, &registry)).await;
            drop(turn);
        });
    }
}

async fn answer(mut socket: TcpStream, registry: &Registry) -> io::Result<()> {
    let request_line = read_request(&mut socket).await?;
    let method_and_path: Vec<&str> = request_line.split([' ', '?']).take(2).collect();
    let response = if method_and_path == ["GET", "/metrics"] {
        let mut page = String::new();
        text::encode(&mut page, registry).map_err(io::Error::other)?;
        response("200 OK", OPEN_METRICS, &page)
    } else {
        response("404 Not Found", "text/plain", "The metrics are at /metrics.\n")
    };
    socket.write_all(response.as_bytes()).await
}

/// Returns the request's first line. The headers are read too, or closing would reset the connection.
async fn read_request(socket: &mut TcpStream) -> io::Result<String> {
    let mut lines = BufReader::new(socket.take(MOST_REQUEST_BYTES)).lines();
    let request_line = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    Ok(request_line)
}

fn response(status: &str, content_type: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nConnection: close\r\n\
         Content-Length: {length}\r\n\r\n{body}"
    )
}

/// The library adds `_total` to the name of each counter.
#[derive(Debug)]
struct SidecarMetrics(Vec<&'static Counters>);

impl Collector for SidecarMetrics {
    fn encode(&self, mut page: DescriptorEncoder) -> fmt::Result {
        let help = "Completed TLS handshakes.";
        let family = page.encode_descriptor("handshakes", help, None, MetricType::Counter)?;
        self.by_side(family, |counters| ConstCounter::new(counters.handshakes.load(Relaxed)))?;

        let help = "How long each took, waiting included.";
        let family = page.encode_descriptor("handshake_seconds", help, None, MetricType::Histogram)?;
        self.by_side(family, |counters| counters.handshake_seconds.clone())?;

        let help = "Connections that were refused or broke.";
        self.failures(page.encode_descriptor("failures", help, None, MetricType::Counter)?)?;

        let help = "TLS bytes exchanged with other sidecars.";
        self.bytes(page.encode_descriptor("bytes", help, None, MetricType::Counter)?)?;

        let help = "CPU time spent on handshakes and relaying.";
        let family = page.encode_descriptor("processing_seconds", help, None, MetricType::Counter)?;
        self.by_side(family, |counters| {
            ConstCounter::new(counters.processing_ns.load(Relaxed) as f64 / 1e9)
        })?;

        let help = "Connections now open.";
        let family = page.encode_descriptor("open_connections", help, None, MetricType::Gauge)?;
        self.by_side(family, |counters| ConstGauge::new(counters.open.load(Relaxed)))
    }
}

impl SidecarMetrics {
    fn by_side<Metric: EncodeMetric>(
        &self,
        mut family: MetricEncoder,
        read: fn(&Counters) -> Metric,
    ) -> fmt::Result {
        for counters in &self.0 {
            read(counters).encode(family.encode_family(&[("side", counters.side)])?)?;
        }
        Ok(())
    }

    fn failures(&self, mut family: MetricEncoder) -> fmt::Result {
        for counters in &self.0 {
            for reason in Reason::ALL {
                let labels = [("side", counters.side), ("reason", reason.label())];
                ConstCounter::new(counters.failures(reason)).encode(family.encode_family(&labels)?)?;
            }
        }
        Ok(())
    }

    fn bytes(&self, mut family: MetricEncoder) -> fmt::Result {
        for counters in &self.0 {
            for (direction, bytes) in [("sent", &counters.bytes_sent), ("received", &counters.bytes_received)]
            {
                let labels = [("side", counters.side), ("direction", direction)];
                ConstCounter::new(bytes.load(Relaxed)).encode(family.encode_family(&labels)?)?;
            }
        }
        Ok(())
    }
}

/// Three of Prometheus's standard process metrics. One that cannot be read is left out.
#[derive(Debug)]
struct ProcessMetrics;

impl Collector for ProcessMetrics {
    fn encode(&self, mut page: DescriptorEncoder) -> fmt::Result {
        let mut add = |name, help, metric: &dyn EncodeMetric| {
            metric.encode(page.encode_descriptor(name, help, None, metric.metric_type())?)
        };
        let cpu_s = clock::process_cpu_ns() as f64 / 1e9;
        add("cpu_seconds", "User and system CPU time.", &ConstCounter::new(cpu_s))?;
        if let Some(resident_kb) = system::kilobytes("/proc/self/status", "VmRSS") {
            add("resident_memory_bytes", "Resident memory.", &ConstGauge::new(resident_kb * 1024))?;
        }
        if let Ok(descriptors) = fs::read_dir("/proc/self/fd") {
            add("open_fds", "Open file descriptors.", &ConstGauge::new(descriptors.count()))?;
        }
        Ok(())
    }
}
