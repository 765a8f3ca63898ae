//! Selecting, explaining and checking.

use crate::run;

const LINES: &str = "{\"n\":1}\n\n{\"n\":2}\r\n{\"n\":3}";
const ABOVE_ONE: &str = r#"{"n":{"$gt":1}}"#;

#[test]
fn selects_with_the_options_and_exit_codes_of_grep() {
    let quiet = |code, output: &str| (code, output.into(), String::new());
    assert_eq!(run(&[ABOVE_ONE], LINES), quiet(0, "{\"n\":2}\n{\"n\":3}\n"));
    assert_eq!(run(&["-v", ABOVE_ONE], LINES), quiet(0, "{\"n\":1}\n"));
    assert_eq!(run(&["-c", "-l", "jmespath", "n > `1`"], LINES), quiet(0, "2\n"));
    assert_eq!(
        run(&["-c", "-l", "cel", "h == 1", "--headers", r#"{"h":1}"#], LINES),
        quiet(0, "3\n")
    );
    assert_eq!(run(&["-q", ABOVE_ONE], LINES), quiet(0, ""));
    assert_eq!(run(&[r#"{"n":9}"#], LINES), quiet(1, ""));
    let (code, output, errors) = run(&["-c", ABOVE_ONE, "no-such-file", "-"], LINES);
    assert!((code, &*output) == (2, "2\n") && errors.contains("no-such-file"));
}

#[test]
fn reads_documents_of_many_lines_and_utf16() {
    let pretty = "{\n  \"n\": 2,\n\n  \"l\": [\n    {\"n\": 0}\n  ]\n}\n";
    assert_eq!(
        run(&[ABOVE_ONE], format!("{pretty}{{\n\"n\": 1\n}}\n{pretty}")).1,
        pretty.repeat(2)
    );
    assert_eq!(run(&["-c", "[]"], pretty).1, "1\n");
    let utf16: Vec<u8> =
        format!("\u{feff}{LINES}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(run(&["-c", ABOVE_ONE], utf16).1, "2\n");
}

#[test]
fn a_broken_line_is_reported_and_costs_no_other() {
    let (code, output, errors) = run(&[ABOVE_ONE], "{\"n\":5,\n{\"n\":2}\njunk\n{\"n\":3}\n");
    assert_eq!((code, &*output), (2, "{\"n\":2}\n{\"n\":3}\n"));
    assert!(errors.contains("-:1: not JSON") && errors.contains("-:3: not JSON"), "{errors}");
}

#[test]
fn a_row_of_a_broken_document_is_not_a_document() {
    assert_eq!(run(&[ABOVE_ONE], "{\"rows\":[\n{\"n\":2}\n],\"x\":}\n").1, "");
}

#[test]
fn a_binary_body_is_a_whole_file() {
    let cbor = ["-w", "--properties", r#"{"content_type":"application/cbor"}"#, ABOVE_ONE];
    assert_eq!(run(&cbor, b"\xa1\x61n\x0a").1, "-\n");
}

#[test]
fn a_refusal_has_a_caret() {
    let (code, _, errors) = run(&["check", r#"{"é":{"$gtt":1}}"#], "");
    assert!(
        code == 2 && errors.ends_with("did you mean $gt?\n    {\"é\":{\"$gtt\":1}}\n          ^\n"),
        "{errors}"
    );
    assert!(run(&["check", "-f", "-"], b"{\"a\":\"K\xf6ln\"}").2.contains("not UTF-8"));
    assert_eq!(run(&["check", "-f", "-"], "\u{feff}{\"a\":1}\r\n").0, 0);
}

#[test]
fn a_warning_fails_only_a_strict_check() {
    let (code, output, _) = run(&["check", r#"{"a":[{"prefix":"x"}]}"#], "");
    assert!(
        code == 0 && output.contains(r#"x-json-eventbridge: {"a":[{"prefix":"x"}]}"#),
        "{output}"
    );
    assert_eq!(run(&["check", "--strict", r#"{"a":[{"prefix":"x"}]}"#], "").0, 2);
    assert_eq!(
        run(&["check", "--strict", "-l", "eventbridge", r#"{"a":[{"prefix":"x"}]}"#], "").0,
        0
    );
    let definitions = r#"{"bindings":[{"source":"j","destination":"q","arguments":{"x-json-jmespath":"a == true"}}]}"#;
    assert_eq!(run(&["check", "--definitions", "-"], definitions).0, 0);
    assert_eq!(run(&["check", "--strict", "--definitions", "-"], definitions).0, 2);
}

#[test]
fn a_file_that_is_nearly_json_is_refused_with_the_cause() {
    for (text, cause) in [
        ("{\n// all\n}", "a comment"),
        ("```json\n{}\n```", "a Markdown fence"),
        ("\n", "it is empty"),
        ("{\"a\":1,\r\n}", "a trailing comma"),
    ] {
        for option in ["-f", "--definitions"] {
            let (code, _, errors) = run(&["check", option, "-"], text);
            assert!(code == 2 && errors.contains(cause), "{errors}");
        }
    }
}

#[test]
fn a_fixed_filter_is_printed_on_one_line() {
    let output = run(&["check", "{\r\n\t\"a\":\t{\"b\": [1]}\r\n}"], "").1;
    assert!(output.contains("x-json-eventbridge: { \"a\": {\"b\": [1]} }\n"), "{output}");
}

#[test]
fn explains() {
    let (code, output, _) = run(&["explain", ABOVE_ONE], r#"{"n":"2"}"#);
    assert!(code == 1 && output.contains("not a number; try $asNumber"), "{output}");
    assert!(
        run(&["explain", "--json", ABOVE_ONE], r#"{"n":2}"#).1.contains(r#""verdict":"match""#)
    );
}

#[test]
fn checks_the_json_bindings_of_definitions() {
    let binding = |source, arguments| serde_json::json!({"source": source, "vhost": "/", "destination": "q", "arguments": arguments});
    let filter = |text| serde_json::json!({"x-json-filters": text});
    let definitions = serde_json::json!({
        "exchanges": [{"name": "j", "vhost": "/", "type": "json"}, {"name": "d", "vhost": "/", "type": "direct"}],
        "bindings": [
            binding("j", filter("[]")),
            binding("j", filter("[{}]")),
            binding("j", serde_json::json!({})),
            binding("elsewhere", filter(r#"{"a":[1,2]}"#)),
            binding("d", serde_json::json!({})),
        ],
    });
    let (code, output, _) = run(&["check", "--definitions", "-"], definitions.to_string());
    assert_eq!(code, 2);
    for expected in ["an empty clause", "needs a filter", "use $in", "checked: 4; errors: 2"] {
        assert!(output.contains(expected), "{output}");
    }
}
