use json_filter::{
    Budget, Filter, Language, Literal, Message, Refusal, Router, Stop, Subscription, Trouble,
};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use serde_json::Value as Json;
use std::collections::BTreeMap;

pub fn case_file(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../test/cases/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

pub fn literal(json: Json) -> Literal {
    Literal::from(&json)
}

pub fn subscription(arguments: &Json, audiences: bool) -> Result<Subscription, Refusal> {
    let arguments = Literal::from(arguments);
    Subscription::compile(
        &arguments.value().as_object().unwrap().iter().collect::<Vec<_>>(),
        audiences,
    )
}

pub fn filter(text: &str) -> Filter {
    Filter::compile(Language::Json, text).unwrap_or_else(|refusal| panic!("{text}: {refusal}"))
}

pub fn pattern(text: &str) -> Filter {
    Filter::compile(Language::Eventbridge, text)
        .unwrap_or_else(|refusal| panic!("{text}: {refusal}"))
}

/// Ids are positions.
pub fn router_of<S: Into<Subscription>>(filters: impl IntoIterator<Item = S>) -> Router<()> {
    let router = Router::new(false);
    router.update(|batch| {
        for (id, filter) in (0..).zip(filters) {
            batch.bind(id, &format!("q{id}"), (), Ok(filter.into()));
        }
    });
    router
}

pub fn matched(router: &Router<()>, message: &dyn Message) -> Vec<u64> {
    let snapshot = router.snapshot();
    let routing = snapshot.route(message, Budget::default()).unwrap();
    let mut ids: Vec<_> = routing.matched.iter().map(|binding| binding.id).collect();
    ids.sort_unstable();
    ids
}

/// The bindings that a limit left unknown.
pub fn limited(router: &Router<()>, message: &dyn Message) -> BTreeMap<u64, Stop> {
    let snapshot = router.snapshot();
    let troubled = snapshot.route(message, Budget::default()).unwrap().troubled;
    let limits = troubled.iter().filter_map(|(binding, trouble)| match trouble {
        Trouble::Limit(stop) => Some((binding.id, *stop)),
        Trouble::Error => None,
    });
    limits.collect()
}

pub fn nest(open: &str, middle: &str, close: &str, levels: usize) -> String {
    format!("{}{middle}{}", open.repeat(levels), close.repeat(levels))
}

/// `PROPERTY_SEED` tries other cases than the usual ones.
pub fn check<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value) -> TestCaseResult) {
    let seed = std::env::var("PROPERTY_SEED").map_or(1, |seed| seed.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..Config::default()
    };
    if let Err(failure) = TestRunner::new(config).run(&strategy, property) {
        panic!("{failure}");
    }
}

/// `a` and `b` in an order that no DFA can learn.
pub fn noise(len: usize) -> String {
    let states = std::iter::successors(Some(1u64), |state| {
        Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1))
    });
    states.take(len).map(|state| if state >> 63 == 0 { 'a' } else { 'b' }).collect()
}
