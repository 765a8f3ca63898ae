//! The broker's terms for AMQP 0-9-1 messages and tables, as the engine's values.

use crate::atoms;
use json_filter::limits::VALUE_DEPTH;
use json_filter::{
    ARGUMENT_PREFIX, Body, Headers, Message, Number, Object, PROPERTIES, Refusal, Stop, Value,
    Workspace,
};
use rustler::{Atom, Binary, Decoder, ListIterator, NifResult, Term};
use smallvec::SmallVec;
use std::cell::Cell;

/// Decoding one term through the VM's interface.
const TERM_COST: u64 = 150;
/// Where `headers` is among the fields of `#'P_basic'{}`. The others are in the engine's order.
const HEADERS_FIELD: usize = 2;

fn bytes<'a>(term: Term<'a>) -> Option<&'a [u8]> {
    Binary::from_term(term).ok().map(|binary| binary.as_slice())
}

/// Anything but a list, such as `undefined`, has no items.
fn items(term: Term<'_>) -> impl Iterator<Item = Term<'_>> {
    term.decode::<ListIterator>().into_iter().flatten()
}

/// Skips what is not a field: MQTT stores a record among a binding's arguments.
fn field<'a>(term: Term<'a>) -> Option<(&'a [u8], Atom, Term<'a>)> {
    let (name, kind, value) = term.decode().ok()?;
    Some((bytes(name)?, kind, value))
}

struct Converter<'m> {
    workspace: Workspace<'m>,
    /// Whether a stray byte has become U+FFFD.
    lossy: Cell<bool>,
}

impl<'m> Converter<'m> {
    fn new(workspace: Workspace<'m>) -> Self {
        Self { workspace, lossy: Cell::new(false) }
    }

    fn text(&self, bytes: &'m [u8]) -> Result<&'m str, Stop> {
        self.workspace.charge(bytes.len() as u64 * 4)?;
        let text = self.workspace.text(bytes);
        self.lossy.set(self.lossy.get() || text.as_ptr() != bytes.as_ptr() && !bytes.is_empty());
        Ok(text)
    }

    fn scalar<'a: 'm>(&self, term: Term<'a>) -> Result<Value<'m>, Stop> {
        if let Some(bytes) = bytes(term) {
            return self.text(bytes).map(Value::String);
        }
        let signed = || term.decode::<i64>().map(i128::from);
        let integer = signed().or_else(|_| term.decode::<u64>().map(i128::from));
        let number = integer
            .map(|n| Value::Number(Number::integer(n)))
            .or_else(|_| term.decode().map(Value::float));
        Ok(number.or_else(|_| term.decode().map(Value::Bool)).unwrap_or(Value::Null))
    }

    fn value<'a: 'm>(&self, kind: Atom, term: Term<'a>, levels: usize) -> Result<Value<'m>, Stop> {
        if kind == atoms::table() {
            let levels = levels.checked_sub(1).ok_or(Stop::TooDeep)?;
            self.table(term, |_, kind, value| self.value(kind, value, levels)).map(Value::Object)
        } else if kind == atoms::array() {
            let levels = levels.checked_sub(1).ok_or(Stop::TooDeep)?;
            let mut elements = Vec::new();
            for item in items(term) {
                self.workspace.charge(TERM_COST)?;
                elements
                    .push(item.decode().map_or(Ok(Value::Null), |(kind, value)| {
                        self.value(kind, value, levels)
                    })?);
            }
            Ok(self.workspace.array(&elements))
        } else if kind == atoms::decimal() {
            // The protocol's digits are signed, but the broker reads them as unsigned.
            let number = |(places, digits): (u8, i64)| {
                Number::decimal((digits as i32).into(), -i32::from(places))
            };
            Ok(term.decode().map(number).map_or(Value::Null, Value::Number))
        } else {
            self.scalar(term)
        }
    }

    fn table<'a: 'm>(
        &self,
        term: Term<'a>,
        mut convert: impl FnMut(&'m str, Atom, Term<'a>) -> Result<Value<'m>, Stop>,
    ) -> Result<Object<'m>, Stop> {
        let mut members = Vec::new();
        for item in items(term) {
            self.workspace.charge(TERM_COST)?;
            if let Some((name, kind, value)) = field(item) {
                let name = self.text(name)?;
                members.push((name, convert(name, kind, value)?));
            }
        }
        Ok(Object::Built(self.workspace.keep(&members)))
    }
}

/// Gives `read` the `x-json-` arguments of a binding or an resource.
pub fn with_arguments<R>(
    table: Term<'_>,
    read: impl FnOnce(&[(&str, Value<'_>)]) -> Result<R, Refusal>,
) -> Result<R, Refusal> {
    Workspace::scoped(|workspace| {
        let mut arguments = Vec::new();
        for (name, kind, value) in items(table).filter_map(field) {
            if name.starts_with(ARGUMENT_PREFIX.as_bytes()) {
                let (name, converter) =
                    (workspace.text(workspace.keep(name)), Converter::new(workspace));
                match converter.value(kind, value, VALUE_DEPTH) {
                    Ok(_) if converter.lossy.get() => return Err(Refusal::not_utf8(name)),
                    Ok(value) => arguments.push((name, value)),
                    Err(stop) => return Err(Refusal::too_much(name, stop)),
                }
            }
        }
        read(&arguments)
    })
}

/// `rabbit_json_message:t()`.
pub struct AmqpMessage<'a> {
    fragments: Term<'a>,
    /// `#'P_basic'{}`, with its tag.
    record: Vec<Term<'a>>,
    routing_key: &'a [u8],
}

impl<'a> Decoder<'a> for AmqpMessage<'a> {
    fn decode(term: Term<'a>) -> NifResult<Self> {
        let (fragments, record, routing_key): (Term, Term, Binary) = term.decode()?;
        let record = rustler::types::tuple::get_tuple(record)?;
        if record.len() < PROPERTIES.len() + 2 {
            return Err(rustler::Error::BadArg);
        }
        Ok(Self { fragments, record, routing_key: routing_key.as_slice() })
    }
}

impl Message for AmqpMessage<'_> {
    fn body<'m>(&'m self, workspace: Workspace<'m>) -> Result<Body<'m>, Stop> {
        let mut fragments = SmallVec::<&[u8], 4>::new();
        for fragment in items(self.fragments) {
            workspace.charge(TERM_COST)?;
            fragments.push(bytes(fragment).unwrap_or_default());
        }
        let [content_type, content_encoding] =
            [1, 2].map(|field| bytes(self.record[field]).unwrap_or_default());
        Ok(Body { bytes: workspace.join(&fragments)?, content_type, content_encoding })
    }

    fn headers<'m>(&'m self, workspace: Workspace<'m>) -> Result<Headers<'m>, Stop> {
        let (converter, mut too_deep) = (Converter::new(workspace), Vec::new());
        let table = converter.table(self.record[1 + HEADERS_FIELD], |name, kind, value| {
            match converter.value(kind, value, VALUE_DEPTH) {
                Err(Stop::TooDeep) => too_deep.push(name),
                other => return other,
            }
            Ok(Value::Null)
        })?;
        Ok(Headers { table, too_deep: workspace.keep(&too_deep) })
    }

    fn properties<'m>(&'m self, workspace: Workspace<'m>) -> Result<Value<'m>, Stop> {
        let converter = Converter::new(workspace);
        let (before, after) = self.record[1..].split_at(HEADERS_FIELD);
        let mut set = SmallVec::<_, { PROPERTIES.len() }>::new();
        for (name, term) in PROPERTIES.into_iter().zip(before.iter().chain(&after[1..])) {
            if !term.is_atom() {
                set.push((name, converter.scalar(*term)?));
            }
        }
        Ok(Value::Object(Object::Built(workspace.keep(&set))))
    }

    fn routing_key(&self) -> &[u8] {
        self.routing_key
    }
}
