//! A skimmed body gives each filter the verdict that the whole one does, and is unreadable just when that is.
//! Debug assertions are on, so the skim also compares all the machine's instruction sets.

#![no_main]

use json_filter::{Filter, Language, Publication, Stop, diagnose};
use json_filter_fuzz::Input;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = Input::new(bytes);
    // Long enough to be skimmed, and across the edge of a stretch at a place that any change moves.
    let body = [&[b' '; 512][bytes.len() * 7 % 128..], input.body].concat();
    let message = Publication::new(&body);
    let is_unreadable = diagnose(&message, usize::MAX).is_some();
    for (language, text) in
        input.filters.into_iter().take(8).chain([(Language::Json, r#"{"a.b":1}"#)])
    {
        let Ok(filter) = Filter::compile(language, text) else { continue };
        let whole = if is_unreadable { Err(Stop::Unreadable) } else { filter.matches(&message) };
        assert_eq!(filter.matches_readable(&message), whole, "{text}");
    }
});
