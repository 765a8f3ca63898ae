//! Prints the memory of 100,000 filters, or of routing a large body. It is a program of its own because
//! counting allocations slows them down.

use json_filter::{Body, Headers, Message, Object, Stop, Value, Workspace};
use json_filter_bench::workload::{self, mixed, order, three_conditions};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use std::alloc::System;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn resident_bytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
    let kibibytes = status
        .split("VmRSS")
        .nth(1)
        .and_then(|rest| rest.split_whitespace().nth(1)?.parse::<usize>().ok());
    kibibytes.expect("a size") * 1024
}

fn report<T>(_held: T) {
    let requested = HEAP.stats().bytes_allocated - HEAP.stats().bytes_deallocated;
    println!(
        "{} MB requested, {} MB resident",
        requested / 1_000_000,
        resident_bytes() / 1_000_000
    );
}

/// A body as a broker has it, in frames.
struct Framed<'b>(Vec<&'b [u8]>);

impl Message for Framed<'_> {
    fn body<'m>(&'m self, workspace: Workspace<'m>) -> Result<Body<'m>, Stop> {
        Ok(Body { bytes: workspace.join(&self.0)?, ..Body::default() })
    }

    fn headers<'m>(&'m self, _: Workspace<'m>) -> Result<Headers<'m>, Stop> {
        Ok(Headers { table: Object::Built(&[]), too_deep: &[] })
    }

    fn properties<'m>(&'m self, _: Workspace<'m>) -> Result<Value<'m>, Stop> {
        Ok(Value::Null)
    }

    fn routing_key(&self) -> &[u8] {
        &[]
    }
}

fn large_body() {
    let orders: Vec<_> = (0..19_000).map(|_| order().to_string()).collect();
    let body = workload::body(7, &format!(r#""orders":[{}],"#, orders.join(",")));
    let router = workload::ours(100, mixed);
    let before = HEAP.stats().bytes_allocated;
    workload::route(&router, &Framed(body.as_bytes().chunks(128 * 1024).collect()), Some(7));
    println!(
        "{:.2} times the body",
        (HEAP.stats().bytes_allocated - before) as f64 / body.len() as f64
    );
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("quamina") => report(workload::quamina(100_000, three_conditions)),
        Some("body") => large_body(),
        _ => report(workload::ours(100_000, three_conditions)),
    }
}
