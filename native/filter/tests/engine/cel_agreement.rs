//! Our evaluator of CEL against that of the `cel` crate.

use crate::support::*;
use json_filter::{Filter, Language, Publication};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

fn expression() -> impl Strategy<Value = String> {
    let atoms = [
        "i",
        "d",
        "s",
        "n",
        "t",
        "l",
        "m",
        "absent",
        "0",
        "2",
        "-7",
        "3u",
        "1.5",
        "9223372036854775807",
        "'a'",
        "'12'",
        "true",
        "null",
    ];
    select(atoms.to_vec()).prop_map(String::from).prop_recursive(3, 8, 2, |inner| {
        let infix = select(vec!["==", "!=", "<", "<=", ">", ">=", "&&", "||", "+", "-", "*", "/", "%", "in"]);
        let forms = select(vec![
            "!(A)", "size(A)", "int(A)", "uint(A)", "double(A)", "bool(A)", "string(A)", "(A).startsWith(B)", "(A).contains(B)",
            "(A).endsWith(B)", "(A)[B]", "[A, B]", "has((A).k)", "(A).k", "(A ? B : i)",
        ]);
        prop_oneof![
            2 => (inner.clone(), infix, inner.clone()).prop_map(|(a, op, b)| format!("({a} {op} {b})")),
            1 => (forms, inner.clone(), inner).prop_map(|(form, a, b)| form.replace('A', &a).replace('B', &b)),
        ]
    })
}

#[test]
fn both_give_true_false_or_an_error_alike() {
    let mut context = cel::Context::default();
    context.add_variable_from_value("i", 2i64);
    context.add_variable_from_value("d", 2.0);
    context.add_variable_from_value("s", "ab");
    context.add_variable_from_value("n", "1.5");
    context.add_variable_from_value("t", true);
    context.add_variable_from_value("l", vec![2i64, 0]);
    context.add_variable_from_value("m", std::collections::HashMap::from([("k", "a")]));
    let headers = literal(
        json!({"i": 2, "d": 2.0, "s": "ab", "n": "1.5", "t": true, "l": [2, 0], "m": {"k": "a"}}),
    );
    let message = Publication { headers: Some(&headers), ..Publication::default() };
    check(3000, (expression(), expression()), |(a, b)| {
        // The last holds for any value, so it tells errors from the rest.
        for text in [a.clone(), format!("{a} == {b}"), format!("size([{a}]) == 1")] {
            let theirs = cel::Program::compile(&text).unwrap().execute(&context);
            let ours = Filter::compile(Language::Cel, &text).unwrap().matches(&message);
            prop_assert_eq!(
                ours,
                Ok(theirs == Ok(cel::Value::Bool(true))),
                "{}: {:?}",
                text,
                theirs
            );
        }
        Ok(())
    });
}
