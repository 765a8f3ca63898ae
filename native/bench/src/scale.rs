//! Memory, binding, threads, and filters that cannot be indexed.

use crate::peers::parser;
use crate::timing::{Samples, heading, race};
use crate::workload::{self, members, mixed, order, route_all, sample};
use json_filter::{Filter, Language, Publication, Router};
use serde_json::json;
use std::time::Instant;

pub fn table() {
    heading(&["What", "Figure"]);
    for (name, contender) in [
        ("Memory for 100,000 filters of three conditions", "ours"),
        ("quamina's memory for the same", "quamina"),
        ("All memory requested to route 16 MB of orders that came in frames", "body"),
    ] {
        let program =
            std::env::current_exe().expect("a path").with_file_name("json-filter-bench-memory");
        let output = std::process::Command::new(program).arg(contender).output().expect("a child");
        println!("| {name} | {} |", String::from_utf8_lossy(&output.stdout).trim());
    }

    let (few, many) = (workload::ours(1000, mixed), workload::ours(100_000, mixed));
    let [among_few, among_many] =
        race(2 * CHANGES, [&mut || rebind(&few, 1000), &mut || rebind(&many, 100_000)]);
    println!(
        "| A bind or unbind among 1,000 and 100,000 filters | {}, {}: {} |",
        among_few.time(),
        among_many.time(),
        among_many.over(&among_few)
    );

    let bodies = sample(2048, 100_000, |_| members(&order()));
    let each_after = |prepare: &dyn Fn()| {
        let timed = bodies.chunks(1).take(500).map(|one| {
            prepare();
            let start = Instant::now();
            route_all(&many, one);
            start.elapsed().as_nanos() as f64
        });
        Samples(timed.collect()).time()
    };
    let (calm, stirred) = (each_after(&|| ()), each_after(&|| change(&many, 100_000)));
    println!(
        "| A 1 KB message among 100,000 filters, at rest and just after a bind | {calm}, {stirred} |"
    );

    let routing = || (0..50).for_each(|_| route_all(&many, &bodies));
    let parsing = || {
        let mut parse = parser(&bodies);
        (0..50).for_each(|_| parse());
    };
    println!("| Messages a second on two threads, times one | {} |", speed_up(&routing));
    println!("| The same for parsing alone, which shares nothing | {} |", speed_up(&parsing));

    for count in [1000, 100_000] {
        let scanned = (0..count)
            .map(|n| json!({"rstatus": {"$ne": "paid"}, "raccount": {"$ne": n}}).to_string());
        let (router, body) = (workload::router(Language::Json, scanned), workload::body(0, ""));
        assert_eq!(router.snapshot().census().scanned, count);
        let [each] =
            race(count, [&mut || workload::route(&router, &Publication::new(&body), None)]);
        println!("| One of {count} scanned filters that fail on a comparison | {} |", each.time());
    }
}

fn speed_up(job: &(dyn Fn() + Sync)) -> Samples {
    let on_threads =
        |count| std::thread::scope(|scope| (0..count).for_each(|_| drop(scope.spawn(job))));
    let [one, two] = race(1, [&mut || on_threads(1), &mut || on_threads(2)]);
    Samples(one.over(&two).0.iter().map(|ratio| ratio * 2.0).collect())
}

const CHANGES: usize = 500;

fn rebind(router: &Router<()>, count: usize) {
    (0..CHANGES).for_each(|_| change(router, count));
}

/// Binds a new filter that lands anywhere among the others, and unbinds it.
fn change(router: &Router<()>, count: usize) {
    let n = fastrand::usize(..count);
    let text = if n % 10 == 7 {
        mixed(n).0.to_string().replace("0}}", "1}}")
    } else {
        mixed(count * 2 + n).0.to_string()
    };
    router.update(|batch| {
        batch.bind(u64::MAX, "queue", (), Filter::compile(Language::Json, &text).map(Into::into))
    });
    router.update(|batch| batch.unbind(u64::MAX));
}
