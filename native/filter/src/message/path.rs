//! Where a field is, and how to get there.

use super::demand::Extent;
use super::flat;
use crate::interner::{Intern, Interned, Interner};
use crate::meter::{Stop, footprint, price};
use crate::value::{Lookup, Value};
use compact_str::CompactString;
use smallvec::SmallVec;
use std::fmt;
use std::rc::Rc;
use std::sync::LazyLock;

/// What a path starts from. The first four are the parts of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Root {
    Body,
    Headers,
    Properties,
    RoutingKey,
    /// What the enclosing clause or operators are applied to: an element, embedded JSON, a subscriber.
    Nested,
}

impl Root {
    pub const COUNT: usize = Self::Nested as usize + 1;

    pub fn is_body(self) -> bool {
        self == Self::Body
    }
}

/// One key of a path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Segment {
    pub name: CompactString,
    /// What the name means to an array.
    position: Option<usize>,
}

impl Segment {
    fn new(name: CompactString) -> Self {
        let plain = is_digits(&name) && (name.len() == 1 || !name.starts_with('0'));
        Self { position: plain.then(|| name.parse().unwrap_or(usize::MAX)), name }
    }
}

pub(crate) fn is_digits(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|b| b.is_ascii_digit())
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Path {
    pub root: Root,
    pub keys: Box<[Segment]>,
    /// The dotted text, which is tried first as a single key.
    pub whole: Option<CompactString>,
    /// Whether it is followed as [`flat`] says.
    pub is_flat: bool,
}

impl Intern for Path {
    type Key = Self;

    fn key(&self) -> &Self {
        self
    }

    fn heap_bytes(&self) -> usize {
        footprint::list(&self.keys, |key| footprint::text(&key.name))
            + self.whole.as_ref().map_or(0, footprint::text)
    }

    fn interner() -> &'static Interner<Self> {
        static ALL: Interner<Path> = Interner::new();
        &ALL
    }
}

/// What a path reaches in one message.
#[derive(Clone)]
pub(crate) enum Field<'a> {
    Missing,
    One(Value<'a>),
    /// Through an array, some of whose objects may have lacked the rest of the path.
    Many {
        values: Rc<Vec<Value<'a>>>,
        missing: bool,
    },
}

impl<'a> Field<'a> {
    pub fn values(&self) -> &[Value<'a>] {
        match self {
            Self::Missing => &[],
            Self::One(value) => std::slice::from_ref(value),
            Self::Many { values, .. } => values,
        }
    }

    pub fn has_missing(&self) -> bool {
        matches!(self, Self::Missing | Self::Many { missing: true, .. })
    }
}

impl Path {
    /// A path of exactly these keys.
    pub fn of<'k>(root: Root, keys: impl IntoIterator<Item = &'k str>) -> Self {
        Self {
            root,
            keys: keys.into_iter().map(|key| Segment::new(key.into())).collect(),
            whole: None,
            is_flat: false,
        }
    }

    /// The path of a value to itself.
    pub fn itself() -> &'static Interned<Self> {
        static ITSELF: LazyLock<Interned<Path>> =
            LazyLock::new(|| Interned::unshared(Path::of(Root::Nested, [])));
        &ITSELF
    }

    /// Whether an array that the path reaches also stands for its elements. A batch does not, nor does an element.
    pub fn spreads(&self) -> bool {
        !self.keys.is_empty()
    }

    /// Names what [`Path::reach`] can look at in a body.
    pub fn each_read(&self, visit: &mut impl FnMut(&[&str], Extent)) {
        if self.is_flat {
            flat::each_read(&self.keys, visit);
        } else if self.root.is_body() {
            visit(
                &self.keys.iter().map(|key| key.name.as_str()).collect::<SmallVec<_, 8>>(),
                Extent::Whole,
            );
            self.whole.iter().for_each(|whole| visit(&[whole], Extent::Whole));
        }
    }

    pub fn reach<'a>(&self, start: Value<'a>, lookup: &Lookup) -> Result<Field<'a>, Stop> {
        let mut field = Field::Missing;
        self.reach_into(&start, lookup, &mut field).map(|()| field)
    }

    /// Fills in `field`, which is missing so far.
    #[inline(always)] // Keeps values in registers.
    pub fn reach_into<'a>(
        &self,
        start: &Value<'a>,
        lookup: &Lookup,
        field: &mut Field<'a>,
    ) -> Result<(), Stop> {
        if self.is_flat {
            return flat::reach_into(&self.keys, start, lookup, field);
        }
        let (mut value, mut keys) = match (start, &self.whole, &*self.keys) {
            (Value::Object(object), Some(whole), [first, rest @ ..]) => {
                match lookup.slots(*object, [whole, &first.name])? {
                    [Some(slot), _] => (object.value_at(slot), &[][..]),
                    [None, Some(slot)] => (object.value_at(slot), rest),
                    [None, None] => return Ok(()),
                }
            }
            // A batch must not match for one of its rows unasked.
            (Value::Array(_), _, [Segment { position: None, .. }, ..]) => return Ok(()),
            (_, _, keys) => (*start, keys),
        };
        if !descend(&mut value, &mut keys, lookup)? {
            return Ok(());
        }
        if keys.is_empty() {
            *field = Field::One(value);
        } else {
            let mut values = Vec::new();
            let missing = spread(value, keys, lookup, &mut values)?;
            *field = Field::Many { values: Rc::new(values), missing };
        }
        Ok(())
    }
}

/// Follows keys while each leads to one value, and stops at an array that passes the rest on.
/// False if something is missing on the way.
#[inline(always)] // Keeps values in registers.
fn descend(value: &mut Value<'_>, keys: &mut &[Segment], lookup: &Lookup) -> Result<bool, Stop> {
    while let [key, rest @ ..] = *keys {
        match (*value, key.position) {
            (Value::Object(object), _) => match lookup.slots(object, [&key.name])? {
                [Some(slot)] => *value = object.value_at(slot),
                [None] => return Ok(false),
            },
            (Value::Array(array), Some(position)) => match array.get(position, lookup.meter)? {
                Some(element) => *value = element,
                None => return Ok(false),
            },
            (Value::Array(_), None) => break,
            _ => return Ok(false),
        }
        *keys = rest;
    }
    Ok(true)
}

/// Collects what `keys` reach in each object of `array`, and tells whether any lacked it.
fn spread<'a>(
    array: Value<'a>,
    keys: &[Segment],
    lookup: &Lookup,
    values: &mut Vec<Value<'a>>,
) -> Result<bool, Stop> {
    let mut missing = false;
    for element in array.as_array().into_iter().flat_map(|array| array.iter()) {
        lookup.meter.charge(price::ELEMENT)?;
        if let Value::Object(_) = element {
            lookup.meter.charge(price::DESCENT)?;
            let (mut value, mut rest) = (element, keys);
            match (descend(&mut value, &mut rest, lookup)?, rest) {
                (false, _) => missing = true,
                (true, []) => values.push(value),
                (true, _) => missing |= spread(value, rest, lookup, values)?,
            }
        }
    }
    Ok(missing)
}

/// A key as it is written in a path.
pub(crate) fn escape(key: &str) -> String {
    key.replace('\\', r"\\").replace('.', r"\.")
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let root = match self.root {
            Root::Headers => Some("$headers"),
            Root::Properties => Some("$properties"),
            Root::RoutingKey => Some("$routingKey"),
            _ => None,
        };
        let keys = self
            .keys
            .iter()
            .map(|key| if self.is_flat { key.name.to_string() } else { escape(&key.name) });
        f.write_str(&root.map(String::from).into_iter().chain(keys).collect::<Vec<_>>().join("."))
    }
}
