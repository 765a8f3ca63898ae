//! Bytes to a document. Only this module knows the encodings, the formats and their parsers.

mod amqp;
mod binary;
mod cbor;
mod error;
mod foreign;
mod inflate;
mod json;
mod labels;
mod msgpack;
mod repair;
mod skim;

pub(crate) use error::BodyError;
pub use error::Unreadable;
pub use json::syntax_error;

use crate::limits;
use crate::message::demand::Demand;
use crate::message::{Body, Message, Workspace};
use crate::meter::{Meter, Stop, Verdict, price};
use crate::value::{Tape, Value};
use bumpalo::Bump;
use encoding_rs::{Encoding, UTF_8};
use foreign::Foreign;
use inflate::Compression;
use labels::Format;
use simd_json::{Buffers, Node};
use skim::Skim;
use std::borrow::Cow;

/// A shorter body is parsed sooner than it is skimmed and its excerpt parsed.
const SKIMMED_FROM: usize = 320;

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
        let demand = demand.filter(|demand| !demand.is_whole());
        let reading = if demand.is_some() { price::typical_skim } else { price::parse_json };
        let body = message.body(Workspace { reading, ..workspace })?;
        if let Some(collection) = amqp::collection(body.bytes)
            && is_of_amqp(message.properties(workspace)?)
        {
            return self.parse(collection.into(), Format::Amqp, demand, workspace);
        }
        match self.unpack(&body, demand, workspace) {
            Err(error @ (BodyError::Json(..) | BodyError::Binary(..) | BodyError::Foreign(_))) => {
                Err(Foreign::compression_of(&body, message, workspace)?
                    .map_or(error, BodyError::Foreign))
            }
            outcome => outcome,
        }
    }

    /// A body that seems compressed, and cannot be read so, is tried as it is. But no format starts as gzip does.
    fn unpack<'m>(
        &mut self,
        body: &Body<'m>,
        demand: Option<&Demand>,
        workspace: Workspace<'m>,
    ) -> Result<Document<'m>, BodyError<'m>> {
        let format = body.format();
        // Raw deflate has no first bytes of its own.
        let labelled = || body.has_encoding("deflate").then_some(Compression::Deflate);
        let Some(compression) = Compression::of(body.bytes).or_else(labelled) else {
            return self.parse(body.bytes.into(), format, demand, workspace);
        };
        let inflated = compression.inflate(body.bytes, workspace);
        let error = match inflated
            .and_then(|bytes| self.parse(bytes.into(), format, demand, workspace))
        {
            Err(error)
                if !matches!(error, BodyError::Stopped(_)) && compression != Compression::Gzip =>
            {
                error
            }
            outcome => return outcome,
        };
        let was_never_compressed =
            matches!(error, BodyError::Damaged(_)) && foreign::is_text(body.bytes);
        match self.parse(body.bytes.into(), format, demand, workspace) {
            Err(plain) if !matches!(plain, BodyError::Stopped(_)) && !was_never_compressed => {
                Err(error)
            }
            outcome => outcome,
        }
    }

    fn parse<'m>(
        &mut self,
        bytes: Cow<'m, [u8]>,
        format: Format,
        demand: Option<&Demand>,
        workspace: Workspace<'m>,
    ) -> Result<Document<'m>, BodyError<'m>> {
        let max_body_size = workspace.meter.budget.max_body_size;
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
            Format::Json(charset) => {
                let text = in_utf8(&bytes, charset, workspace)?;
                self.read_json(&text, demand, workspace, &mut tape).map_err(
                    |error| match error {
                        BodyError::Json(text, _) => Foreign::of(&bytes)
                            .filter(|foreign| {
                                charset == UTF_8 || !matches!(foreign, Foreign::WideText)
                            })
                            .map_or(BodyError::Json(text, charset), BodyError::Foreign),
                        other => other,
                    },
                )?;
            }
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

/// The skim knows no other charset. Stray bytes of UTF-8 are left for the parse, which sees less of the body.
fn in_utf8<'b>(
    bytes: &'b [u8],
    charset: &'static Encoding,
    workspace: Workspace<'_>,
) -> Result<Cow<'b, [u8]>, Stop> {
    if charset == UTF_8 {
        return Ok(bytes.into());
    }
    workspace.charge(price::decode(bytes.len()))?;
    workspace.meter.memory.hold(bytes.len() * 3)?;
    Ok(match charset.decode(bytes).0 {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    })
}
