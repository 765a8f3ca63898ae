//! Counts, not times: what a message costs must not grow with the number of filters.

use crate::support::*;
use json_filter::{Budget, Filter, Language, Publication};
use serde_json::{Value as Json, json};

/// `shape(n)` is filter number `n`, and a document that it matches. It serves as body and headers.
fn stays_flat(language: Language, shape: impl Fn(u32) -> (Json, Json)) {
    for size in [100, 100_000] {
        let text = |filter: Json| filter.as_str().map_or(filter.to_string(), String::from);
        let router =
            router_of((0..size).map(|n| Filter::compile(language, &text(shape(n).0)).unwrap()));
        let snapshot = router.snapshot();
        for n in (0..size).step_by(size as usize / 50) {
            let document = shape(n).1;
            let (body, headers) = (document.to_string(), literal(document));
            let message = Publication { headers: Some(&headers), ..Publication::new(&body) };
            let routing = snapshot.route(&message, Budget::default()).unwrap();
            let (matches, logarithm) = (routing.matched.len(), size.ilog2() as usize);
            assert!(routing.matched.iter().any(|binding| binding.id == u64::from(n)));
            assert!(routing.evaluated <= matches + 3, "{} evaluated of {size}", routing.evaluated);
            assert!(
                routing.nodes_visited <= 4 * (matches + logarithm),
                "{} nodes for {matches}",
                routing.nodes_visited
            );
            assert!(routing.work <= 20_000, "{} units among {size}", routing.work);
        }
    }
}

macro_rules! shapes {
    ($($name:ident: $shape:expr,)*) => { $(#[test] fn $name() { stays_flat(Language::Json, $shape) })* };
}

fn digits(n: u32) -> Json {
    json!({"a": n % 10, "b": n / 10 % 10, "c": n / 100 % 10, "d": n / 1000 % 10, "e": n / 10_000})
}

fn time(n: u32) -> String {
    format!("2026-01-{:02}T{:02}:{:02}:{:02}Z", 1 + n / 86_400, n / 3600 % 24, n / 60 % 60, n % 60)
}

shapes! {
    equality: |n| (json!({"a.b": n}), json!({"a": {"b": n}})),
    alternatives: |n| (json!({"$or": [{"a": n}, {"b": n}]}), json!({"b": n})),
    in_list: |n| (json!({"a": {"$in": [n, n + 1]}}), json!({"a": n})),
    all_of: |n| (json!({"a": {"$all": ["shared", n]}}), json!({"a": [n, "x", "shared"]})),
    disjoint_ranges: |n| (json!({"a": {"$gte": n * 10, "$lt": n * 10 + 10}}), json!({"a": n * 10 + 5})),
    overlapping_ranges: |n| (json!({"a": {"$gte": n, "$lte": n + 10}}), json!({"a": n})),
    string_ranges: |n| (json!({"a": {"$gte": format!("order-{n:06}"), "$lt": format!("order-{n:06}~")}}), json!({"a": format!("order-{n:06}")})),
    prefixes: |n| (json!({"a": {"$startsWith": format!("eu/{n}/")}}), json!({"a": format!("eu/{n}/x")})),
    suffixes: |n| (json!({"a": {"$endsWith": format!("@{n}.de")}}), json!({"a": format!("x@{n}.de")})),
    wildcards: |n| (json!({"a": {"$wildcard": format!("in/*.{n}")}}), json!({"a": format!("in/x.{n}")})),
    networks: |n| {
        let network = format!("{}.{}.{}", 10 + (n >> 16), n >> 8 & 255, n & 255);
        (json!({"a": {"$cidr": format!("{network}.0/24")}}), json!({"a": format!("{network}.7")}))
    },
    a_shared_value: |n| (json!({"action": "paid", "id": n}), json!({"action": "paid", "id": n})),
    a_shared_value_and_a_range: |n| (json!({"a": "paid", "b": {"$gte": n, "$lte": n}}), json!({"a": "paid", "b": n})),
    no_selective_field: |n| (digits(n), digits(n)),
    distinct_paths: |n| (json!({format!("tags.k{n}"): 1}), json!({"tags": {format!("k{n}"): 1}})),
    inside_elements: |n| (json!({"l": {"$elemMatch": {"sku": n, "qty": {"$gt": 1}}}}), json!({"l": [{"sku": "x"}, {"sku": n, "qty": 2}]})),
    ranges_inside_elements: |n| (json!({"l": {"$elemMatch": {"$gte": n, "$lte": n}}}), json!({"l": [-5, n, 1e9]})),
    as_number: |n| (json!({"a": {"$asNumber": {"$gte": n, "$lte": n}}}), json!({"a": format!("{n}.0")})),
    as_time: |n| (json!({"a": {"$asTime": {"$gte": time(n), "$lt": time(n + 1)}}}), json!({"a": time(n)})),
    as_json: |n| (json!({"a": {"$asJson": {"job": n}}}), json!({"a": json!({"job": n}).to_string()})),
    ignoring_case: |n| (json!({"a": {"$equalsIgnoreCase": format!("Ü{n}")}}), json!({"a": format!("ü{n}")})),
    headers: |n| (json!({"$headers": {"tenant": n}}), json!({"tenant": n})),
}

#[test]
fn expressions() {
    for language in [Language::Jmespath, Language::Cel] {
        stays_flat(language, |n| {
            (
                json!(format!("tenant == 't{n}' && plan != 'free'")),
                json!({"tenant": format!("t{n}"), "plan": "pro"}),
            )
        });
    }
}
