//! The memory that lasts between messages: compiled filters, and routers.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static BYTES: AtomicUsize = AtomicUsize::new(0);

/// An estimate of the memory of all filters and routers in the process. What they share counts once.
pub fn filter_memory() -> usize {
    BYTES.load(Relaxed)
}

/// Bytes that count towards [`filter_memory`] for as long as this lives.
#[derive(Debug, Default)]
pub(crate) struct Footprint(usize);

impl Footprint {
    pub fn new(bytes: usize) -> Self {
        BYTES.fetch_add(bytes, Relaxed);
        Self(bytes)
    }

    pub fn bytes(&self) -> usize {
        self.0
    }
}

impl Drop for Footprint {
    fn drop(&mut self) {
        if self.0 > 0 {
            BYTES.fetch_sub(self.0, Relaxed);
        }
    }
}

/// What an allocator takes for a block of so many bytes.
pub(crate) fn block(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { (bytes + 8).next_multiple_of(16).max(32) }
}

/// Likewise, with the counts of an `Arc`.
pub(crate) fn shared_block(bytes: usize) -> usize {
    block(bytes + 16)
}

/// What a slice takes, with whatever its items hold.
pub(crate) fn list<T>(items: &[T], heap_bytes: impl Fn(&T) -> usize) -> usize {
    block(size_of_val(items)) + items.iter().map(heap_bytes).sum::<usize>()
}

/// What a string takes that is kept inline when it is short.
pub(crate) fn text(text: &compact_str::CompactString) -> usize {
    if text.is_heap_allocated() { block(text.capacity()) } else { 0 }
}

/// What a hash table takes for one more item. It is between half full and full.
pub(crate) const fn table_slot<T>() -> usize {
    (size_of::<T>() + 1) * 3 / 2
}
