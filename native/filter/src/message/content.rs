//! One message as the filters see it. Each part is read, and each field found, at most once.

use crate::message::body::{Flaw, Parser, Unreadable};
use crate::message::path::{Field, Path, Root};
use crate::message::{Headers, Message, Workspace};
use crate::meter::{Budget, Meter, Stop, price, repeat_while_busy, unless_paused};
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

/// In place of the address of a field that is not kept. The next one takes its position.
const UNKEPT: usize = 0;

struct Found<'m> {
    /// That of the path, which the filters of one router share.
    address: usize,
    field: Field<'m>,
    cost: u64,
}

pub(crate) struct Content<'m> {
    pub members: &'m Members<'m>,
    message: &'m dyn Message,
    workspace: Workspace<'m>,
    read_body: &'m dyn Fn() -> Result<&'m [Node<'m>], &'m Flaw<'m>>,
    /// By `Root`.
    roots: [Option<Value<'m>>; 4],
    flaw: Option<Flaw<'m>>,
    headers: Option<Headers<'m>>,
    fields: SmallVec<[Found<'m>; FEW_FIELDS]>,
    /// By address, once there are many fields.
    positions: Option<HashMap<usize, usize>>,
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
        outcome.as_ref().map(|()| &tape.0[..])
    };
    let answer = job(&mut Content {
        members: &Members::new(&meter),
        message,
        workspace,
        read_body: &read_body,
        roots: [None; 4],
        flaw: None,
        headers: None,
        fields: SmallVec::new(),
        positions: None,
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
    repeat_while_busy(|| with_content(message, budget, |content| unless_paused(question(content))))
}

impl<'m> Content<'m> {
    #[inline]
    pub fn meter(&self) -> &'m Meter {
        self.workspace.meter
    }

    pub fn body(&mut self) -> Result<Value<'m>, Stop> {
        self.root(Root::Body).copied()
    }

    /// Whether the body was needed and could not be read.
    pub fn proved_unreadable(&self) -> bool {
        self.flaw.is_some()
    }

    /// Why the body, once it was needed, could not be read. This may parse it again.
    pub fn unreadable(&self) -> Option<Unreadable> {
        self.flaw.map(Flaw::describe)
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

    /// `root` is one of the message's four.
    #[inline]
    pub fn root(&mut self, root: Root) -> Result<&Value<'m>, Stop> {
        if self.roots[root as usize].is_none() {
            self.read(root)?;
        }
        self.roots[root as usize].as_ref().ok_or(Stop::Unreadable)
    }

    #[inline(never)]
    fn read(&mut self, root: Root) -> Result<(), Stop> {
        self.roots[root as usize] = match root {
            Root::Headers => Some(Value::Object(self.headers()?.table)),
            Root::Properties => Some(self.message.properties(self.workspace)?),
            Root::RoutingKey => {
                Some(Value::String(self.workspace.text(self.message.routing_key())))
            }
            _ => match (self.read_body)() {
                Ok(tape) => Some(Value::on_tape(tape)),
                Err(Flaw::Stopped(stop)) => return Err(*stop),
                Err(flaw) => {
                    self.flaw = Some(*flaw);
                    None
                }
            },
        };
        Ok(())
    }

    /// What `path` reaches.
    #[inline(always)]
    pub fn field(&mut self, path: &Path) -> Result<&Field<'m>, Stop> {
        let address = std::ptr::from_ref(path).addr();
        let known = match &self.positions {
            None => self.fields.iter().position(|found| found.address == address),
            Some(positions) => positions.get(&address).copied(),
        };
        let position = match known {
            Some(position) => {
                self.meter().charge_binding(self.fields[position].cost).map(|()| position)?
            }
            None => self.find(path, address)?,
        };
        Ok(&self.fields[position].field)
    }

    /// Adds a field, and returns its position.
    #[inline(never)]
    fn find(&mut self, path: &Path, address: usize) -> Result<usize, Stop> {
        let meter = self.meter();
        let allowance = meter.allowance_left();
        self.root(path.root)?;
        if path.root == Root::Headers {
            for name in path.keys.first().map(|key| &key.name).into_iter().chain(&path.whole) {
                self.headers()?.check_depth(name, meter)?;
            }
        }
        if self.fields.last().is_none_or(|last| last.address != UNKEPT) {
            self.fields.push(const { Found { address: UNKEPT, cost: 0, field: Field::Missing } });
        }
        let position = self.fields.len() - 1;
        let (found, start) = (&mut self.fields[position], &self.roots[path.root as usize]);
        found.field = Field::Missing;
        path.reach_into(start.as_ref().ok_or(Stop::Unreadable)?, self.members, &mut found.field)?;
        if let Field::Many { values, .. } = &found.field {
            if self.kept_values + values.len() > KEPT_VALUES {
                return Ok(position);
            }
            self.kept_values += values.len();
        }
        (found.address, found.cost) = (address, allowance - meter.allowance_left());
        if position >= FEW_FIELDS {
            meter.charge_call(price::KEEP_FIELD)?;
            let earlier = || self.fields.iter().map(|found| found.address).zip(0..).collect();
            self.positions.get_or_insert_with(earlier).insert(address, position);
        }
        Ok(position)
    }
}
