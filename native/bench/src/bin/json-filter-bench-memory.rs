//! Prints the memory of 100,000 filters. It is a program of its own because counting allocations
//! slows them down.

use json_filter_bench::workload::{self, three_conditions};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use std::alloc::System;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn report<T>(_held: T) {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
    let kibibytes = status
        .split("VmRSS:")
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next()?.parse::<usize>().ok());
    let requested = HEAP.stats().bytes_allocated - HEAP.stats().bytes_deallocated;
    println!(
        "{} MB requested, {} MB resident",
        requested / 1_000_000,
        kibibytes.expect("a size") * 1024 / 1_000_000
    );
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("quamina") => report(workload::quamina(100_000, three_conditions)),
        _ => report(workload::ours(100_000, three_conditions)),
    }
}
