//! The engine through its public interface, in one binary to save linking time.

mod cases;
mod cel_agreement;
mod conformance;
mod digests;
mod explain;
mod formats;
mod generate;
mod host;
mod index;
mod layers;
mod limits;
mod partitions;
mod regex;
mod scaling;
mod skim;
mod support;
mod warnings;
mod work;
