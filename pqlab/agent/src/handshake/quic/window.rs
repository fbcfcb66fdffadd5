//! quinn's CUBIC, with a way to send a datagram although the congestion window is full.
//!
//! A server needs that to repeat a lost piece of its ServerHello. Without that piece the client cannot decrypt
//! the rest of the flight, and so acknowledges none of it. A post-quantum flight then fills the window for good,
//! since quinn 0.11 probes only with packets that are still in flight. The handshake would never end.

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use quinn_proto::RttEstimator;
use quinn_proto::congestion::{Controller, ControllerFactory, CubicConfig};

thread_local! {
    static IS_LIFTED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `action` while this thread's connection has no limit to its window.
pub fn without_limit<T>(action: impl FnOnce() -> T) -> T {
    IS_LIFTED.set(true);
    let result = action();
    IS_LIFTED.set(false);
    result
}

/// CUBIC's configuration, or a controller that it has built.
pub struct Liftable<Inner>(pub Inner);

impl ControllerFactory for Liftable<Arc<CubicConfig>> {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        Box::new(Liftable(self.0.clone().build(now, mtu)))
    }
}

impl Controller for Liftable<Box<dyn Controller>> {
    fn window(&self) -> u64 {
        if IS_LIFTED.get() { u64::MAX } else { self.0.window() }
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, last_packet_number: u64) {
        self.0.on_sent(now, bytes, last_packet_number);
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, app_limited: bool, rtt: &RttEstimator) {
        self.0.on_ack(now, sent, bytes, app_limited, rtt);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, app_limited: bool, largest_acked: Option<u64>) {
        self.0.on_end_acks(now, in_flight, app_limited, largest_acked);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, is_persistent: bool, lost_bytes: u64) {
        self.0.on_congestion_event(now, sent, is_persistent, lost_bytes);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.0.on_mtu_update(mtu);
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Liftable(self.0.clone_box()))
    }

    fn initial_window(&self) -> u64 {
        self.0.initial_window()
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}
