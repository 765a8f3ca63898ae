//! A probe is a way to read lookup keys out of a message.

use crate::interner::{Intern, Interned, Interner};
use crate::languages::predicate::bucket::Hashing;
use crate::languages::predicate::cast::{self, Cast, any_candidate};
use crate::languages::predicate::interval::{Bound, Interval};
use crate::message::path::{Field, Path};
use crate::meter::{Meter, Stop, Verdict, footprint, price};
use crate::value::{Lookup, Value, hash};
use ipnet::IpNet;
use smallvec::SmallVec;
use std::cmp::Ordering;

/// What is taken from each candidate. The order is that of likely selectivity, in which a
/// filter's keys are sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Reading {
    Value,
    /// So many bytes from the start. A prefix is thus an equality, with one probe per length.
    Prefix(usize),
    Suffix(usize),
    /// The network of so many bits around an address.
    Network(u8),
    /// The bucket of the field as a whole, which it has even if it is missing.
    Bucket(Hashing),
    /// The interval from a field's least number to its greatest.
    Numbers,
    Strings,
    /// So many bytes from each place in a string. A substring is thus a few equalities.
    Window(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Probe {
    pub reading: Reading,
    pub path: Interned<Path>,
    /// Each cast is applied to the field so far, and its path followed in what that gives.
    pub casts: Vec<(Cast, Interned<Path>)>,
}

impl Intern for Probe {
    type Key = Self;

    fn key(&self) -> &Self {
        self
    }

    fn heap_bytes(&self) -> usize {
        footprint::list(&self.casts, |_| 0)
    }

    fn interner() -> &'static Interner<Self> {
        static ALL: Interner<Probe> = Interner::new();
        &ALL
    }
}

/// One thing that a probe read. All are of one kind, as its reading has it.
pub(crate) enum Read {
    Hash(u64),
    Span(Interval),
}

/// All that a probe read, sorted and disjoint.
#[derive(Clone, Default)]
pub(crate) struct Readout {
    pub hashes: SmallVec<u64, 2>,
    pub spans: SmallVec<Interval, 1>,
}

impl Reading {
    /// The hash that a value is filed under, whether it comes from a filter or from a message.
    #[inline(always)] // Keeps values in registers.
    pub fn hash_of(self, value: &Value<'_>, meter: &Meter) -> Result<Option<u64>, Stop> {
        meter.charge(price::HASH + value.cost())?;
        let bytes = value.as_str().map(str::as_bytes);
        Ok(match self {
            Self::Prefix(len) => bytes.and_then(|bytes| bytes.get(..len)).map(hash),
            Self::Suffix(len) => {
                bytes.and_then(|bytes| bytes.get(bytes.len().checked_sub(len)?..)).map(hash)
            }
            Self::Network(bits) => cast::address(*value, meter)?
                .and_then(|address| IpNet::new(address, bits).ok())
                .map(network_hash),
            _ => value.scalar_hash(),
        })
    }

    pub fn is_window(self) -> bool {
        matches!(self, Self::Window(_))
    }

    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Numbers | Self::Strings)
    }

    pub fn ordering(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Number(_) => Some(Self::Numbers),
            Value::String(_) => Some(Self::Strings),
            _ => None,
        }
    }
}

pub(crate) fn network_hash(network: IpNet) -> u64 {
    hash(network.trunc())
}

impl Probe {
    /// How it hashes the field itself, if so. No other probe reads anything in a missing field.
    pub fn hashing(&self) -> Option<Hashing> {
        if let (Reading::Bucket(hashing), []) = (self.reading, &self.casts[..]) {
            Some(hashing)
        } else {
            None
        }
    }

    pub fn read(&self, field: &Field<'_>, lookup: &Lookup) -> Result<Readout, Stop> {
        let (mut readout, memory) = (Readout::default(), &lookup.meter.memory);
        let mut keep = |read| {
            match read {
                Read::Hash(hash) if readout.hashes.last() == Some(&hash) => return Ok(()),
                Read::Hash(hash) => readout.hashes.push(hash),
                Read::Span(span) => readout.spans.push(span),
            }
            memory.hold(if self.reading.is_ordered() {
                size_of::<Interval>()
            } else {
                size_of::<u64>()
            })
        };
        self.each(field, lookup, &mut keep)?;
        readout.hashes.sort_unstable();
        readout.hashes.dedup();
        Interval::merge(&mut readout.spans);
        Ok(readout)
    }

    /// Visits what the probe reads, as it comes.
    pub fn each(
        &self,
        field: &Field<'_>,
        lookup: &Lookup,
        visit: &mut impl FnMut(Read) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.gather(field, &self.path, &self.casts, lookup, visit).map(drop)
    }

    /// Never says true, so that the evaluator's own loops visit everything.
    fn gather(
        &self,
        field: &Field<'_>,
        path: &Path,
        casts: &[(Cast, Interned<Path>)],
        lookup: &Lookup,
        visit: &mut impl FnMut(Read) -> Result<(), Stop>,
    ) -> Verdict {
        let meter = lookup.meter;
        if let [(cast, inner), rest @ ..] = casts {
            return cast.any(field, path.spreads(), lookup, &mut |value, lookup| {
                meter.charge(price::NODE)?;
                self.gather(&inner.reach(value, lookup)?, inner, rest, lookup, visit)
            });
        }
        if let Reading::Bucket(hashing) = self.reading {
            return visit(Read::Hash(hash(hashing.bucket(field, meter)?))).map(|()| false);
        }
        // Two bounds may be met by different candidates, so the whole span counts.
        let mut extremes: Option<(Value, Value)> = None;
        any_candidate(field, path.spreads(), meter, |value| {
            if let Reading::Window(len) = self.reading {
                for window in value.as_str().unwrap_or_default().as_bytes().windows(len) {
                    meter.charge(price::WINDOW)?;
                    visit(Read::Hash(hash(window)))?;
                }
            } else if !self.reading.is_ordered() {
                self.reading.hash_of(&value, meter)?.map(Read::Hash).map_or(Ok(()), &mut *visit)?;
            } else if Reading::ordering(value) == Some(self.reading) {
                meter.charge(value.cost())?;
                let (least, greatest) = extremes.get_or_insert((value, value));
                match (value.order(*least), value.order(*greatest)) {
                    (Some(Ordering::Less), _) => *least = value,
                    (_, Some(Ordering::Greater)) => *greatest = value,
                    _ => {}
                }
            }
            Ok(false)
        })?;
        if let Some((least, greatest)) = extremes {
            meter.charge(price::INTERVAL + least.cost() + greatest.cost())?;
            visit(Read::Span(Interval { low: Bound::of(least), high: Bound::of(greatest) }))?;
        }
        Ok(false)
    }
}
