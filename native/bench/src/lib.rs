//! The engine's benchmarks.

pub mod breadth;
pub mod peers;
pub mod scale;
mod timing;
pub mod workload;
