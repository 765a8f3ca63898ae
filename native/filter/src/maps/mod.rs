//! Maps that are cheap to clone, as each version of a router shares most of the last.

mod hashes;
mod small_map;

pub(crate) use hashes::{Hashes, Sieve};
pub(crate) use small_map::SmallMap;
