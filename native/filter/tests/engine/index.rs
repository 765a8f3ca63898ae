//! The index only proposes: whatever was bound and unbound, it agrees with the evaluator.

use crate::generate::{arguments, sample};
use crate::support::*;
use json_filter::{Budget, Pause, Publication, Router, Stop, Subscription};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value as Json, json};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

#[test]
fn after_any_changes_the_index_agrees_with_each_filter_alone_and_ends_empty() {
    // A step binds an id to one of the filters, or unbinds it. Filters thus get repeated.
    let step = (0..150u64, proptest::option::weighted(0.75, any::<Index>()));
    let scenario = (vec(arguments(), 1..150), vec(vec(step, 0..120), 1..4), vec(sample(), 25));
    let limits_met = Cell::new(0);
    check(200, scenario, |(arguments, batches, samples)| {
        let filters: Vec<_> =
            arguments.iter().map(|arguments| subscription(arguments, false).unwrap()).collect();
        let (router, mut bound) = (Router::new(false), BTreeMap::new());
        for steps in batches {
            router.update(|batch| {
                for (id, choice) in steps {
                    bound.remove(&id);
                    batch.unbind(id);
                    if let Some(position) = choice.map(|choice| choice.index(filters.len())) {
                        bound.insert(id, position);
                        batch.bind(id, "q", (), Ok(filters[position].clone()));
                    }
                }
            });
            for sample in &samples {
                let (routed, limited) =
                    (matched(&router, &sample.message()), limited(&router, &sample.message()));
                prop_assert!(
                    routed.is_sorted_by(|a, b| a < b)
                        && routed.iter().all(|id| bound.contains_key(id))
                );
                for (id, position) in &bound {
                    let alone = filters[*position].filter.matches(&sample.message());
                    limits_met.set(limits_met.get() + usize::from(limited.contains_key(id)));
                    prop_assert_eq!(
                        limited.get(id).map_or(Ok(routed.contains(id)), |stop| Err(*stop)),
                        // Routing reports an unreadable body once, and not for each binding.
                        if alone == Err(Stop::Unreadable) { Ok(false) } else { alone },
                        "{} on {}",
                        &arguments[*position],
                        &sample.body
                    );
                }
            }
        }
        bound.keys().for_each(|id| router.update(|batch| batch.unbind(*id)));
        prop_assert!(router.snapshot().is_empty());
        Ok(())
    });
    assert!(limits_met.get() > 100, "the cases hardly reach a limit");
}

#[test]
fn of_the_filters_that_hold_alone_the_highest_priority_and_those_without_one_match() {
    let binding = (arguments(), proptest::option::weighted(0.7, -1..3i64), any::<bool>());
    check(200, (vec(binding, 1..80), vec(sample(), 20)), |(bindings, samples)| {
        let compile = |(arguments, priority, _): &(Json, _, _)| Subscription {
            priority: *priority,
            ..subscription(arguments, false).unwrap()
        };
        let mut bound: BTreeMap<u64, _> = (0..).zip(bindings.iter().map(compile)).collect();
        let router = router_of(bound.values().cloned());
        bound.retain(|id, _| {
            bindings[*id as usize].2
                || router.update(|batch| {
                    batch.unbind(*id);
                    false
                })
        });
        for sample in &samples {
            let mut holding = bound.clone();
            holding.retain(|_, one| one.filter.matches(&sample.message()) == Ok(true));
            let highest = holding.values().map(|one| one.priority).max().flatten();
            holding.retain(|_, one| one.priority.is_none() || one.priority == highest);
            prop_assert_eq!(
                matched(&router, &sample.message()),
                holding.into_keys().collect::<Vec<_>>()
            );
        }
        bound.keys().for_each(|id| router.update(|batch| batch.unbind(*id)));
        prop_assert!(router.snapshot().is_empty());
        Ok(())
    });
}

#[test]
fn a_flat_path_is_found_below_any_number_of_arrays() {
    let router =
        router_of((0..2000).map(|n| pattern(&json!({"a": {format!("k{n}"): [1]}}).to_string())));
    for levels in [1, 70, 1000] {
        let body = format!(r#"{{"a":{}}}"#, nest("[", r#"{"k7":1}"#, "]", levels));
        assert_eq!(matched(&router, &Publication::new(&body)), [7], "{levels}");
    }
}

#[test]
fn a_large_tree_of_intervals_agrees_with_a_list_as_it_grows_and_shrinks() {
    // Each round binds so many ranges, and then unbinds this share of all that are bound.
    let round = (vec((0..5000u32, 0..40u32), 0..1500), 0..=100usize, any::<Index>());
    check(12, (vec(round, 3), vec(0..5050u32, 60)), |(rounds, points)| {
        let (router, mut bound, mut ids) = (Router::new(false), Vec::new(), 0..);
        for (ranges, percent, start) in rounds {
            router.update(|batch| {
                for ((low, width), id) in ranges.into_iter().zip(&mut ids) {
                    let text = format!(r#"{{"a":{{"$gte":{low},"$lte":{}}}}}"#, low + width);
                    batch.bind(id, "q", (), Ok(filter(&text).into()));
                    bound.push((low, low + width, id));
                }
                // Neighbours go together, which empties whole pages, and others go from all over.
                bound.sort_unstable();
                let (mut position, count) =
                    (start.index(bound.len() + 1), bound.len() * percent / 100);
                for removed in 0..count {
                    position = (position + if removed < count / 2 { 0 } else { 37 }) % bound.len();
                    batch.unbind(bound.remove(position).2);
                }
            });
            for point in &points {
                let inside = bound.iter().filter(|(low, high, _)| (low..=high).contains(&point));
                let mut expected: Vec<_> = inside.map(|(.., id)| *id).collect();
                expected.sort_unstable();
                prop_assert_eq!(
                    matched(&router, &Publication::new(&format!(r#"{{"a":{point}}}"#))),
                    expected
                );
            }
        }
        router.update(|batch| bound.iter().for_each(|(.., id)| batch.unbind(*id)));
        prop_assert!(router.snapshot().is_empty());
        Ok(())
    });
}

#[test]
fn a_small_slice_pauses_or_gives_the_same_answer() {
    check(300, (vec(arguments(), 20), sample(), 0..12_000u64), |(arguments, sample, slice)| {
        let router =
            router_of(arguments.iter().map(|arguments| subscription(arguments, false).unwrap()));
        let snapshot = router.snapshot();
        let whole = snapshot.route(&sample.message(), Budget::default()).unwrap();
        match snapshot.route(&sample.message(), Budget { slice, ..Budget::default() }) {
            Ok(part) => prop_assert!(
                part.matched.iter().map(|b| b.id).eq(whole.matched.iter().map(|b| b.id))
                    && whole.work <= slice
            ),
            Err(pause) => prop_assert!(pause == Pause::SliceSpent && whole.work > slice),
        }
        Ok(())
    });
}

#[test]
fn a_snapshot_keeps_its_bindings_and_a_writer_frees_them() {
    let (router, payload) = (Router::new(false), Arc::new(()));
    router.update(|batch| batch.bind(1, "q", payload.clone(), Ok(filter("[]").into())));
    let before = Arc::clone(&router.snapshot());
    router.update(|batch| batch.unbind(1));
    assert_eq!(before.route(&Publication::new("{}"), Budget::default()).unwrap().matched.len(), 1);
    drop(before);
    assert_eq!(Arc::strong_count(&payload), 2);
    router.close();
    assert!(Arc::strong_count(&payload) == 1 && router.snapshot().is_closed());
}

#[test]
fn readers_always_see_one_form_of_a_changing_filter() {
    let form = |n| filter(&format!(r#"{{"a":{{"$in":[0,{n}]}}}}"#));
    let router = router_of([form(0)]);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for n in 1..5_000 {
                router.update(|batch| batch.bind(n, "q", (), Ok(form(n).into())));
                router.update(|batch| batch.unbind(n - 1));
            }
        });
        while !writer.is_finished() {
            assert!(!matched(&router, &Publication::new(r#"{"a":0}"#)).is_empty());
        }
    });
}

#[test]
fn filters_on_the_envelope_never_read_the_body() {
    let router =
        router_of([r#"{"$headers":{"a":null}}"#, r#"{"$routingKey":""}"#, "[]"].map(filter));
    let snapshot = router.snapshot();
    let body = vec![b'x'; 1 << 20];
    let routing = snapshot
        .route(&Publication::new(&body), Budget { slice: 10_000, ..Budget::default() })
        .unwrap();
    assert!(routing.matched.len() == 3 && !routing.unreadable);
}

/// The same bindings in routers of different shapes: alone, among others, and after those have gone.
fn in_each_shape(arguments: &[Json], check: impl Fn(&Router<()>)) {
    let router =
        router_of(arguments.iter().map(|arguments| subscription(arguments, false).unwrap()));
    check(&router);
    let others = || (100..110).map(|id| (id, filter(&format!(r#"{{"$routingKey":"{id}"}}"#))));
    router
        .update(|batch| others().for_each(|(id, other)| batch.bind(id, "q", (), Ok(other.into()))));
    check(&router);
    router.update(|batch| others().for_each(|(id, _)| batch.unbind(id)));
    check(&router);
}

#[test]
fn what_is_a_fault_does_not_depend_on_the_shape_of_the_index() {
    let deep = nest("[", "1", "]", 200);
    let arguments = [
        json!({"x-json-jmespath": "before != after && tenant == 'a' && n > `5`"}),
        json!({"x-json-faults": true}),
    ];
    in_each_shape(&arguments, |router| {
        for (tenant, n, expected) in [("a", 6, &[1][..]), ("b", 6, &[]), ("a", 4, &[])] {
            let body = format!(r#"{{"before":{deep},"after":{deep},"tenant":"{tenant}","n":{n}}}"#);
            assert_eq!(matched(router, &Publication::new(&body)), expected, "{tenant} {n}");
        }
    });
}

#[test]
fn a_test_of_the_headers_protects_the_body_among_any_number_of_bindings() {
    let guards = [
        (true, json!({"x-json-cel": "kind == 'order'", "x-json-filters": r#"{"n":K}"#})),
        (true, json!({"x-json-filters": r#"{"n":K,"$headers":{"kind":{"$gt":"c"}}}"#})),
        (
            true,
            json!({"x-json-filters": r#"{"$or":[{"n":K,"$headers":{"kind":"order"}},{"m":K,"$headers":{"kind":"x"}}]}"#}),
        ),
        (false, json!({"x-json-cel": "kind != 'blob'", "x-json-filters": r#"{"n":K}"#})),
        (false, json!({"x-json-filters": r#"{"n":K,"$headers":{"kind":{"$ne":"blob"}}}"#})),
    ];
    let body = vec![b'x'; 1 << 20];
    for ((has_key, guard), count) in
        guards.iter().flat_map(|guard| [(guard, 1), (guard, 4), (guard, 50)])
    {
        let numbered = |n: u32| guard.to_string().replace('K', &n.to_string()).parse().unwrap();
        in_each_shape(&(0..count).map(numbered).collect::<Vec<_>>(), |router| {
            let route = |kind: &str| {
                let headers = literal(json!({"kind": kind}));
                let message = Publication { headers: Some(&headers), ..Publication::new(&body) };
                let snapshot = router.snapshot();
                let routing = snapshot.route(&message, Budget::default()).unwrap();
                (routing.unreadable, routing.work > 100_000)
            };
            let (counted, read) = route("blob");
            assert!(!(counted || read && *has_key), "{count} of {guard}");
            assert_eq!(route("order"), (true, true), "{count} of {guard}");
        });
    }
}

#[test]
fn substrings_are_looked_up_and_agree_with_each_filter_alone() {
    let word = || "[abAK\u{212a}é]{1,10}";
    let test = prop_oneof![
        word().prop_map(|word| json!({"$contains": word})),
        (word(), word()).prop_map(|(a, b)| json!({"$wildcard": format!("*{a}*{b}*")})),
        (word(), word(), word(), 0..6usize).prop_map(|(a, b, c, shape)| {
            let forms = ["1.2", "(?i)1|2", "1(?i)2(3)?", "^1(2|3)+", "(1|)[aA]2[ab]3", "(?i:1)2*3"];
            json!({"$regex": forms[shape].replace('1', &a).replace('2', &b).replace('3', &c)})
        }),
    ];
    let text = || prop_oneof!["[abAKk\u{212a}éÉ]{0,30}", "[abAKé]{2000}"].prop_map(Json::from);
    let field = prop_oneof![3 => text(), 1 => vec(text(), 3).prop_map(Json::from)];
    let (matches, spared) = (Cell::new(0), Cell::new(0));
    check(12, (vec(test, 1000), vec(field, 20)), |(tests, fields)| {
        let filters: Vec<_> =
            tests.iter().map(|test| filter(&json!({"a": test}).to_string())).collect();
        let router = router_of(filters.clone());
        for body in fields.iter().map(|field| json!({"a": field}).to_string()) {
            let message = Publication::new(&body);
            let alone = (0..).zip(&filters).filter(|(_, one)| one.matches(&message) == Ok(true));
            let expected: Vec<_> = alone.map(|(id, _)| id).collect();
            prop_assert_eq!(matched(&router, &message), &expected[..], "{}", body);
            let evaluated = router.snapshot().route(&message, Budget::default()).unwrap().evaluated;
            matches.set(matches.get() + expected.len());
            spared.set(spared.get() + usize::from(evaluated < 500));
        }
        Ok(())
    });
    assert!(matches.get() > 5000 && spared.get() > 50, "{matches:?} {spared:?}");
}
