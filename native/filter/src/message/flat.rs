//! Following a flat path, which is EventBridge's kind: arrays are flattened to any depth, digits are never a
//! position, and a key with dots may also be nested keys.

use super::demand::Extent;
use super::path::{Field, Segment};
use crate::meter::{Meter, Stop, price};
use crate::value::{Lookup, Value};
use smallvec::SmallVec;
use std::rc::Rc;

/// Fills in `field`, which is missing so far, with values of which none is an array.
pub(crate) fn reach_into<'a>(
    mut keys: &[Segment],
    start: &Value<'a>,
    lookup: &Lookup,
    field: &mut Field<'a>,
) -> Result<(), Stop> {
    // A batch must not match for one of its rows unasked.
    let mut value @ Value::Object(_) = *start else { return Ok(()) };
    while let (Value::Object(object), [key, rest @ ..]) = (value, keys) {
        match lookup.get(object, &key.name)? {
            Some(member) => (value, keys) = (member, rest),
            None if key.name.contains('.') => break,
            None => return Ok(()),
        }
    }
    if keys.is_empty() && value.as_array().is_none() {
        *field = Field::One(value);
        return Ok(());
    }
    let mut values = Vec::new();
    flatten(value, lookup.meter, &mut values)?;
    for key in keys {
        values = members(values, &key.name, lookup)?;
    }
    *field = Field::Many { values: Rc::new(values), missing: false };
    Ok(())
}

/// What each of the objects among `values` has under `name` or else, if that has dots, under its parts.
fn members<'a>(
    mut values: Vec<Value<'a>>,
    mut name: &str,
    lookup: &Lookup,
) -> Result<Vec<Value<'a>>, Stop> {
    let mut found = Vec::new();
    loop {
        let (parts, mut below) = (name.split_once('.'), Vec::new());
        for value in values {
            lookup.meter.charge(price::DESCENT)?;
            let Some(object) = value.as_object() else { continue };
            if let Some(member) = lookup.get(object, name)? {
                flatten(member, lookup.meter, &mut found)?;
            } else if let Some((first, _)) = parts
                && let Some(member) = lookup.get(object, first)?
            {
                flatten(member, lookup.meter, &mut below)?;
            }
        }
        match parts {
            Some((_, rest)) => (values, name) = (below, rest),
            None => return Ok(found),
        }
    }
}

/// Without recursion, as arrays may be nested deeper than the stack allows.
fn flatten<'a>(value: Value<'a>, meter: &Meter, values: &mut Vec<Value<'a>>) -> Result<(), Stop> {
    let (mut open, mut next) = (SmallVec::<_, 2>::new(), Some(value));
    loop {
        meter.charge(price::FLATTEN)?;
        match next {
            Some(Value::Array(array)) => open.push(array.iter()),
            Some(other) => values.push(other),
            None => _ = open.pop(),
        }
        let Some(elements) = open.last_mut() else { return Ok(()) };
        next = elements.next();
    }
}

/// Names what [`reach_into`] can look at. All that is below the first key with dots is read whole.
pub(super) fn each_read(keys: &[Segment], visit: &mut impl FnMut(&[&str], Extent)) {
    let mut names = SmallVec::<&str, 8>::new();
    for key in keys {
        names.push(&key.name);
        if key.name.contains('.') {
            while let Some((first, rest)) = names.last().and_then(|name| name.split_once('.')) {
                visit(&names, Extent::Whole);
                names.pop();
                names.extend([first, rest]);
            }
            break;
        }
    }
    visit(&names, Extent::Whole);
}
