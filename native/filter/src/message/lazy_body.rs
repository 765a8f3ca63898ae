//! A message's body, parsed when it is first needed, in memory that the thread keeps.

use super::body::{BodyError, Document, Parser};
use super::demand::Demand;
use super::{Message, Workspace};
use crate::meter::Meter;
use crate::value::Tape;
use bumpalo::Bump;
use std::cell::{Cell, OnceCell, RefCell};

/// A thread keeps buffers up to this size between messages.
const KEPT_BYTES: usize = 8 * 1024 * 1024;
/// And none after a larger body than this, or one such would leave megabytes on each thread for good.
const KEPT_BODY_BYTES: usize = 1536 * 1024;

#[derive(Default)]
struct Buffers {
    arena: Bump,
    parser: Parser,
}

thread_local! {
    // Taken out while in use, so that a panic leaves nothing half-written behind.
    static BUFFERS: Cell<Option<Box<Buffers>>> = const { Cell::new(None) };
}

/// A trait, so that a borrower need not name the longer lifetime of what the document borrows.
pub(super) trait LazyBody {
    fn read(&self) -> Result<Tape<'_>, BodyError<'_>>;
}

struct Source<'m> {
    message: &'m dyn Message,
    demand: Option<&'m Demand>,
    workspace: Workspace<'m>,
    parser: RefCell<&'m mut Parser>,
    parsed: OnceCell<Result<Document<'m>, BodyError<'m>>>,
}

impl Source<'_> {
    fn finish(self) {
        if let Some(Ok(document)) = self.parsed.into_inner() {
            self.parser.into_inner().recycle(document);
        }
    }
}

impl LazyBody for Source<'_> {
    fn read(&self) -> Result<Tape<'_>, BodyError<'_>> {
        let parse = || self.parser.borrow_mut().read(self.message, self.demand, self.workspace);
        self.parsed.get_or_init(parse).as_ref().map(Document::tape).map_err(|error| *error)
    }
}

#[inline] // For the router, which is compiled in its user's crate.
pub(super) fn with_body<R>(
    message: &dyn Message,
    demand: Option<&Demand>,
    meter: &Meter,
    job: impl FnOnce(&dyn LazyBody, Workspace<'_>) -> R,
) -> R {
    let mut buffers = BUFFERS.take().unwrap_or_default();
    let Buffers { arena, parser } = &mut *buffers;
    let workspace = Workspace::new(arena, meter);
    let source = Source {
        message,
        demand,
        workspace,
        parser: RefCell::new(parser),
        parsed: OnceCell::new(),
    };
    let answer = job(&source, workspace);
    source.finish();
    // The parser's own buffers grow with the text, which the arena holds too.
    let bytes = buffers.arena.allocated_bytes() * 2 + buffers.parser.bytes();
    if bytes <= KEPT_BYTES && meter.body_bytes.get() <= KEPT_BODY_BYTES {
        buffers.arena.reset();
        BUFFERS.set(Some(buffers));
    }
    answer
}
