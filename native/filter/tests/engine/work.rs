//! Which binding the work of routing is put down to.

use crate::support::*;
use json_filter::{Budget, Publication, Question, Router};
use serde_json::json;

/// Routes a message so many times, and returns each binding's work for one.
fn listed_work(router: &Router<()>, body: &str, times: u64) -> Vec<u64> {
    let snapshot = router.snapshot();
    for _ in 0..times {
        snapshot.route(&Publication::new(body), Budget::default()).unwrap().count_work();
    }
    router.list().0.iter().map(|one| one.work() / times).collect()
}

fn explained_work(router: &Router<()>, body: &str) -> Vec<u64> {
    let mut rows = router.explain(&Publication::new(body), &Question::default()).bindings;
    rows.sort_by_key(|row| row.id);
    rows.iter().map(|row| row.work_us).collect()
}

#[test]
fn a_dear_filter_stands_out_whether_its_work_is_in_judging_or_in_the_index() {
    let body =
        json!({"tenant": 0, "s": json!({"pad": "x".repeat(100_000)}).to_string()}).to_string();
    for dear in [json!({"tenant": 0, "s": {"$regex": "[yz]"}}), json!({"s": {"$asJson": {"a": 1}}})]
    {
        let cheap = (0..20).map(|n| json!({"tenant": n}));
        let router = router_of(cheap.chain([dear]).map(|json| filter(&json.to_string())));
        let (listed, explained) =
            (listed_work(&router, &body, 200), explained_work(&router, &body));
        assert!(listed[20] > 300_000 && listed[..20].iter().all(|work| *work < 2000), "{listed:?}");
        assert!(explained[20].abs_diff(listed[20] / 1000) < 5, "{explained:?} {listed:?}");
        let snapshot = router.snapshot();
        let routing = snapshot.route(&Publication::new(&body), Budget::default()).unwrap();
        assert_eq!(routing.costliest().unwrap().0.id, 20);
    }
}

#[test]
fn samples_add_up_for_cheap_filters_and_outlast_other_changes() {
    let containing = |field: &str| filter(&json!({field: {"$contains": "x"}}).to_string());
    let router = router_of(["short", "long"].map(containing));
    let body = json!({"short": "y".repeat(500), "long": "y".repeat(2000)}).to_string();
    let [short, long] = listed_work(&router, &body, 20_000)[..] else { panic!() };
    assert!((1000..1300).contains(&short) && (3900..4400).contains(&long), "{short} {long}");
    router.update(|batch| batch.bind(2, "q", (), Ok(containing("long").into())));
    assert_eq!(router.list().0[2].work() / 20_000, long);
}
