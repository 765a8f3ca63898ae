//! Many filters on one long field, at the cost of going through it once.
//!
//! A *digest* holds the distinct things that a test would try in a field. To judge a condition, its
//! keys, the same that the index uses, pick out the few of those that may pass. The evaluator then
//! decides on them as ever.

mod column;
mod items;
mod payment;

use super::cast::Cast;
use super::eval::{Nested, Reader, Subject};
use super::probe::Probe;
use super::{Condition, Predicate, Test, keys};
use crate::interner::{Id, Interned};
use crate::limits;
use crate::message::content::Content;
use crate::message::path::{Field, Path};
use crate::meter::{Meter, Stop, Verdict, any_charged, or, price};
use crate::value::{Lookup, Value};
use bumpalo::Bump;
use column::Column;
use foldhash::HashMap;
use items::Items;
use payment::{Payer, Shared};
use std::ops::Range;

const LONG_ARRAY: usize = 64;
const LONG_TEXT: usize = 1024;
/// So few items are tried without asking for fewer.
const FEW_ITEMS: usize = 4;

/// Whether a digest can be of use.
#[inline(always)] // Keeps values in registers.
pub(super) fn is_long(field: &Field<'_>, condition: &Condition) -> bool {
    let is_cast = || matches!(condition.test, Test::Within(..));
    match field {
        Field::One(Value::String(text)) => text.len() >= LONG_TEXT && is_cast(),
        Field::One(Value::Array(array)) => {
            array.len() >= LONG_ARRAY && condition.path.spreads() || is_cast()
        }
        Field::One(_) | Field::Missing => false,
        Field::Many { values, .. } => {
            values.len() >= LONG_ARRAY || is_cast() || values.iter().any(|value| !value.is_scalar())
        }
    }
}

/// The digests of one message, and the binding that is using them.
pub(crate) struct Digesting<'d> {
    digests: Digests<'d>,
    payer: Payer<'d>,
}

/// Visits each of `bindings` with the digests that earlier ones made, as far as they fit the limit.
pub(crate) fn for_each<'m, T>(
    content: &mut Content<'m>,
    bindings: impl IntoIterator<Item = T>,
    mut visit: impl FnMut(T, &mut Reader<'_, 'm, '_>) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let (mut bindings, meter) = (bindings.into_iter().peekable(), content.meter());
    while bindings.peek().is_some() {
        let arena = Bump::new();
        let mut digesting =
            Digesting { digests: Digests::default(), payer: Payer::new(&arena, meter) };
        while digesting.payer.held() <= limits::digest_bytes(meter.body_bytes.get())
            && let Some(binding) = bindings.next()
        {
            digesting.payer.next_binding();
            visit(binding, &mut Reader::new(content, Some(&mut digesting)))?;
        }
        meter.memory.release(digesting.payer.held())?;
    }
    Ok(())
}

/// As [`Condition::holds`], for a long field of a message.
#[inline(never)] // Keeps the way of short fields short.
pub(super) fn holds<'d>(
    digesting: Option<&mut Digesting<'d>>,
    condition: &Condition,
    field: &Field<'d>,
    lookup: &Lookup,
) -> Verdict {
    let Some(Digesting { digests, payer }) = digesting else {
        return condition.holds(field, lookup);
    };
    if condition.path.root.is_body() {
        payer.count_body();
    }
    digests.holds(condition, field, lookup, payer)
}

/// Those of a message, or of one large item.
#[derive(Default)]
struct Digests<'d>(HashMap<(Id<Path>, Option<Cast>), Shared<Digest<'d>>>);

struct Digest<'d> {
    items: Items<'d>,
    columns: HashMap<Interned<Probe>, Shared<Column>>,
    /// By their positions, the large items that were tried.
    large: HashMap<u32, Large<'d>>,
}

/// An item that may have long fields of its own.
struct Large<'d> {
    lookup: Lookup<'d>,
    fields: HashMap<Id<Path>, Shared<Field<'d>>>,
    digests: Digests<'d>,
}

impl<'d> Digests<'d> {
    /// As [`Condition::holds`].
    fn holds(
        &mut self,
        condition: &Condition,
        field: &Field<'d>,
        lookup: &Lookup,
        payer: &Payer<'d>,
    ) -> Verdict {
        let of_itself;
        let (cast, of_item) = match &condition.test {
            Test::Within(cast, inner) => (Some(*cast), &**inner),
            // These are about the field as a whole.
            Test::Exists | Test::Size(_) | Test::Bucket(_) => {
                return condition.holds(field, lookup);
            }
            test if test.passes_by_absence(field) => return condition.holds(field, lookup),
            test => {
                let (path, test) = (Path::itself().clone(), test.clone());
                of_itself =
                    Predicate::Condition(Condition { path, test, negated: false, offset: 0 });
                (None, &of_itself)
            }
        };
        lookup.meter.charge(price::FIND_DIGEST)?;
        let make = || {
            let items = Items::of(field, condition.path.spreads(), cast, lookup, payer)?;
            Ok(Digest { items, columns: HashMap::default(), large: HashMap::default() })
        };
        match self.0.entry((condition.path.id(), cast)).or_default().get(payer, make)? {
            Some(digest) => Ok(digest.any(of_item, lookup, payer)? != condition.negated),
            None => condition.holds(field, lookup),
        }
    }
}

impl<'d> Digest<'d> {
    /// Whether the predicate holds on any item.
    fn any(&mut self, predicate: &Predicate, lookup: &Lookup, payer: &Payer<'d>) -> Verdict {
        let (meter, picks) = (lookup.meter, self.pick(predicate, lookup, payer)?);
        let Self { items, columns, large } = self;
        let mut test = |position: u32| match items.get(position) {
            (item, false) => predicate.holds(&mut Nested(item, lookup), meter),
            (item, true) => {
                let large = large.entry(position).or_insert_with(|| Large::new(item, payer.meter));
                predicate.holds(&mut Inside { item, large, payer }, meter)
            }
        };
        let found = match picks {
            None => any_charged(meter, 0..items.len() as u32, test),
            Some(picks) => any_charged(meter, picks, |(probe, rows)| {
                let column = columns[&probe].made().expect("it was picked from");
                any_charged(meter, column.positions(rows), &mut test)
            }),
        };
        or(found, || items.unknown.map_or(Ok(false), Err))
    }

    /// Rows of columns that have all the items on which the predicate may hold, if those are
    /// fewer than the items.
    fn pick(
        &mut self,
        predicate: &Predicate,
        lookup: &Lookup,
        payer: &Payer<'d>,
    ) -> Result<Option<Vec<Pick>>, Stop> {
        let (meter, count) = (lookup.meter, self.items.len());
        if count <= FEW_ITEMS {
            return Ok(None);
        }
        let size = predicate.size() as u64;
        meter.charge(price::NODE * size)?;
        if price::KEY * size > self.items.weight * price::NODE {
            return Ok(None);
        }
        meter.charge(price::KEY * size)?;
        let sequences = keys::sequences(predicate, keys::Windows::Unused);
        meter.charge(price::KEY * sequences.iter().map(Vec::len).sum::<usize>() as u64)?;
        let (mut picks, mut total) = (Vec::new(), 0);
        for sequence in sequences {
            let mut best: Option<(usize, Pick)> = None;
            for key in sequence {
                let make = || Column::of(&self.items, &key.probe, lookup, payer);
                let Some(column) =
                    self.columns.entry(key.probe.clone()).or_default().get(payer, make)?
                else {
                    continue;
                };
                let rows = column.rows(&key.wanted);
                let count = column.count(&rows);
                if best.as_ref().is_none_or(|(fewest, _)| count < *fewest) {
                    best = Some((count, (key.probe, rows)));
                }
                if count <= FEW_ITEMS {
                    break;
                }
            }
            let Some((fewest, pick)) = best else { return Ok(None) };
            total += fewest;
            picks.push(pick);
        }
        Ok((total < count).then_some(picks))
    }
}

/// A column, and some of its rows.
type Pick = (Interned<Probe>, Range<usize>);

impl<'d> Large<'d> {
    fn new(item: Value<'d>, meter: &'d Meter<'d>) -> Self {
        Self {
            lookup: Lookup::within(item, meter),
            fields: HashMap::default(),
            digests: Digests::default(),
        }
    }
}

/// A large item as a subject.
struct Inside<'i, 'd> {
    item: Value<'d>,
    large: &'i mut Large<'d>,
    payer: &'i Payer<'d>,
}

impl Subject for Inside<'_, '_> {
    fn condition(&mut self, condition: &Condition) -> Verdict {
        let (Large { lookup, fields, digests }, payer) = (&mut *self.large, self.payer);
        lookup.meter.charge(price::FIND_DIGEST)?;
        let reach = || {
            let field = condition.path.reach(self.item, lookup)?;
            payer.hold(size_of_val(field.values())).map(|()| field)
        };
        match fields.entry(condition.path.id()).or_default().get(payer, reach)? {
            Some(field) if is_long(field, condition) => {
                digests.holds(condition, field, lookup, payer)
            }
            Some(field) => condition.holds(field, lookup),
            None => Nested(self.item, lookup).condition(condition),
        }
    }
}
