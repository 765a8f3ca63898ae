//! When filters name more paths than a message has, it is cheaper to ask which paths the message
//! has. A signature is a hash of a path that ignores positions and how dots are grouped into
//! keys, so a path can only reach something in a document that has its signature.

use crate::languages::predicate::probe::Probe;
use crate::limits;
use crate::message::path::is_digits;
use crate::meter::{Meter, Stop, price};
use crate::value::{Object, Value, hash};

fn extend(signature: u64, key: &str) -> u64 {
    key.split('.')
        .filter(|part| !is_digits(part))
        .fold(signature, |signature, part| hash((signature, part)))
}

/// One that reads a missing field too has the signature that all documents have.
pub(super) fn of_probe(probe: &Probe) -> u64 {
    let keys = if probe.hashing().is_some() { &[][..] } else { &probe.path.keys };
    keys.iter().fold(0, |signature, key| extend(signature, &key.name))
}

/// Roughly how many signatures a document has, without looking into it.
pub(super) fn estimate(document: Value<'_>) -> usize {
    let members = || document.as_object().map_or(0, Object::len);
    document.tape().map_or_else(members, |tape| tape.nodes() / 2)
}

/// Sorted and distinct. Nothing for a document that is too deep, since a flat path goes through any number of arrays.
pub(super) fn of_document(document: Value<'_>, meter: &Meter) -> Result<Option<Vec<u64>>, Stop> {
    let mut signatures = vec![0];
    match collect(document, 0, limits::PATH_KEYS * 2, meter, &mut signatures) {
        Err(Stop::TooDeep) => return Ok(None),
        outcome => outcome?,
    }
    signatures.sort_unstable();
    signatures.dedup();
    Ok(Some(signatures))
}

fn collect(
    value: Value<'_>,
    prefix: u64,
    levels: usize,
    meter: &Meter,
    all: &mut Vec<u64>,
) -> Result<(), Stop> {
    meter.charge(price::ELEMENT)?;
    match (value, levels.checked_sub(1)) {
        (Value::Array(array), Some(levels)) => {
            array.iter().try_for_each(|element| collect(element, prefix, levels, meter, all))
        }
        (Value::Object(object), Some(levels)) => object.iter().try_for_each(|(key, member)| {
            meter.charge(price::signature(key.len()))?;
            let signature = extend(prefix, key);
            meter.memory.hold(size_of::<u64>())?;
            all.push(signature);
            collect(member, signature, levels, meter, all)
        }),
        (Value::Array(_) | Value::Object(_), None) => Err(Stop::TooDeep),
        _ => Ok(()),
    }
}
