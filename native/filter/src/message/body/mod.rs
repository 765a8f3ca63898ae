//! Bytes to a document. Only this module knows the encodings, the formats and their parsers.

mod amqp;
mod binary;
mod cbor;
mod inflate;
mod json;
mod msgpack;
mod repair;
mod skim;

pub(crate) use json::syntax_error;

use crate::limits;
use crate::message::demand::Demand;
use crate::message::{Body, Message, Workspace};
use crate::meter::{Meter, Stop, Verdict, price};
use crate::value::{Tape, Value};
use bumpalo::Bump;
use serde::Serialize;
use simd_json::{Buffers, Node};
use skim::Skim;
use std::fmt;

/// A shorter body is parsed sooner than it is skimmed and its excerpt parsed.
const SKIMMED_FROM: usize = 320;

/// Why a body cannot be read. It never quotes the body.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unreadable {
    /// What is wrong.
    pub cause: String,
    /// Where, in bytes of the body once it is inflated and decoded.
    pub offset: Option<usize>,
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.offset.map_or(Ok(()), |offset| write!(f, " at byte {offset}"))
    }
}

/// Why there is no document, as far as that is known without the work of describing it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum BodyError<'m> {
    Stopped(Stop),
    TooLarge(usize),
    TooDeep(usize),
    Compression,
    /// The text that is not JSON.
    Json(&'m str),
    /// The format, and the offset at which it broke.
    Binary(&'static str, usize),
}

impl From<Stop> for BodyError<'_> {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl BodyError<'_> {
    pub fn describe(self) -> Unreadable {
        let (cause, offset) = match self {
            Self::Stopped(stop) => (stop.to_string(), None),
            Self::TooLarge(limit) => (format!("larger than the limit of {limit} bytes"), None),
            Self::TooDeep(limit) => (format!("nested deeper than {limit} levels"), None),
            Self::Compression => ("not compressed as its content encoding says".into(), None),
            Self::Json("") => ("empty".into(), Some(0)),
            Self::Json(text) => return json::describe(text),
            Self::Binary(format, offset) => (format!("not valid {format}"), Some(offset)),
        };
        Unreadable { cause, offset }
    }
}

/// A parsed body.
pub(crate) struct Document<'m>(simd_json::Tape<'m>);

impl Document<'_> {
    pub fn tape(&self) -> Tape<'_> {
        Tape::new(&self.0.0)
    }
}

/// The memory that parsing reuses.
pub(crate) struct Parser {
    buffers: Buffers,
    nodes: Vec<Node<'static>>,
    skim: Skim,
}

impl Default for Parser {
    fn default() -> Self {
        Self {
            buffers: Buffers::with_max_depth(0, limits::JSON_DEPTH),
            nodes: Vec::new(),
            skim: Skim::default(),
        }
    }
}

impl Parser {
    /// Without a `demand`, the document is the whole body.
    pub fn read<'m>(
        &mut self,
        message: &'m dyn Message,
        demand: Option<&Demand>,
        workspace: Workspace<'m>,
    ) -> Result<Document<'m>, BodyError<'m>> {
        let max_body_size = workspace.meter.budget.max_body_size;
        let demand = demand.filter(|demand| !demand.is_whole());
        let reading = if demand.is_some() { price::typical_skim } else { price::parse_json };
        let Body { bytes, content_type, content_encoding } =
            message.body(Workspace { reading, ..workspace })?;
        let (format, bytes) = match amqp::collection(bytes) {
            Some(collection) if is_of_amqp(message.properties(workspace)?) => {
                (Format::Amqp, collection.into())
            }
            _ => (
                Format::of(content_type),
                inflate::inflate(bytes, content_encoding, max_body_size, workspace)?,
            ),
        };
        if bytes.len() > max_body_size {
            return Err(BodyError::TooLarge(max_body_size));
        }
        workspace.meter.body_bytes.set(bytes.len());
        let (memory, mut tape) =
            (&workspace.meter.memory, simd_json::Tape(std::mem::take(&mut self.nodes)));
        let held_before = memory.held();
        match format {
            Format::Amqp => binary::read(
                amqp::Amqp::new(&bytes),
                workspace.keep_bytes(bytes),
                workspace,
                &mut tape,
            )?,
            Format::MessagePack => binary::read(
                msgpack::MessagePack,
                workspace.keep_bytes(bytes),
                workspace,
                &mut tape,
            )?,
            Format::Cbor => {
                binary::read(cbor::Cbor, workspace.keep_bytes(bytes), workspace, &mut tape)?
            }
            Format::Json => self.read_json(&bytes, demand, workspace, &mut tape)?,
        }
        // The worst case was held. Few bodies are that, and filters may yet run for long.
        if memory.held() - held_before > limits::UNRESERVED_BYTES * 4 {
            *self = Self::default();
            let kept = workspace.arena.allocated_bytes() + size_of_val(&*tape.0);
            memory.release(memory.held().saturating_sub(kept))?;
        }
        Ok(Document(tape))
    }

    fn read_json<'m>(
        &mut self,
        bytes: &[u8],
        demand: Option<&Demand>,
        workspace: Workspace<'m>,
        tape: &mut simd_json::Tape<'m>,
    ) -> Result<(), BodyError<'m>> {
        if let Some(demand) = demand.filter(|_| bytes.len() >= SKIMMED_FROM)
            && let Some(excerpt) = self.skim.excerpt(bytes, demand, workspace.meter)?
        {
            match json::read_bytes(excerpt, &mut self.buffers, workspace, tape) {
                Ok(()) => {
                    self.skim.restore_sizes(&mut tape.0);
                    return Ok(());
                }
                Err(stopped @ BodyError::Stopped(_)) => return Err(stopped),
                // Only the whole body can be called unreadable.
                Err(_) => debug_assert!(false, "the parser refused an excerpt"),
            }
        }
        json::read_bytes(bytes, &mut self.buffers, workspace, tape)
    }

    /// Gives `read` the JSON that one binding found in a string, at that binding's expense. A
    /// string that is not JSON is false.
    #[inline(never)] // Keeps its frame out of a recursion.
    pub fn with_embedded(
        text: &str,
        meter: &Meter,
        read: impl FnOnce(Tape<'_>) -> Verdict,
    ) -> Verdict {
        meter.charge(price::embedded_json(text.len()))?;
        meter.memory.holding(text.len() * json::MEMORY_PER_BYTE, || {
            let (arena, mut tape) = (Bump::new(), simd_json::Tape(Vec::new()));
            let workspace = Workspace::new(&arena, meter);
            let parsed = json::read(text, &mut Self::default().buffers, workspace, &mut tape);
            match parsed {
                Ok(()) => read(Tape::new(&tape.0)),
                Err(BodyError::Stopped(stop)) => Err(stop),
                Err(BodyError::TooDeep(_)) => Err(Stop::TooDeep),
                Err(_) => Ok(false),
            }
        })
    }

    /// Keeps a document's memory for the next one.
    pub fn recycle(&mut self, document: Document<'_>) {
        self.nodes = document.0.reset().0;
    }

    /// Without the buffers of simd-json.
    pub fn bytes(&self) -> usize {
        self.nodes.capacity() * size_of::<Node>() + self.skim.bytes()
    }
}

/// The broker marks a body that it has left as AMQP 1.0 encoded it.
fn is_of_amqp(properties: Value<'_>) -> bool {
    properties.as_object().and_then(|properties| properties.get("type")?.as_str())
        == Some("amqp-1.0")
}

enum Format {
    Amqp,
    Json,
    MessagePack,
    Cbor,
}

impl Format {
    fn of(content_type: &[u8]) -> Self {
        let name = content_type.split(|b| *b == b';').next().unwrap_or_default().trim_ascii();
        let is = |known: &str| name.eq_ignore_ascii_case(known.as_bytes());
        if is("application/msgpack") || is("application/x-msgpack") || is("application/vnd.msgpack")
        {
            Self::MessagePack
        } else if is("application/cbor")
            || name.last_chunk::<5>().is_some_and(|end| end.eq_ignore_ascii_case(b"+cbor"))
        {
            Self::Cbor
        } else {
            Self::Json
        }
    }
}
