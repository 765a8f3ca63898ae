//! What a caller lets one call spend.

use super::Pause;
use crate::limits;

/// What one call may spend.
#[derive(Clone, Copy, Debug)]
pub struct Budget<'h> {
    /// Units of work after which the call gives way to its host or, if it has none, gives up with
    /// [`Pause::SliceSpent`].
    pub slice: u64,
    /// Units that one binding may spend on the message.
    pub work_limit: u64,
    /// Bytes of a body, after inflating, past which it is unreadable.
    pub max_body_size: usize,
    /// Who shares out time and memory, if the call has to share them.
    pub host: Option<&'h dyn Host>,
}

impl Default for Budget<'_> {
    fn default() -> Self {
        Self {
            slice: u64::MAX,
            work_limit: limits::BINDING_WORK,
            max_body_size: limits::DEFAULT_BODY_BYTES,
            host: None,
        }
    }
}

/// Shares time and memory between calls. Its methods may block, and an error ends the call.
pub trait Host: std::fmt::Debug {
    /// The call has used up a slice. Returns when it may have another.
    ///
    /// # Errors
    /// If nobody wants the answer any more.
    fn give_way(&self) -> Result<(), Pause>;

    /// The call is going to hold so many bytes in all, be that more or less than before. Returns
    /// when it may. The first [`limits::UNRESERVED_BYTES`] are not asked for.
    ///
    /// # Errors
    /// If nobody wants the answer any more.
    fn reserve(&self, bytes: usize) -> Result<(), Pause>;
}
