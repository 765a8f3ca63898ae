//! Filters and bodies. A body made for number `n` matches filter `n`, if there is one, and no other.

use json_filter::{Budget, Filter, Language, Message, Publication, Router};
use quamina::{Quamina, QuaminaBuilder};
use serde_json::{Value, json};

/// One filter, as we and as quamina write it.
pub type Pair = (Value, Value);

/// Each with the filter that it matches, if any.
pub type Bodies = Vec<(String, Option<u64>)>;

pub fn three_conditions(n: usize) -> Pair {
    let (customer, region) = (format!("c{n}"), format!("r{}", n % 7));
    // The unique field's name sorts first, which is quamina's best case.
    (
        json!({"rmeta.customer": customer, "rmeta.region": region, "rstatus": "paid"}),
        json!({"rmeta": {"customer": [customer], "region": [region]}, "rstatus": ["paid"]}),
    )
}

pub fn first_field(n: usize) -> Pair {
    (json!({"raccount": format!("a{n}")}), json!({"raccount": [format!("a{n}")]}))
}

pub fn mixed(n: usize) -> Pair {
    let (account, trace, path) = (format!("a{n}"), format!("t{n}"), format!("/p/{n}/"));
    match n % 10 {
        0..5 => three_conditions(n),
        5 | 6 => (json!({"rtrace": trace}), json!({"rtrace": [trace]})),
        7 => (
            json!({"rmeta.amount": {"$gte": n * 10, "$lt": n * 10 + 10}}),
            json!({"rmeta": {"amount": [{"numeric": [">=", n * 10, "<", n * 10 + 10]}]}}),
        ),
        8 => (
            json!({"rmeta.path": {"$startsWith": path}}),
            json!({"rmeta": {"path": [{"prefix": path}]}}),
        ),
        _ => (
            json!({"raccount": account, "rstatus": {"$ne": "void"}}),
            json!({"raccount": [account], "rstatus": [{"anything-but": ["void"]}]}),
        ),
    }
}

/// The filtered fields around `members`: one first, the others late.
pub fn body(n: usize, members: &str) -> String {
    let meta = json!({"customer": format!("c{n}"), "region": format!("r{}", n % 7), "amount": n * 10 + 5, "path": format!("/p/{n}/x")});
    format!(r#"{{"raccount":"a{n}","rstatus":"paid",{members}"rmeta":{meta},"rtrace":"t{n}"}}"#)
}

/// An object's text without its braces, ready for `body`.
pub fn members(object: &Value) -> String {
    let text = object.to_string();
    format!("{},", &text[1..text.len() - 1])
}

fn word(len: usize) -> String {
    (0..len).map(|_| fastrand::lowercase()).collect()
}

pub fn order() -> Value {
    let line = |_| json!({"sku": word(8), "title": word(fastrand::usize(10..30)), "qty": fastrand::u8(1..9), "price": f64::from(fastrand::u16(..)) / 100.0});
    json!({
        "id": fastrand::u64(..1 << 50), "placed": "2026-05-01T10:00:00Z", "gift": fastrand::bool(), "coupon": null,
        "address": {"name": word(14), "street": word(20), "city": "Köln", "zip": fastrand::u32(10_000..99_999)},
        "lines": (0..8).map(line).collect::<Vec<_>>(), "note": format!("\"{}\"\n", word(60)),
    })
}

pub fn router(language: Language, filters: impl Iterator<Item = String>) -> Router<()> {
    let router = Router::new(false);
    router.update(|batch| {
        for (id, text) in (0..).zip(filters) {
            batch.bind(
                id,
                "queue",
                (),
                Ok(Filter::compile(language, &text).expect("a valid filter").into()),
            );
        }
    });
    router
}

pub fn ours(count: usize, shape: fn(usize) -> Pair) -> Router<()> {
    router(Language::Json, (0..count).map(|n| shape(n).0.to_string()))
}

pub fn quamina(count: usize, shape: fn(usize) -> Pair) -> Quamina<u64> {
    let mut quamina =
        QuaminaBuilder::new().with_arena_byte_budget(1 << 40).build().expect("a valid builder");
    for n in 0..count {
        quamina.add_pattern(n as u64, &shape(n).1.to_string()).expect("a valid pattern");
    }
    // It finishes building at the first match.
    quamina.matches_for_event(body(0, "").as_bytes()).expect("a valid event");
    quamina
}

/// Routes, as the NIF does, and checks the answer.
#[inline]
pub fn route(router: &Router<()>, message: &dyn Message, expected: Option<u64>) {
    let snapshot = router.snapshot();
    let routing = snapshot.route(message, Budget::default()).expect("no pause");
    assert!(
        routing.matched.iter().map(|binding| binding.id).eq(expected)
            && routing.troubled.is_empty()
    );
}

/// Bodies of which about half match one of `filters`, with that one's id.
pub fn sample(count: usize, filters: usize, mut members: impl FnMut(usize) -> String) -> Bodies {
    let one = |position| {
        let n = fastrand::usize(..filters * 2);
        (body(n, &members(position)), (n < filters).then_some(n as u64))
    };
    (0..count).map(one).collect()
}

pub fn route_all(router: &Router<()>, bodies: &[(String, Option<u64>)]) {
    bodies.iter().for_each(|(body, expected)| route(router, &Publication::new(body), *expected));
}
