//! Prints one table of docs/performance.md. `make bench` runs it for each.

use json_filter_bench::{breadth, meter, peers, rules, scale};

fn main() {
    fastrand::seed(std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number")));
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["peers", webhooks] => peers::table(webhooks),
        ["meter"] => meter::table(),
        ["scale"] => scale::table(),
        ["operators"] => breadth::operators(),
        ["rules"] => rules::table(),
        ["bodies"] => breadth::bodies(),
        _ => eprintln!(
            "usage: json-filter-bench peers WEBHOOKS.json | scale | operators | rules | bodies | meter"
        ),
    }
}
