//! What the engine says of its memory, against the allocator. It is one test in a program of its
//! own, since the allocator counts for the whole process.

use json_filter::limits::REGEX_CACHE_BYTES;
use json_filter::{Budget, Filter, Language, Publication, Router, filter_memory, filters_compiled};
use serde_json::{Value as Json, json};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use std::alloc::System;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const MB: usize = 1 << 20;

/// With what an allocator spends on each block, on average.
fn allocated() -> usize {
    let stats = HEAP.stats();
    stats.bytes_allocated - stats.bytes_deallocated + (stats.allocations - stats.deallocations) * 14
}

fn bind(router: &Router<()>, language: Language, count: u64, shape: impl Fn(u64) -> Json) {
    for id in 0..count {
        let text = shape(id).as_str().map_or_else(|| shape(id).to_string(), String::from);
        let filter = Filter::compile(language, &text).unwrap();
        router.update(|batch| batch.bind(id, "a queue", (), Ok(filter.into())));
    }
}

fn many(count: u64, make: impl Fn(u64) -> Json) -> Json {
    (0..count).map(make).collect()
}

fn wide(n: u64) -> Json {
    let clause = |m| {
        Json::Object(
            (0..6).map(|f| (format!("{f}{:x}", m + n * 780), json!({"$in": [1, 2]}))).collect(),
        )
    };
    json!({"$or": many(780, clause)})
}

fn the_estimate_is_within_a_quarter() {
    use Language::{Cel, Eventbridge, Jmespath, Json as Plain};
    type Shape = fn(u64) -> Json;
    let shapes: [(&str, Language, &[u64], Shape); _] = [
        ("equality", Plain, &[100, 500, 2000, 30_000], |n| json!({"tenant": n})),
        (
            "three conditions",
            Plain,
            &[10_000],
            |n| json!({"a.b": format!("c{n}"), "a.c": n % 7, "d": "paid"}),
        ),
        ("one text", Plain, &[5000], |_| json!({"tenant": 1})),
        (
            "no selective field",
            Plain,
            &[10_000],
            |n| json!({"a": n % 10, "b": n / 10 % 10, "c": n / 100 % 10, "d": n / 1000}),
        ),
        ("a hundred values each", Plain, &[10_000], |n| json!({"a": n % 100, "b": n / 100})),
        ("ranges", Plain, &[5000], |n| json!({"a": {"$gte": n * 10, "$lt": n * 10 + 10}})),
        ("paths", Plain, &[5000], |n| json!({format!("tags.k{n}"): {"$startsWith": "x"}})),
        (
            "scanned",
            Plain,
            &[5000],
            |n| json!({"a": {"$ne": n}, "b": {"$contains": "x".repeat(40)}}),
        ),
        (
            "casts",
            Plain,
            &[2000],
            |n| json!({"l": {"$elemMatch": {"a": n, "b": {"$asNumber": {"$gt": 1}}}}}),
        ),
        (
            "long lists",
            Plain,
            &[1, 3, 7],
            |n| json!({"a": {"$in": many(10_000, |m| json!(m + n * 10_000))}}),
        ),
        ("wide", Plain, &[1, 4], wide),
        ("small regexes", Plain, &[300], |n| json!({"a": {"$regex": format!("[a-z]+-{n}[.]")}})),
        (
            "regexes without a DFA",
            Plain,
            &[100],
            |n| json!({"a": {"$regex": format!("a[ab]{{20}}[c-z]{n}")}}),
        ),
        (
            "Unicode regexes",
            Plain,
            &[10],
            |n| json!({"a": {"$regex": format!(r"\w{{{}}}", 40 + n)}}),
        ),
        ("a shared regex", Plain, &[100], |n| json!({"a": n, "b": {"$regex": r"^\w{1,64}$"}})),
        ("JMESPath", Jmespath, &[1000], |n| {
            json!(format!("tenant == 't{n}' && length(l[?a > `1`]) > `0`"))
        }),
        ("partitions", Plain, &[1000], |n| json!({"a": {"$hash": {"buckets": 1000, "in": [n]}}})),
        (
            "patterns",
            Eventbridge,
            &[2000],
            |n| json!({"source": ["shop"], "detail": {"id": [n], "state": [{"anything-but": "test"}, {"exists": false}]}}),
        ),
        ("CEL", Cel, &[1000], |n| json!(format!("tenant == 't{n}' && int(tries) > 3"))),
    ];
    let mut wrong = Vec::new();
    for (name, language, counts, shape) in shapes {
        for &count in counts {
            let router = Router::new(false);
            bind(&router, language, count, shape);
            let (said, of_process, before) =
                (router.snapshot().census().bytes, filter_memory(), allocated());
            router.update(|batch| (0..count).for_each(|id| batch.unbind(id)));
            let freed = before - allocated();
            assert_eq!((of_process, filter_memory()), (said, 0), "{name}");
            println!("{name}, {count}: {said} of {freed} bytes");
            wrong.extend((said.abs_diff(freed) > freed / 4).then_some((name, count, said, freed)));
        }
    }
    assert_eq!(wrong, []);
}

fn one_filter_takes_a_few_megabytes() {
    let (before, router) = (allocated(), Router::new(false));
    bind(&router, Language::Json, 1, wide);
    assert!(allocated() - before < 6 * MB, "{}", allocated() - before);
}

fn a_filter_and_a_regex_are_compiled_and_kept_once() {
    let (routers, compiled) = ([(); 3].map(|()| Router::new(false)), filters_compiled());
    let shape = |n| json!({"a": n % 2, "b": {"$regex": r"\w{50}"}});
    routers.iter().for_each(|router| bind(router, Language::Json, 200, shape));
    assert_eq!(filters_compiled() - compiled, 2);
    assert!(filter_memory() < routers[0].snapshot().census().bytes * 5 / 4);
}

fn regex_caches_stay_within_their_limit() {
    let router = Router::new(false);
    bind(
        &router,
        Language::Json,
        400,
        |n| json!({"s": {"$regex": format!("a[ab]{{20}}[c-z][xy]{{{}}}", n + 1)}}),
    );
    let text: String = (0..3000u64)
        .map(|n| if (n * n).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 63 == 0 { 'a' } else { 'b' })
        .collect();
    let (body, before) = (json!({"s": text}).to_string(), allocated());
    let barrier = std::sync::Barrier::new(4);
    let route = || {
        assert!(
            router
                .snapshot()
                .route(&Publication::new(&body), Budget::default())
                .unwrap()
                .troubled
                .is_empty()
        );
        barrier.wait();
        let kept = allocated() - before;
        barrier.wait();
        assert!((REGEX_CACHE_BYTES / 4..REGEX_CACHE_BYTES).contains(&kept), "{kept}");
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(route)));
}

fn a_long_key_is_not_copied_for_each_thing_below_it() {
    let (key, before) = ("k".repeat(30_000), HEAP.stats().bytes_allocated);
    let members =
        |value: Json| Json::Object((0..3000).map(|n| (format!("{n:x}"), value.clone())).collect());
    let tests = many(9000, |n| if n == 0 { json!({"prefix": "a"}) } else { json!(1) });
    for value in [
        json!({"$in": tests}),
        members(json!(1)),
        members(json!([1])),
        many(3000, |n| json!({"a": n})),
    ] {
        let warnings =
            Filter::compile(Language::Json, &json!({&key: value}).to_string()).unwrap().warnings();
        assert!(warnings[0].fixed.is_empty());
    }
    assert!(
        Filter::compile(Language::Eventbridge, &json!({&key: members(json!([1]))}).to_string())
            .is_err()
    );
    let requested = HEAP.stats().bytes_allocated - before;
    assert!(requested < 60 * MB, "{requested}");
}

#[test]
fn memory_is_counted_and_bounded() {
    the_estimate_is_within_a_quarter();
    one_filter_takes_a_few_megabytes();
    a_filter_and_a_regex_are_compiled_and_kept_once();
    regex_caches_stay_within_their_limit();
    a_long_key_is_not_copied_for_each_thing_below_it();
}
