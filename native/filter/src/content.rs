//! One message as the filters see it. Each part is read, and each field found, at most once.

use crate::body::{Flaw, Parser, Unreadable};
use crate::budget::{Budget, Meter, Stop, patiently, unless_paused};
use crate::message::{Headers, Message, Workspace};
use crate::path::{Field, Path, Root};
use crate::value::{Members, Value};
use bumpalo::Bump;
use foldhash::HashMap;
use simd_json::{Node, Tape};
use smallvec::SmallVec;
use std::cell::{Cell, OnceCell, RefCell};

/// A thread keeps buffers up to this size between messages.
const KEPT_BYTES: usize = 8 * 1024 * 1024;
/// Fields are found by a linear search until there are this many.
const FEW_FIELDS: usize = 8;
/// Values reached through arrays that one message keeps, over all of its fields.
const KEPT_VALUES: usize = 256 * 1024;

#[derive(Default)]
struct Scratch {
    arena: Bump,
    parser: Parser,
    nodes: Vec<Node<'static>>,
}

thread_local! {
    // Taken out while in use, so that a panic leaves nothing half-written behind.
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

struct Found<'m> {
    field: Field<'m>,
    cost: u64,
}

pub(crate) struct Content<'m> {
    pub members: &'m Members<'m>,
    message: &'m dyn Message,
    workspace: Workspace<'m>,
    read_body: &'m dyn Fn() -> Result<Value<'m>, Flaw<'m>>,
    body: Option<Result<Value<'m>, Flaw<'m>>>,
    headers: Option<Headers<'m>>,
    properties: Option<Value<'m>>,
    /// By the address of the path, which the filters of one router share.
    few_fields: SmallVec<[(usize, Found<'m>); FEW_FIELDS]>,
    more_fields: Option<HashMap<usize, Found<'m>>>,
    kept_values: usize,
}

/// Runs `job` on a message. Every path given to [`Content::field`] must outlive the call.
#[inline]
pub(crate) fn with_content<R>(
    message: &dyn Message,
    budget: Budget,
    job: impl FnOnce(&mut Content<'_>) -> R,
) -> R {
    let meter = Meter::new(budget.slice);
    let mut scratch = SCRATCH.take().unwrap_or_default();
    let Scratch { arena, parser, nodes } = &mut *scratch;
    let workspace = Workspace { arena, meter: &meter };
    let spare = RefCell::new((parser, nodes));
    let parsed = OnceCell::new();
    let read_body = || {
        let (tape, outcome) = parsed.get_or_init(|| {
            let (parser, nodes) = &mut *spare.borrow_mut();
            let mut tape = Tape(std::mem::take(*nodes));
            let outcome = parser.read(message, budget, workspace, &mut tape);
            (tape, outcome)
        });
        outcome.map(|()| Value::on_tape(&tape.0))
    };
    let answer = job(&mut Content {
        members: &Members::new(&meter),
        message,
        workspace,
        read_body: &read_body,
        body: None,
        headers: None,
        properties: None,
        few_fields: SmallVec::new(),
        more_fields: None,
        kept_values: 0,
    });
    if let Some((tape, _)) = parsed.into_inner() {
        scratch.nodes = tape.reset().0;
    }
    // The parser's own buffers grow with the text, which the arena holds too.
    let text = scratch.arena.allocated_bytes();
    if text * 2 + scratch.nodes.capacity() * size_of::<Node>() <= KEPT_BYTES {
        scratch.arena.reset();
        SCRATCH.set(Some(scratch));
    }
    answer
}

/// Like [`with_content`], for callers that may block: a pause is waited out.
pub(crate) fn ask<R>(
    message: &dyn Message,
    budget: Budget,
    question: impl Fn(&mut Content<'_>) -> Result<R, Stop>,
) -> Result<R, Stop> {
    patiently(|| with_content(message, budget, |content| unless_paused(question(content))))
}

impl<'m> Content<'m> {
    #[inline]
    pub fn meter(&self) -> &'m Meter {
        self.workspace.meter
    }

    #[inline]
    pub fn body(&mut self) -> Result<Value<'m>, Stop> {
        match self.body.get_or_insert_with(self.read_body) {
            Ok(body) => Ok(*body),
            Err(Flaw::Stopped(stop)) => Err(*stop),
            Err(_) => Err(Stop::Unreadable),
        }
    }

    /// Whether the body was needed and could not be read.
    pub fn proved_unreadable(&self) -> bool {
        matches!(self.body, Some(Err(_)))
    }

    /// Why the body, once it was needed, could not be read. This may parse it again.
    pub fn unreadable(&self) -> Option<Unreadable> {
        self.body?.err().map(Flaw::describe)
    }

    pub fn headers(&mut self) -> Result<Headers<'m>, Stop> {
        match self.headers {
            Some(headers) => Ok(headers),
            None => Ok(*self.headers.insert(self.message.headers(self.workspace)?)),
        }
    }

    pub fn header(&mut self, name: &str) -> Result<Option<Value<'m>>, Stop> {
        let headers = self.headers()?;
        headers.check_depth(name, self.meter())?;
        self.members.get(headers.table, name)
    }

    #[inline]
    pub fn root(&mut self, root: Root) -> Result<Value<'m>, Stop> {
        match (root, self.properties) {
            (Root::Headers, _) => Ok(Value::Object(self.headers()?.table)),
            (Root::Properties, Some(properties)) => Ok(properties),
            (Root::Properties, None) => {
                Ok(*self.properties.insert(self.message.properties(self.workspace)?))
            }
            (Root::RoutingKey, _) => {
                Ok(Value::String(self.workspace.text(self.message.routing_key())))
            }
            (Root::Body | Root::Subject | Root::Itself, _) => self.body(),
        }
    }

    /// Gives `read` what `path` reaches.
    #[inline]
    pub fn field<R>(
        &mut self,
        path: &Path,
        read: impl FnOnce(&Field<'m>) -> Result<R, Stop>,
    ) -> Result<R, Stop> {
        let address = std::ptr::from_ref(path).addr();
        let few =
            self.few_fields.iter().find(|(known, _)| *known == address).map(|(_, found)| found);
        let fresh;
        let field = match few.or_else(|| self.more_fields.as_ref()?.get(&address)) {
            Some(found) => {
                self.workspace.meter.charge_binding(found.cost)?;
                &found.field
            }
            None => {
                fresh = self.find(path, address)?;
                &fresh
            }
        };
        read(field)
    }

    #[inline(never)]
    fn find(&mut self, path: &Path, address: usize) -> Result<Field<'m>, Stop> {
        let start = self.root(path.root)?;
        let allowance = self.meter().allowance_left();
        if path.root == Root::Headers {
            for name in path.keys.first().map(|key| &key.name).into_iter().chain(&path.whole) {
                self.headers()?.check_depth(name, self.meter())?;
            }
        }
        let field = path.reach(start, self.members)?;
        let found = Found { field: field.clone(), cost: allowance - self.meter().allowance_left() };
        if let Field::Many { values, .. } = &field {
            if self.kept_values + values.len() > KEPT_VALUES {
                return Ok(field);
            }
            self.kept_values += values.len();
        }
        if self.few_fields.len() < FEW_FIELDS {
            self.few_fields.push((address, found));
        } else {
            self.meter().charge_call(100)?;
            self.more_fields.get_or_insert_default().insert(address, found);
        }
        Ok(field)
    }
}
