//! Any bytes in any format are read or described. JSON is also compared with serde_json.

#![no_main]

use json_filter::{Literal, Publication, diagnose, search};
use serde_json::{Value, json};

/// serde_json reads `-0` as a float, and we as an integer.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => {
            a == b || (a.as_f64(), b.as_f64()) == (Some(0.0), Some(0.0))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| same(a, b))
        }
        _ => a == b,
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((first, body)) = bytes.split_first() else { return };
    let format = first.wrapping_sub(b'0') % 6;
    let properties = Literal::from(&match format {
        1 => json!({"content_type": "application/msgpack"}),
        2 => json!({"content_type": "application/cbor"}),
        3 => json!({"content_encoding": "utf-16"}),
        4 => json!({"content_encoding": "deflate"}),
        5 => json!({"type": "amqp-1.0"}),
        _ => json!({}),
    });
    let message = Publication { properties: Some(&properties), ..Publication::new(body) };
    let unreadable = diagnose(&message, 1 << 20);
    let ours = unreadable.is_none().then(|| search("@", &message).ok()).flatten();
    let ours = ours.and_then(|text| serde_json::from_str::<Value>(&text).ok());

    let Some(text) =
        str::from_utf8(body).ok().filter(|text| format == 0 && !text.starts_with('\u{feff}'))
    else {
        return;
    };
    if let Ok(theirs) = serde_json::from_str::<Value>(text) {
        assert!(ours.as_ref().is_some_and(|ours| same(ours, &theirs)), "{ours:?} {unreadable:?}");
    } else if !["nan", "inf"].iter().any(|word| text.to_ascii_lowercase().contains(word))
        && !text.contains(|c| c < ' ')
    {
        // Skipping checks the grammar alone, which is all that we ask.
        let is_json = serde_json::from_str::<Box<serde_json::value::RawValue>>(text).is_ok();
        let is_deep =
            unreadable.as_ref().is_some_and(|unreadable| unreadable.cause.contains("deeper"));
        assert!(is_deep || is_json == unreadable.is_none(), "{unreadable:?}");
    }
});
