//! The `initial_window` job: sets TCP's initial congestion window towards some peers, until the command `stop`.
//!
//! Linux takes that window from the route. So each peer gets a route of its own in front of the one that it had,
//! which leads the same way. No existing route is changed. It needs the right to configure the network.

use std::io;
use std::net::IpAddr;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};

use super::netlink::{self, Attributes, Request};
use super::route::{self, Destination};
use crate::control::{self, Control};
use crate::events::{Event, Ready};

/// Marks the routes as pqlab's: `ip route show table all proto 171` lists them. No routing daemon uses this number.
const OWN_PROTOCOL: u8 = 171;
// From <linux/rtnetlink.h>.
const RTAX_INITCWND: u16 = 11;
const RTNH_F_ONLINK: u32 = 4;
const RTA_VIA: u16 = 18;

/// The requests that delete the routes which this process has added.
static TO_UNDO: Mutex<Vec<Request>> = Mutex::new(Vec::new());

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Job {
    peers: Vec<Destination>,
    segments: u32,
}

/// The routes are as they were.
#[derive(Serialize)]
struct Done {}

impl Event for Done {
    const NAME: &str = "done";
}

pub fn run(job: Job, control: &Control) -> Result<()> {
    exit_in_good_order_on_signals()?;
    for peer in &job.peers {
        add_route(peer, job.segments).with_context(|| {
            format!("cannot set the initial window towards {}; that needs root, and a route", peer.address)
        })?;
    }
    Ready {}.emit();
    control.wait_for("stop")?;
    undo();
    Done {}.emit();
    Ok(())
}

/// Deletes the routes that this process has added. The agent calls it whenever it exits.
pub fn undo() {
    for deletion in TO_UNDO.lock().expect("panics abort").drain(..) {
        // A route has gone already if its interface has.
        _ = deletion.change(0);
    }
}

fn add_route(peer: &Destination, segments: u32) -> Result<()> {
    // An agent that was killed with SIGKILL leaves its route behind.
    let found = route::look_up(peer)?;
    _ = deletion(peer.address, Attributes::after(route::HEADER_BYTES, &found))?.change(0);

    let found = route::look_up(peer)?;
    let existing = Attributes::after(route::HEADER_BYTES, &found);
    let mut to_undo = TO_UNDO.lock().expect("panics abort");
    // Without NLM_F_APPEND, the route comes before another for this one address, such as the relay's.
    addition(peer.address, existing, segments)?.change(libc::NLM_F_CREATE)?;
    to_undo.push(deletion(peer.address, existing)?);
    Ok(())
}

/// Asks for a route to `peer` that is like the `existing` one, but for its initial window.
fn addition(peer: IpAddr, existing: Attributes, segments: u32) -> io::Result<Request> {
    let has_gateway = existing.bytes(libc::RTA_GATEWAY).or(existing.bytes(RTA_VIA)).is_some();
    let mut request = if has_gateway {
        own_route(libc::RTM_NEWROUTE, peer, existing, libc::RT_SCOPE_UNIVERSE, RTNH_F_ONLINK)?
    } else {
        own_route(libc::RTM_NEWROUTE, peer, existing, libc::RT_SCOPE_LINK, 0)?
    };
    for attribute in [libc::RTA_OIF, libc::RTA_GATEWAY, RTA_VIA] {
        if let Some(value) = existing.bytes(attribute) {
            request = request.with(attribute, value);
        }
    }
    // Of two values for one metric, the kernel takes the later.
    let mut metrics = existing.bytes(libc::RTA_METRICS).unwrap_or_default().to_vec();
    netlink::append_attribute(&mut metrics, RTAX_INITCWND, &segments.to_ne_bytes());
    Ok(request.with(libc::RTA_METRICS, &metrics))
}

fn deletion(peer: IpAddr, existing: Attributes) -> io::Result<Request> {
    // This scope matches any.
    own_route(libc::RTM_DELROUTE, peer, existing, libc::RT_SCOPE_NOWHERE, 0)
}

/// Begins a request about pqlab's route to `peer`, in the routing table of the `existing` route.
fn own_route(kind: u16, peer: IpAddr, existing: Attributes, scope: u8, flags: u32) -> io::Result<Request> {
    let table =
        existing.bytes(libc::RTA_TABLE).ok_or_else(|| io::Error::other("the route names no table"))?;
    let header =
        route::Header { protocol: OWN_PROTOCOL, scope, kind: libc::RTN_UNICAST, flags, source_bits: 0 };
    let mut request = header.request(kind, peer).with(libc::RTA_TABLE, table);
    if peer.is_ipv6() {
        // IPv6 takes 0 for its default of 1024, which another route to this address would tie with.
        request = request.with(libc::RTA_PRIORITY, &1_u32.to_ne_bytes());
    }
    Ok(request)
}

/// Has the signals that usually end a process go through `control::exit`, which undoes the routes.
fn exit_in_good_order_on_signals() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    for kind in [SignalKind::hangup(), SignalKind::interrupt(), SignalKind::terminate()] {
        let _within_runtime = runtime.enter();
        let mut signals = signal(kind)?;
        runtime.spawn(async move {
            signals.recv().await;
            control::exit(1);
        });
    }
    thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
    Ok(())
}
