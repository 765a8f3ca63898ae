//! What routing hands back.

use crate::filter::subscription::Custom;
use crate::value::Literal;
use compact_str::CompactString;

/// A subscriber, as routing reports it.
#[derive(Debug)]
pub struct Binding<T> {
    /// The caller's name for it.
    pub id: u64,
    /// Where messages go. Audiences can test it.
    pub destination: CompactString,
    /// Whatever else the caller wants back.
    pub payload: T,
    /// If there is one, a match is only provisional: the caller has to run this too.
    pub custom: Option<Box<Custom>>,
    /// Whether a match says something of the message: the binding is neither for all messages, nor for faults.
    pub is_selective: bool,
    pub(crate) labels: Option<Box<Literal>>,
    pub(crate) priority: Option<i64>,
}
