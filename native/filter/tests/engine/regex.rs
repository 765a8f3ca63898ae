//! Our two ways to search an NFA, against the library's own search.

use crate::support::*;
use json_filter::{Budget, Filter, Publication, Stop};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

fn regex(pattern: &str) -> Filter {
    filter(&json!({"s": {"$regex": pattern}}).to_string())
}

fn verdict(filter: &Filter, text: &str) -> Result<bool, Stop> {
    filter.matches(&Publication::new(&json!({"s": text}).to_string()))
}

fn pattern() -> impl Strategy<Value = String> {
    let atoms = vec![
        "a",
        "b",
        "ab",
        "é",
        "É",
        " ",
        ".",
        r"\w",
        r"\W",
        "[^a]",
        "^",
        "$",
        r"\b",
        r"\B",
        r"\b{start}",
        r"(?-u:\b)",
        "(?m:^)",
        "(?m:$)",
        "",
    ];
    select(atoms).prop_map(String::from).prop_recursive(3, 12, 4, |inner| {
        let forms = select(vec!["(?:#)*", "(#)+", "(?:#)?", "(?:#){2}", "(?i:#)", "(?:#)+?"]);
        prop_oneof![
            3 => vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
            1 => vec(inner.clone(), 2..4).prop_map(|parts| format!("(?:{})", parts.join("|"))),
            2 => (forms, inner).prop_map(|(form, inner)| form.replace('#', &inner)),
        ]
    })
}

#[test]
fn each_way_of_searching_agrees_with_the_library() {
    let text = vec(select(vec!["a", "b", "ab", " ", "é", "É", "\n", "€"]), 0..7)
        .prop_map(|parts| parts.concat());
    check(400, (pattern(), vec(text, 20)), |(pattern, texts)| {
        // The second has no small DFA, and its worst case is more than the lower limit pays for.
        for pattern in [pattern.clone(), format!("{pattern}(?:x[xy]{{12}}z[xy]{{300}})?")] {
            let theirs = regex_automata::nfa::thompson::pikevm::PikeVM::new(&pattern).unwrap();
            let (router, mut cache) = (router_of([regex(&pattern)]), theirs.create_cache());
            for text in &texts {
                for work_limit in [Budget::default().work_limit, 24_000] {
                    let (body, snapshot) = (json!({"s": text}).to_string(), router.snapshot());
                    let routing = snapshot
                        .route(&Publication::new(&body), Budget { work_limit, ..Budget::default() })
                        .unwrap();
                    prop_assert!(routing.troubled.is_empty() || work_limit == 24_000);
                    if routing.troubled.is_empty() {
                        prop_assert_eq!(
                            routing.matched.len() == 1,
                            theirs.find(&mut cache, text).is_some(),
                            "{} on {:?}",
                            &pattern,
                            text
                        );
                    }
                }
            }
        }
        Ok(())
    });
}

#[test]
fn word_boundaries_get_their_answer_on_long_text_that_is_not_ascii() {
    let words: Vec<_> =
        (0..500u32).map(|n| format!("w{:x}rd{n}", n.wrapping_mul(2_654_435_761))).collect();
    for (flags, filler, bytes) in [
        ("", "and so on ", 40_000),
        ("", "и так далее ", 8_000_000),
        ("(?i)", "and so on ", 500_000),
    ] {
        let filter = regex(&format!(r"{flags}\b({})\b", words.join("|")));
        let text = format!("é {}", filler.repeat(bytes / filler.len()));
        assert_eq!(verdict(&filter, &format!("{text}{} ", words[321])), Ok(true));
        assert_eq!(verdict(&filter, &format!("{text}{}é", words[321])), Ok(false));
    }
}

#[test]
fn a_search_that_fails_leaves_the_rest_of_the_filter_its_allowance() {
    let either = json!({"$or": [{"s": {"$regex": "a[ab]{60}[cd]"}}, {"s": {"$contains": "end"}}]});
    let text = noise(8_000_000) + "end";
    assert_eq!(verdict(&regex("a[ab]{60}[cd]"), &text), Err(Stop::WorkLimit));
    assert_eq!(verdict(&filter(&either.to_string()), &text), Ok(true));
}

#[test]
fn a_unicode_word_of_64_characters_is_accepted() {
    let word = regex(r"^\w{1,64}$");
    assert_eq!(
        (verdict(&word, &"é".repeat(64)), verdict(&word, &"é".repeat(65))),
        (Ok(true), Ok(false))
    );
}

#[test]
fn a_regex_with_a_dear_worst_case_judges_very_many_short_strings() {
    let words: Vec<_> = (1..=500).map(|n| format!("w{n}")).collect();
    let any_word =
        filter(&json!({"s": {"$regex": format!(r"\b({})\b", words.join("|"))}}).to_string());
    let tags: Vec<_> = (0..100_000).map(|n| format!("new tag{n}")).chain(["é w7".into()]).collect();
    assert_eq!(any_word.matches(&Publication::new(&json!({"s": tags}).to_string())), Ok(true));
}
