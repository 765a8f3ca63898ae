//! Room for other crates' recursion. The caller's own stack may be as small as 320 KiB, and
//! overflowing it ends the process.

use crate::languages::refusal::Refusal;

/// 4 KiB of `[` take the JMESPath parser a few MiB. Only the pages that get used cost memory.
const STACK_BYTES: usize = 64 * 1024 * 1024;

/// Runs `compile` on a short-lived thread with a large stack.
pub(crate) fn on_large_stack<T: Send>(
    compile: impl FnOnce() -> Result<T, Refusal> + Send,
) -> Result<T, Refusal> {
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, compile);
        // Having no thread says nothing about the filter, so it must not become a refusal.
        let thread = thread.expect("the system should allow one more thread");
        thread
            .join()
            .unwrap_or_else(|_| Err(Refusal::new("the parser gave up", "simplify the expression")))
    })
}
