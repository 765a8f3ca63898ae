//! Any text is refused in a form that fits an AMQP error, or can be linted, run and explained.

#![no_main]

use json_filter::{Filter, Outcome, Question, Router};
use json_filter_fuzz::Input;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = Input::new(bytes);
    let Some(&(language, text)) = input.filters.first() else { return };
    match Filter::compile(language, text) {
        Ok(filter) => {
            filter.warnings();
            let matches = filter.matches(&input.message()) == Ok(true);
            let router = Router::new(false);
            router.update(|batch| batch.bind(0, "q", (), Ok(filter.into())));
            let explanation = router.explain(&input.message(), &Question::default());
            assert_eq!(explanation.bindings[0].verdict == Outcome::Match, matches);
        }
        Err(refusal) => {
            let brief = refusal.brief(233);
            assert!(brief.len() <= 233 && brief.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
            assert!(brief.ends_with(&refusal.hint), "{brief}");
            assert!(refusal.offset.is_none_or(|offset| text.is_char_boundary(offset)));
        }
    }
});
