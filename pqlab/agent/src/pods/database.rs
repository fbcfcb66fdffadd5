//! The one way out of the pods: the functions that keep subscribers reach the host's database.

use std::io;
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::thread;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::stack::{Pods, on_own_thread};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forwarding {
    pods: Vec<String>,
    /// Where each of those finds the database, on its own loopback.
    port: u16,
    /// `HOST:PORT`, as the host reaches it.
    connect: String,
}

pub fn forward(forwarding: &Forwarding, pods: &Pods) -> Result<()> {
    for name in &forwarding.pods {
        let stack = pods.named(name)?;
        let listening = on_own_thread(|| {
            stack.enter()?;
            TcpListener::bind((Ipv4Addr::LOCALHOST, forwarding.port))
        });
        let listener = listening.context("cannot forward the database")?;
        let database = forwarding.connect.clone();
        thread::spawn(move || {
            for function in listener.incoming().flatten() {
                // The function sees its connection close, and says so in its log.
                _ = join(function, &database);
            }
        });
    }
    Ok(())
}

fn join(function: TcpStream, database: &str) -> io::Result<()> {
    let database = TcpStream::connect(database)?;
    copy_in_background(function.try_clone()?, database.try_clone()?)?;
    copy_in_background(database, function)
}

fn copy_in_background(mut from: TcpStream, mut to: TcpStream) -> io::Result<()> {
    to.set_nodelay(true)?;
    thread::spawn(move || {
        _ = io::copy(&mut from, &mut to);
        _ = to.shutdown(Shutdown::Both);
    });
    Ok(())
}
