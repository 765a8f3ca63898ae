//! Long fields: what they cost many bindings, and that digests change no verdict.

use crate::generate::{json_filter, long_document};
use crate::support::*;
use json_filter::{
    Body, Budget, Headers, Message, Object, Publication, Question, Router, Stop, Value, Workspace,
};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value as Json, json};

fn work(router: &Router<()>, body: &str) -> (usize, u64) {
    let snapshot = router.snapshot();
    let routing = snapshot.route(&Publication::new(body), Budget::default()).unwrap();
    assert!(routing.troubled.is_empty());
    (routing.matched.len(), routing.work)
}

/// `shape(n)` is filter number `n`, and an element that it matches. `wrap` makes a body of a list.
fn stays_linear(shape: impl Fn(u32) -> (Json, Json), wrap: impl Fn(Vec<Json>) -> Json) {
    // What is bound comes last in the list.
    let body = wrap((0..20_000).rev().map(|n| shape(n).1).collect()).to_string();
    let [(few, little), (many, much)] = [20, 2000]
        .map(|count| work(&router_of((0..count).map(|n| filter(&shape(n).0.to_string()))), &body));
    assert_eq!((few, many), (20, 2000));
    assert!(much < little + 2000 * 10_000, "{much} units against {little}");
}

macro_rules! shapes {
    ($($name:ident: $shape:expr,)*) => { $(#[test] fn $name() { stays_linear($shape, |list| json!({"a": list})) })* };
}

fn time(n: u32) -> String {
    format!("2026-01-01T{:02}:{:02}:{:02}Z", n / 3600, n / 60 % 60, n % 60)
}

shapes! {
    equality: |n| (json!({"a": n}), json!(n)),
    in_list: |n| (json!({"a": {"$in": [n, "x"]}}), json!(n)),
    all_and_not: |n| (json!({"a": {"$all": [n, 0], "$nin": [-1 - n as i32]}}), json!(n)),
    bounds: |n| (json!({"a": {"$lte": n}}), json!(n)),
    strings_in_order: |n| (json!({"a": {"$lte": format!("an order {n:06}")}}), json!(format!("an order {n:06}"))),
    prefixes: |n| (json!({"a": {"$startsWith": format!("{n:05}/")}}), json!(format!("{n:05}/x"))),
    networks: |n| (json!({"a": {"$cidr": format!("10.{}.{}.0/24", n >> 8, n & 255)}}), json!(format!("10.{}.{}.7", n >> 8, n & 255))),
    through_objects: |n| (json!({"a.sku": n}), json!({"sku": n})),
    inside_elements: |n| (json!({"a": {"$elemMatch": {"kind": "x", "sku": n}}}), json!({"kind": "x", "sku": n})),
    ranges_inside_elements: |n| (json!({"a": {"$elemMatch": {"b": {"$lte": n}}}}), json!({"b": [n, n + 50_000]})),
    ignoring_case: |n| (json!({"a": {"$equalsIgnoreCase": format!("Ü{n}")}}), json!(format!("ü{n}"))),
    as_number: |n| (json!({"a": {"$asNumber": {"$eq": n}}}), json!(format!("{n}.0"))),
    as_time: |n| (json!({"a": {"$asTime": {"$gte": time(n), "$lte": time(n)}}}), json!(time(n))),
    as_json: |n| (json!({"a": {"$asJson": {"job": n}}}), json!(json!({"job": n}).to_string())),
}

#[test]
fn a_long_list_inside_one_element_or_one_string() {
    stays_linear(
        |n| (json!({"a": {"$elemMatch": {"to": n}}}), json!(n)),
        |list| json!({"a": [{"to": list}]}),
    );
    let embedded = |list| json!({"a": json!({"to": list}).to_string()});
    stays_linear(|n| (json!({"a": {"$asJson": {"to": n}}}), json!(n)), embedded);
}

#[test]
fn a_lowered_limit_of_work_does_not_make_them_a_product() {
    let router = router_of((1..=200).map(|n| filter(&json!({"tenant": n}).to_string())));
    let body = json!({"tenant": ([vec![0; 500_000], (1..=200).collect()].concat())}).to_string();
    let (snapshot, budget) =
        (router.snapshot(), Budget { work_limit: 1_000_000, ..Budget::default() });
    let routing = snapshot.route(&Publication::new(&body), budget).unwrap();
    assert!(
        routing.matched.len() == 200 && routing.work < 150 * body.len() as u64,
        "{}",
        routing.work
    );
}

#[test]
fn explaining_is_no_product_either() {
    let router = router_of((0..10_000).map(|n| filter(&json!({"l.sku": n}).to_string())));
    let lines: Vec<_> = (9990..30_000).map(|n| json!({"sku": n})).collect();
    let (body, budget) =
        (json!({"l": lines}).to_string(), Budget { slice: 100_000_000, ..Budget::default() });
    let explanation = router.explain_within(&Publication::new(&body), &Question::default(), budget);
    assert_eq!(explanation.unwrap().matched, 10);
}

#[test]
fn they_agree_with_each_filter_alone() {
    check(120, (vec(json_filter(), 60), vec(long_document(), 4)), |(texts, bodies)| {
        // Past this one, all go by digests: it is scanned, so it comes first, and it is dear.
        let dear = filter(&json!({"$headers": {"h": {"$contains": "x"}}}).to_string());
        let headers = literal(json!({"h": vec!["y".repeat(20_000); 100]}));
        let filters: Vec<_> = texts.iter().map(|text| filter(text)).collect();
        let router = router_of([dear].into_iter().chain(filters.iter().cloned()));
        for body in &bodies {
            let message = Publication { headers: Some(&headers), ..Publication::new(body) };
            let (routed, limited) = (matched(&router, &message), limited(&router, &message));
            for ((id, filter), text) in (1..).zip(&filters).zip(&texts) {
                let together = limited.get(&id).map_or(Ok(routed.contains(&id)), |stop| Err(*stop));
                prop_assert_eq!(together, filter.matches(&message), "{} on {}", text, body);
            }
        }
        Ok(())
    });
}

#[test]
fn millions_of_tiny_containers_are_no_product() {
    let (mut body, properties) =
        (b"\x81\xa1a\xdd".to_vec(), literal(json!({"content_type": "application/msgpack"})));
    body.extend(
        (9_000_000u32 + 100).to_be_bytes().into_iter().chain(vec![0x90; 9_000_000]).chain(1..=100),
    );
    let message = Publication { properties: Some(&properties), ..Publication::new(&body) };
    let [little, much] = [10, 100].map(|count| {
        let router = router_of((1..=count).map(|n| filter(&json!({"a": n}).to_string())));
        router.snapshot().route(&message, Budget::default()).unwrap().work
    });
    assert!(much < little + 90 * 10_000, "{much} units against {little}");
}

#[test]
fn another_unknown_does_not_hide_that_a_digest_would_help() {
    let body = json!({"a": ([vec![0; 100_000], (1..=100).collect()].concat())}).to_string();
    let text =
        json!({"$or": [{"a": {"$all": (1..=100).collect::<Vec<_>>()}}, {"$headers": {"h": 1}}]});
    let router = router_of([filter(&text.to_string())]);
    let (snapshot, budget) =
        (router.snapshot(), Budget { work_limit: 50_000_000, ..Budget::default() });
    assert_eq!(
        snapshot.route(&WithDeepHeader(Publication::new(&body)), budget).unwrap().matched.len(),
        1
    );
}

struct WithDeepHeader<'a>(Publication<'a>);

impl Message for WithDeepHeader<'_> {
    fn body<'m>(&'m self, workspace: Workspace<'m>) -> Result<Body<'m>, Stop> {
        self.0.body(workspace)
    }

    fn headers<'m>(&'m self, _: Workspace<'m>) -> Result<Headers<'m>, Stop> {
        Ok(Headers { table: Object::Built(&[("h", Value::Null)]), too_deep: &["h"] })
    }

    fn properties<'m>(&'m self, workspace: Workspace<'m>) -> Result<Value<'m>, Stop> {
        self.0.properties(workspace)
    }

    fn routing_key(&self) -> &[u8] {
        self.0.routing_key()
    }
}
