//! What the engine asks of a message. It asks for each part once, and only if a filter needs it.

pub(crate) mod body;
pub(crate) mod content;
pub(crate) mod demand;
pub(crate) mod flat;
mod lazy_body;
pub(crate) mod path;

use crate::meter::{Budget, Meter, Stop, price};
use crate::value::{Array, Literal, Object, Value};
use bumpalo::Bump;
use std::borrow::Cow;

/// The properties that filters can test.
pub const PROPERTIES: [&str; 12] = [
    "content_type",
    "content_encoding",
    "delivery_mode",
    "priority",
    "correlation_id",
    "reply_to",
    "expiration",
    "message_id",
    "timestamp",
    "type",
    "user_id",
    "app_id",
];

/// A message in its host's own representation. [`Publication`] is a ready-made one.
pub trait Message {
    /// The body as it was published.
    fn body<'m>(&'m self, workspace: Workspace<'m>) -> Result<Body<'m>, Stop>;
    /// The headers.
    fn headers<'m>(&'m self, workspace: Workspace<'m>) -> Result<Headers<'m>, Stop>;
    /// Those of [`PROPERTIES`] that are set, as an object.
    fn properties<'m>(&'m self, workspace: Workspace<'m>) -> Result<Value<'m>, Stop>;
    /// The routing key.
    fn routing_key(&self) -> &[u8];
}

/// A body and the two properties that say how to read it. One that is not set is empty.
#[derive(Clone, Copy, Default)]
#[allow(missing_docs)]
pub struct Body<'m> {
    pub bytes: &'m [u8],
    pub content_type: &'m [u8],
    pub content_encoding: &'m [u8],
}

/// The headers of a message.
#[derive(Clone, Copy)]
pub struct Headers<'m> {
    /// All of them, with null in place of those that are too deep.
    pub table: Object<'m>,
    /// The names of those that pass [`crate::limits::VALUE_DEPTH`].
    pub too_deep: &'m [&'m str],
}

impl Headers<'_> {
    pub(crate) fn check_depth(&self, name: &str, meter: &Meter) -> Result<(), Stop> {
        meter.charge(price::DEEP_HEADER * self.too_deep.len() as u64)?;
        if self.too_deep.contains(&name) { Err(Stop::TooDeep) } else { Ok(()) }
    }
}

/// Memory that lasts for one message, and the account that its conversion is charged to.
#[derive(Clone, Copy)]
pub struct Workspace<'m> {
    pub(crate) arena: &'m Bump,
    pub(crate) meter: &'m Meter<'m>,
    /// The price of reading a body of so many bytes, once it is joined.
    reading: fn(usize) -> u64,
}

impl<'m> Workspace<'m> {
    pub(crate) fn new(arena: &'m Bump, meter: &'m Meter<'m>) -> Self {
        Self { arena, meter, reading: |_| 0 }
    }

    /// Runs `job` with a workspace of its own, and no limit of work.
    pub fn scoped<R>(job: impl FnOnce(Workspace<'_>) -> R) -> R {
        job(Workspace::new(&Bump::new(), &Meter::new(Budget::default())))
    }

    /// Accounts for about `units` nanoseconds of work that is about to be done.
    pub fn charge(self, units: u64) -> Result<(), Stop> {
        self.meter.charge_call(units)
    }

    /// Bytes as text; a stray one becomes U+FFFD.
    pub fn text(self, bytes: &'m [u8]) -> &'m str {
        str::from_utf8(bytes)
            .unwrap_or_else(|_| self.arena.alloc_str(&String::from_utf8_lossy(bytes)))
    }

    pub(crate) fn keep_bytes(self, bytes: Cow<'m, [u8]>) -> &'m [u8] {
        match bytes {
            Cow::Borrowed(bytes) => bytes,
            Cow::Owned(bytes) => self.keep(&bytes),
        }
    }

    /// A copy that lasts as long as the message.
    pub fn keep<T: Copy>(self, items: &[T]) -> &'m [T] {
        self.arena.alloc_slice_copy(items)
    }

    /// The fragments as one slice.
    pub fn join(self, fragments: &[&'m [u8]]) -> Result<&'m [u8], Stop> {
        if let [whole] = fragments {
            return Ok(whole);
        }
        let len = fragments.iter().map(|fragment| fragment.len()).sum();
        // A call that gave up afterwards would be started again, and join them again.
        self.meter.foresee(price::join(len) + (self.reading)(len))?;
        self.charge(price::join(len))?;
        self.meter.memory.hold(len)?;
        let mut joined = bumpalo::collections::Vec::with_capacity_in(len, self.arena);
        fragments.iter().for_each(|fragment| joined.extend_from_slice_copy(fragment));
        Ok(joined.into_bump_slice())
    }

    /// An array of these elements.
    pub fn array(self, elements: &[Value<'m>]) -> Value<'m> {
        Value::Array(Array::Built(self.keep(elements)))
    }
}

/// A message made of plain parts.
#[derive(Clone, Copy, Default)]
pub struct Publication<'a> {
    /// The body as it was published.
    pub body: &'a [u8],
    /// The headers, as an object.
    pub headers: Option<&'a Literal>,
    /// The properties, as an object with the names of [`PROPERTIES`].
    pub properties: Option<&'a Literal>,
    /// The routing key.
    pub routing_key: &'a str,
}

impl<'a> Publication<'a> {
    /// A message that has only a body.
    pub fn new(body: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { body: body.as_ref(), ..Self::default() }
    }
}

fn table(literal: Option<&Literal>) -> Object<'_> {
    literal.and_then(|literal| literal.value().as_object()).unwrap_or(Object::Built(&[]))
}

impl Message for Publication<'_> {
    fn body<'m>(&'m self, _: Workspace<'m>) -> Result<Body<'m>, Stop> {
        let property =
            |name| table(self.properties).get(name).and_then(Value::as_str).unwrap_or("");
        Ok(Body {
            bytes: self.body,
            content_type: property("content_type").as_bytes(),
            content_encoding: property("content_encoding").as_bytes(),
        })
    }

    fn headers<'m>(&'m self, _: Workspace<'m>) -> Result<Headers<'m>, Stop> {
        Ok(Headers { table: table(self.headers), too_deep: &[] })
    }

    fn properties<'m>(&'m self, _: Workspace<'m>) -> Result<Value<'m>, Stop> {
        Ok(Value::Object(table(self.properties)))
    }

    fn routing_key(&self) -> &[u8] {
        self.routing_key.as_bytes()
    }
}
