//! The engine's modules import one way.

use std::path::Path;

/// Each may use those before it.
const LAYERS: [&str; 11] = [
    "limits",
    "meter",
    "value",
    "interner",
    "maps",
    "message",
    "languages",
    "filter",
    "index",
    "router",
    "explain",
];

fn source(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(folder) => folder.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path.with_extension("rs")).unwrap(),
    }
}

fn layer(name: &str) -> String {
    source(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name))
}

#[test]
fn no_layer_imports_a_later_one() {
    assert_eq!(layer("lib").matches("mod ").count(), LAYERS.len());
    for (position, name) in LAYERS.iter().enumerate() {
        let text = layer(name);
        for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
            for used in line.split("crate::").skip(1) {
                assert!(
                    LAYERS[..=position].iter().any(|lower| used.starts_with(lower)),
                    "{name}: {line}"
                );
            }
        }
    }
}

#[test]
fn only_two_layers_know_the_parser() {
    let knowing: Vec<_> =
        LAYERS.into_iter().filter(|name| layer(name).contains("simd_json")).collect();
    assert_eq!(knowing, ["value", "message"]);
}
