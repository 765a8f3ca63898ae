//! The engine's benchmarks.

pub mod breadth;
pub mod meter;
pub mod peers;
pub mod rules;
pub mod scale;
mod timing;
pub mod workload;
