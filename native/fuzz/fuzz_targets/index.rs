//! The index agrees with the plain evaluator as filters are unbound one by one, and ends empty.

#![no_main]

use json_filter::{Budget, Filter, Router};
use json_filter_fuzz::Input;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = Input::new(bytes);
    let filters = input
        .filters
        .iter()
        .take(24)
        .filter_map(|(language, text)| Filter::compile(*language, text).ok());
    let (router, mut expected, mut bound) = (Router::new(false), Vec::new(), 0);
    for filter in filters {
        expected.extend((filter.matches(&input.message()) == Ok(true)).then_some(bound));
        router.update(|batch| batch.bind(bound, "q", (), Ok(filter.into())));
        bound += 1;
    }
    for id in 0..bound {
        let snapshot = router.snapshot();
        let routing = snapshot.route(&input.message(), Budget::default()).unwrap();
        let mut routed: Vec<_> = routing.matched.iter().map(|binding| binding.id).collect();
        routed.sort_unstable();
        assert_eq!(routed, expected);
        expected.retain(|other| *other != id);
        router.update(|batch| batch.unbind(id));
    }
    assert!(router.snapshot().is_empty());
});
