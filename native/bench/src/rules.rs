//! Patterns, partitions and priorities, each against as many equalities on the same bodies.

use crate::timing::{heading, race};
use crate::workload::{
    self, Bodies, Pair, first_field, members, order, route_all, sample, three_conditions,
};
use json_filter::{Budget, Filter, Language, Publication, Router, Subscription};
use serde_json::{Map, Value, json};

const MESSAGES: usize = 1024;
const FILTERS: usize = 10_000;
const PARTITIONS: usize = 1000;

fn patterns(shape: fn(usize) -> Pair) -> Router<()> {
    workload::router(Language::Eventbridge, (0..FILTERS).map(|n| shape(n).1.to_string()))
}

fn prioritised() -> Router<()> {
    let router = Router::new(false);
    for n in 0..FILTERS {
        let filter =
            Filter::compile(Language::Json, &first_field(n).0.to_string()).expect("a valid filter");
        let subscription = Subscription { priority: Some(n as i64), ..filter.into() };
        router.update(|batch| batch.bind(n as u64, "queue", (), Ok(subscription)));
    }
    router
}

/// Bodies of only the `fields` that filters read, and of 1 KB. Half are for the first `filters`, and half for as many more.
fn bodies(filters: usize, fields: &[&str]) -> [Bodies; 2] {
    let mut least = sample(MESSAGES, filters, |_| String::new());
    for (body, _) in &mut least {
        let mut all: Map<String, Value> = serde_json::from_str(body).expect("an object");
        all.retain(|name, _| fields.contains(&name.as_str()));
        *body = Value::from(all).to_string();
    }
    [least, sample(MESSAGES, filters, |_| members(&order()))]
}

/// Checks only that there is one match, as the two routers differ in which.
fn route_each_once(router: &Router<()>, bodies: &Bodies) {
    for (body, _) in bodies {
        let snapshot = router.snapshot();
        assert_eq!(
            snapshot
                .route(&Publication::new(body), Budget::default())
                .expect("no pause")
                .matched
                .len(),
            1
        );
    }
}

fn row(
    name: &str,
    routers: [Router<()>; 2],
    bodies: &[Bodies; 2],
    route: fn(&Router<()>, &Bodies),
) {
    let cells = bodies.each_ref().map(|bodies| {
        let [ours, plain] = race(
            MESSAGES,
            [&mut || route(&routers[0], bodies), &mut || route(&routers[1], bodies)],
        );
        format!("{} | {}", ours.time(), ours.over(&plain))
    });
    println!("| {name} | {} |", cells.join(" | "));
}

pub fn table() {
    heading(&["Bindings", "Smallest body", "Times equalities", "1 KB", "Times equalities"]);
    let (one, three) = (bodies(FILTERS, &["raccount"]), bodies(FILTERS, &["rmeta", "rstatus"]));
    let (equalities, checked) = (
        |shape| workload::ours(FILTERS, shape),
        |router: &Router<()>, bodies: &Bodies| route_all(router, bodies),
    );
    row(
        "10,000 patterns of one field",
        [patterns(first_field), equalities(first_field)],
        &one,
        checked,
    );
    row(
        "10,000 patterns of three fields, two of them nested",
        [patterns(three_conditions), equalities(three_conditions)],
        &three,
        checked,
    );
    row("10,000 priorities", [prioritised(), equalities(first_field)], &one, checked);
    let partition =
        |n| json!({"raccount": {"$hash": {"buckets": PARTITIONS, "in": [n]}}}).to_string();
    let routers = [
        workload::router(Language::Json, (0..PARTITIONS).map(partition)),
        workload::ours(PARTITIONS, first_field),
    ];
    row("1,000 partitions", routers, &bodies(PARTITIONS / 2, &["raccount"]), route_each_once);
}
