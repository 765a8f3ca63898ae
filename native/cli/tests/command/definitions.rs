//! Testing and comparing definitions files. `apply` is tested against brokers.

use serde_json::{Value as Json, json};

/// Runs a command whose `@name` arguments are these files.
fn run(command: &str, files: &[(&str, &str)], input: &str) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let prefix = format!("{}/", folder.path().display());
    let words: Vec<_> = command
        .split(' ')
        .map(|word| word.strip_prefix('@').map_or(word.into(), |name| format!("{prefix}{name}")))
        .collect();
    let (code, output, errors) =
        crate::run(&words.iter().map(String::as_str).collect::<Vec<_>>(), input);
    (code, (output + &errors).replace(&prefix, ""))
}

fn test(definitions: &str, cases: &str) -> (i32, String) {
    run("test @d.yaml @c.yaml", &[("d.yaml", definitions), ("c.yaml", cases)], "")
}

fn with_filter(filter: &str) -> String {
    format!(
        "exchanges: [{{name: x, type: json}}]\nbindings:\n- source: x\n  destination: q\n  arguments:\n    x-json-filters: {filter}\n"
    )
}

const SHOP: &str = r#"
exchanges:
  - {name: orders, type: json, arguments: {alternate-exchange: rest}}
  - {name: europe, type: json}
  - {name: rest, type: fanout}
  - {name: legacy, type: topic}
bindings:
  - {source: orders, destination: europe, destination_type: exchange, arguments: {x-json-filters: {region: eu}}}
  - {source: europe, destination: orders, destination_type: exchange, arguments: {x-json-filters: []}}
  - {source: europe, destination: large, arguments: {x-json-filters: {total: {$gt: 100}}, x-json-priority: 2}}
  - {source: europe, destination: small, arguments: {x-json-filters: [], x-json-priority: 1}}
  - {source: orders, destination: broken, arguments: {x-json-faults: true}}
  - {source: orders, destination: copied, arguments: {x-json-cel: tries > 3}}
  - {source: orders, destination: signed, arguments: {x-json-filters: {sign: true}, x-json-custom: {name: signed}}}
  - {source: orders, destination: legacy, destination_type: exchange, arguments: {x-json-filters: {old: true}}}
  - {source: legacy, destination: archive, routing_key: '#'}
  - {source: rest, destination: unrouted}
"#;

#[test]
fn follows_chains_priorities_faults_and_alternate_exchanges() {
    let cases = r#"
- {name: first match, exchange: orders, body: {region: eu, total: 101}, queues: [large]}
- {name: else, exchange: orders, body: {region: eu, total: 1}, queues: [small]}
- {name: fault, exchange: orders, payload: '{"region": "e', queues: [broken]}
- {name: nowhere, exchange: orders, body: null, queues: [unrouted]}
- {name: header, exchange: orders, body: {}, properties: {headers: {tries: 4}}, queues: [copied]}
- {name: binary, exchange: europe, payload: oWV0b3RhbBhl, payload_encoding: base64,
   properties: {content_type: application/cbor}, queues: [large, unrouted]}
"#;
    assert_eq!(test(SHOP, cases), (0, "6 cases: 6 passed, 0 failed\n".into()));
}

#[test]
fn a_failure_is_explained_at_the_step_that_decided() {
    let cases = r#"
- {name: text, exchange: orders, body: {region: eu, total: '120'}, queues: [large]}
- {name: typo, exchange: orders, body: {}, queues: [unrouted, lrage]}
"#;
    let (code, output) = test(SHOP, cases);
    assert_eq!(code, 1);
    for expected in [
        "FAILED text\n  large did not get it\n    europe to large: total: {\"$gt\": 100} found the string \"120\", not a number; try $asNumber\n",
        "  small got it, and should not\n    europe to small:",
        "  lrage did not get it\n    no binding leads the message to it",
        "2 cases: 0 passed, 2 failed",
    ] {
        assert!(output.contains(expected), "{output}");
    }
    let (_, json) = run("test --json @d.yaml @c.yaml", &[("d.yaml", SHOP), ("c.yaml", cases)], "");
    let json: Json = serde_json::from_str(&json).unwrap();
    assert_eq!(json["cases"][0]["missing"][0]["bindings"][0]["hint"], "try $asNumber");
}

#[test]
fn what_only_a_broker_can_judge_is_named() {
    let cases = r#"
- {name: custom, exchange: orders, body: {sign: true}, queues: [signed]}
- {name: topic, exchange: orders, body: {old: true}, queues: [archive]}
"#;
    let (code, output) = test(SHOP, cases);
    assert_eq!(code, 0);
    for expected in [
        r#""orders" to "signed" in vhost "/" has the custom filter "signed""#,
        r#""legacy" is of type topic"#,
        "0 passed, 0 failed, 2 undecided",
    ] {
        assert!(output.contains(expected), "{output}");
    }
    assert_eq!(
        run("test --strict @d.yaml @c.yaml", &[("d.yaml", SHOP), ("c.yaml", cases)], "").0,
        1
    );
    assert_eq!(test(SHOP, &cases.replace("[archive]", "[large]")).0, 1);
}

#[test]
fn a_policy_gives_an_alternate_exchange() {
    let with_policy = |pattern| {
        let policy = format!(
            "policies: [{{pattern: '{pattern}', definition: {{alternate-exchange: rest}}}}]"
        );
        let definitions = SHOP.replace(", arguments: {alternate-exchange: rest}", "") + &policy;
        test(&definitions, "[{name: c, exchange: orders, body: {}, queues: [unrouted]}]").1
    };
    assert!(with_policy("^ord").ends_with("1 passed, 0 failed\n"));
    assert!(with_policy("^other").ends_with("1 failed\n"));
    assert!(with_policy("^(?!amq)").contains("may fit the policy"));
}

#[test]
fn values_keep_their_type_and_their_digits() {
    for (written, same, other) in [
        ("1234567890123456789", "1234567890123456789", "1234567890123456788"),
        ("NO", r#""NO""#, "false"),
        ("01234", r#""01234""#, "1234"),
        (r#""a \" b  \\""#, r#""a \" b  \\""#, r#""a \"b\\""#),
        ("null", "null", "0"),
        ("~", "null", "0"),
    ] {
        let cases = json!([
            {"name": "same", "exchange": "x", "payload": format!(r#"{{"a":{same}}}"#), "queues": ["q"]},
            {"name": "other", "exchange": "x", "payload": format!(r#"{{"a":{other}}}"#), "queues": []},
        ]);
        let (code, output) = test(&with_filter(&format!("{{a: {written}}}")), &cases.to_string());
        assert_eq!(code, 0, "{written}: {output}");
    }
}

#[test]
fn the_blind_copy_header_is_hidden_as_on_a_broker() {
    let cases = "[{name: c, exchange: x, body: {}, headers: {BCC: [k]}, queues: []}]";
    assert_eq!(test(&with_filter("{$headers: {BCC: k}}"), cases).0, 0);
}

#[test]
fn a_doubtful_file_is_refused_with_the_cause() {
    let (good, case) = (with_filter("[]"), "[{name: c, exchange: x, body: {}, queues: [q]}]");
    for (definitions, cases, cause) in [
        (&*with_filter("{tenant:a}"), case, "line 6: a value is missing"),
        (&with_filter("\n      tenant:\n"), case, "line 7: a value is missing"),
        (&with_filter("{a: 1, a: 2}"), case, "line 6: duplicate mapping key: a\n"),
        (&with_filter("{a: 123456789012345678901234567890}"), case, "beyond 64 bits"),
        (&with_filter("{a: {$gtt: 1}}"), case, "did you mean $gt?"),
        (&good.replace("source: x", "source: y"), case, "no json exchange of that name"),
        (
            &good.replace("destination", "destinaton"),
            case,
            "bindings[0]: missing field `destination`",
        ),
        (&good, &case.replace("queues", "queue"), "unknown field `queue`"),
        (&good, &case.replace("body: {}, ", ""), "either a body"),
        (
            &good,
            &case.replace("exchange: x", "exchange: x, vhost: v"),
            r#"it has one in vhost "/""#,
        ),
        (&good, "[]", "has no cases"),
        (&(good.clone() + "  x-json-guard: {a: 1}\n"), case, "does it belong under arguments?"),
        (&(good.clone() + "    X_json_guard: {a: 1}\n"), case, "would be ignored"),
        (&with_filter("{phone: +4917}"), case, "line 6: put +4917 in quotes"),
        (&(good.clone() + "---\na: 1"), case, "line 8: multiple YAML documents detected\n"),
        (&"- ".repeat(100_000), case, "recursion limit"),
        (&good, &case.replace("{}", "'{\"a\": 1}'"), "give the text as payload"),
        (&good, &case.replace("body", "properties: {timestamp: now}, body"), "a whole number"),
    ] {
        let (code, output) = test(definitions, cases);
        assert!(code == 2 && output.contains(cause), "{cause}: {output}");
    }
}

#[test]
fn diff_names_the_messages_that_each_queue_gains_and_loses() {
    let files = [("old.yaml", SHOP), ("new.yaml", &SHOP.replace("$gt: 100", "$gt: 200"))];
    let order = |total| format!("{{\"region\": \"eu\",\n\"total\": {total}}}\n");
    let messages = order(150) + &order(250) + "junk\n";
    let (code, output) = run("diff @old.yaml @new.yaml --exchange orders", &files, &messages);
    assert_eq!(code, 1);
    assert!(output.starts_with("large loses 1: -:1\nsmall gains 1: -:1\n"), "{output}");
    assert!(
        output.ends_with("1 of 3 messages would go elsewhere; 1 could not be read\n"),
        "{output}"
    );
    assert_eq!(run("diff @old.yaml @new.yaml --exchange orders", &files, &order(250)).0, 0);
}

#[test]
fn diff_counts_a_change_before_an_exchange_that_it_cannot_follow() {
    let files =
        [("old.yaml", SHOP), ("new.yaml", &(SHOP.replace("old: true", "old: false") + "---\n"))];
    let (code, output) = run("diff @old.yaml @new.yaml -x orders", &files, r#"{"old": true}"#);
    assert!(code == 1 && output.starts_with("archive may lose 1"), "{output}");
}

#[test]
fn filters_are_compared_by_meaning() {
    let differ = |argument: &str, old: Json, new: Json| {
        let [old, new] = [old, new].map(|value| {
            let binding = json!({"source": "x", "destination": "q", "arguments": {"x-json-filters": "[]", argument: value}});
            json!({"exchanges": [{"name": "x", "type": "json"}], "bindings": [binding]}).to_string()
        });
        let (code, output) =
            run("diff @old.json @new.json -x x", &[("old.json", &old), ("new.json", &new)], "");
        assert!(code < 2, "{output}");
        code == 1
    };
    let filters = "x-json-filters";
    assert!(!differ(filters, json!(r#"{ "b": 1e2, "a": "\u00e9" }"#), json!({"a": "é", "b": 100})));
    assert!(!differ("x-json-jmespath", json!("a=='b c'&&d"), json!("a == 'b c'\n  && d")));
    assert!(!differ("x-json-priority", json!("10"), json!(10)));
    assert!(differ(filters, json!({"a": 1}), json!({"a": "1"})));
    assert!(differ(filters, json!({"a": "b c"}), json!({"a": "b  c"})));
    assert!(differ(filters, json!({"a": 9007199254740993u64}), json!({"a": 9007199254740992u64})));
    assert!(differ(
        filters,
        json!(r#"{"a":{"$gt":1},"a":{"$lt":9}}"#),
        json!(r#"{"a":{"$lt":9}}"#)
    ));
    assert!(differ("x-json-jmespath", json!("a == 'b c'"), json!("a == 'bc'")));
    assert!(differ("note", json!("a"), json!("b")));
}

#[test]
fn explain_takes_definitions() {
    let (code, output) =
        run("explain --definitions @d.yaml -x europe", &[("d.yaml", SHOP)], r#"{"total": 101}"#);
    assert!(code == 0 && output.contains("a binding of large outranks it"), "{output}");
}

#[test]
fn no_error_shows_a_password() {
    for command in [
        "apply @d.yaml --url amqp://u:secret@127.0.0.1",
        "apply @d.yaml --url u:secret@127.0.0.1",
        "apply @d.yaml --url http://u:secret",
        "apply @d.yaml http://u:secret@127.0.0.1",
        "apply http://u:secret@127.0.0.1 --url x",
    ] {
        let (code, output) = run(command, &[("d.yaml", SHOP)], "");
        assert!(code == 2 && !output.contains("secret"), "{output}");
    }
}
