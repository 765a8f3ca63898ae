//! No filter takes far more time for a unit of work than a plain one does, on a body made large.

#![no_main]

use json_filter::{Budget, Filter, Language, Publication, Router};
use json_filter_fuzz::Input;
use serde_json::{Value as Json, json};
use std::sync::LazyLock;
use std::time::Instant;

/// Times the norm, which is measured here since the fuzzer's counters slow everything.
const FAR: f64 = 12.0;
/// Short enough to try many inputs.
const WORK_LIMIT: u64 = 3_000_000;
/// Units that no charge stands for: what a call costs in any case, and noise.
const FIXED: u64 = 50_000;

fn router(filters: impl Iterator<Item = Filter>) -> Router<()> {
    let router = Router::new(false);
    router.update(|batch| {
        (0..).zip(filters).for_each(|(id, filter)| batch.bind(id, "q", (), Ok(filter.into())))
    });
    router
}

fn ns_for_a_unit(router: &Router<()>, body: &str) -> f64 {
    let (snapshot, start) = (router.snapshot(), Instant::now());
    let routing = snapshot
        .route(&Publication::new(body), Budget { work_limit: WORK_LIMIT, ..Budget::default() });
    start.elapsed().as_nanos() as f64 / (routing.unwrap().work + FIXED) as f64
}

/// Makes the outermost strings and arrays long, and objects wide.
fn enlarge(json: &Json, times: usize) -> Json {
    match json {
        Json::String(text) => text.repeat(times * 4).into(),
        Json::Array(elements) => {
            elements.iter().cycle().take(elements.len() * times).cloned().collect()
        }
        Json::Object(members) => {
            let known = members.iter().map(|(key, value)| (key.clone(), enlarge(value, times)));
            Json::Object(
                known.chain((0..times / 10).map(|n| (format!("k{n}"), n.into()))).collect(),
            )
        }
        scalar => scalar.clone(),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static NORM: LazyLock<f64> = LazyLock::new(|| {
        let plain = router(Filter::compile(Language::Json, r#"{"a":1}"#).into_iter());
        let body = json!({"a": vec![0; 100_000]}).to_string();
        (0..9).map(|_| ns_for_a_unit(&plain, &body)).fold(f64::MAX, f64::min)
    });
    let input = Input::new(bytes);
    let Ok(document) = serde_json::from_slice::<Json>(input.body) else { return };
    let body = enlarge(&document, 20_000 / (input.body.len() + 10)).to_string();
    let filters = input
        .filters
        .iter()
        .take(8)
        .filter_map(|(language, text)| Filter::compile(*language, text).ok());
    let router = router(filters);
    // The system may interrupt any one try.
    let is_fair = (0..5).any(|_| ns_for_a_unit(&router, &body) < *NORM * FAR);
    assert!(is_fair, "{:.1} times the norm", ns_for_a_unit(&router, &body) / *NORM);
});
