//! `$hash`, whose function is part of the stored format.

use crate::generate::document;
use crate::support::*;
use json_filter::{Publication, Router};
use proptest::prelude::*;
use serde_json::{Value as Json, json};

fn partitions(path: &str, buckets: u32, seed: u64) -> Router<()> {
    let partition = |n| json!({path: {"$hash": {"buckets": buckets, "in": [n], "seed": seed}}});
    router_of((0..buckets).map(|n| filter(&partition(n).to_string())))
}

fn bucket(router: &Router<()>, key: Json) -> u64 {
    let [only] = matched(router, &Publication::new(&json!({"k": key}).to_string()))[..] else {
        panic!("{key}")
    };
    only
}

#[test]
fn the_buckets_are_those_of_the_manual() {
    let table = [
        ("17", 8, 0, 5),
        ("", 8, 0, 0),
        ("ada@example.org", 8, 0, 4),
        ("Köln", 100, 0, 4),
        ("-5", 100, 7, 92),
    ];
    for (text, buckets, seed, expected) in table {
        assert_eq!(bucket(&partitions("k", buckets, seed), text.into()), expected, "{text}");
    }
}

#[test]
fn a_value_has_the_bucket_of_its_text() {
    let router = partitions("k", 1000, 1);
    let whole = [
        (json!(17), "17"),
        (json!(17.0), "17"),
        (json!(-0.0), "0"),
        (json!(u64::MAX), "18446744073709551615"),
        (json!(-1e20), "-100000000000000000000"),
    ];
    let others =
        [json!(1.5), json!(null), json!(true), json!(["17"]), json!({})].map(|value| (value, ""));
    for (value, text) in whole.into_iter().chain(others) {
        assert_eq!(bucket(&router, value), bucket(&router, text.into()), "{text}");
    }
}

#[test]
fn one_more_bucket_takes_its_share_and_moves_no_other_key() {
    let (before, after) = (partitions("k", 9, 0), partitions("k", 10, 0));
    let moved: Vec<_> = (0..5000)
        .map(|n| [&before, &after].map(|router| bucket(router, n.into())))
        .filter(|[a, b]| a != b)
        .collect();
    assert!(
        (420..580).contains(&moved.len()) && moved.iter().all(|[_, new]| *new == 9),
        "{}",
        moved.len()
    );
}

#[test]
fn partitions_give_each_message_to_exactly_one_among_many_other_paths() {
    let routers = ["a", "a.b", "0"].map(|path| partitions(path, 12, 0));
    for router in &routers {
        router.update(|batch| {
            (100..300).for_each(|id| {
                batch.bind(
                    id,
                    "other",
                    (),
                    Ok(filter(&json!({format!("k{id}"): 1}).to_string()).into()),
                )
            })
        });
    }
    check(1000, document(), |body| {
        for router in &routers {
            prop_assert_eq!(matched(router, &Publication::new(&body)).len(), 1);
        }
        Ok(())
    });
}
