//! Runs the work that is too long for the VM's schedulers, so that no tenant can fill those.
//!
//! A *job* has a thread from its start to its end, but runs only while it has one of a few
//! *turns*, and gives its turn back every few milliseconds. So a short job never waits for the end
//! of a long one. [`schedule`] decides who has a turn, [`memory`] who may grow, and [`Workers`]
//! makes threads obey them.

mod memory;
mod schedule;
mod threads;

pub use schedule::{Kind, Lane};
pub use threads::{Cancelled, Census, Turn, Workers};

/// Jobs are numbered in the order in which they come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JobId(u64);
