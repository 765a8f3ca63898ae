//! What a call asks of the host that shares out time and memory.

use crate::formats::{gzip, zstd_bomb};
use crate::support::*;
use json_filter::limits::UNRESERVED_BYTES;
use json_filter::{Budget, Filter, Host, Language, Message, Pause, Publication, Router};
use serde_json::json;
use std::cell::{Cell, RefCell};

const MB: usize = 1 << 20;

/// Records what it is asked, and cancels past its limits.
#[derive(Debug)]
struct Recorder {
    most_slices: usize,
    most_bytes: usize,
    slices: Cell<usize>,
    reserved: RefCell<Vec<usize>>,
}

impl Recorder {
    fn new(most_slices: usize, most_bytes: usize) -> Self {
        Self { most_slices, most_bytes, slices: Cell::new(0), reserved: RefCell::default() }
    }

    fn generous() -> Self {
        Self::new(usize::MAX, usize::MAX)
    }

    /// The number of matches.
    fn route(&self, router: &Router<()>, message: &dyn Message) -> Result<usize, Pause> {
        let budget = Budget { slice: 1_000_000, host: Some(self), ..Budget::default() };
        router.snapshot().route(message, budget).map(|routing| routing.matched.len())
    }

    fn peak(&self) -> usize {
        self.reserved.borrow().iter().copied().max().unwrap_or(0)
    }
}

impl Host for Recorder {
    fn give_way(&self) -> Result<(), Pause> {
        self.slices.set(self.slices.get() + 1);
        if self.slices.get() > self.most_slices { Err(Pause::Cancelled) } else { Ok(()) }
    }

    fn reserve(&self, bytes: usize) -> Result<(), Pause> {
        self.reserved.borrow_mut().push(bytes);
        if bytes > self.most_bytes { Err(Pause::Cancelled) } else { Ok(()) }
    }
}

fn query(text: &str) -> Filter {
    Filter::compile(Language::Jmespath, text).unwrap()
}

#[test]
fn each_kind_of_long_work_gives_way_and_ends_when_it_is_cancelled() {
    let body = json!({"s": noise(100_000), "a": vec![0; 20_000]}).to_string();
    let filters = [
        query(&(vec!["[@,@]"; 40].join(" | ") + " | @ == @")),
        query(&format!("s{} | map(&length(@), @)", " | [@,@][]".repeat(14))),
        filter(r#"{"s":{"$regex":"a[ab]{900}[cd]"}}"#),
        filter(&json!({"$or": vec![json!({"a": {"$mod": [7, 1]}}); 1000]}).to_string()),
    ];
    for filter in filters {
        let host = Recorder::new(50, usize::MAX);
        assert_eq!(
            host.route(&router_of([filter]), &Publication::new(&body)),
            Err(Pause::Cancelled)
        );
        assert_eq!(host.slices.get(), 51);
    }
}

#[test]
fn inflating_reserves_as_it_goes() {
    let (body, properties) =
        (gzip(&vec![b' '; 100 * MB]), literal(json!({"content_encoding": "gzip"})));
    let message = Publication { properties: Some(&properties), ..Publication::new(&body) };
    let host = Recorder::new(usize::MAX, 20 * MB);
    assert_eq!(host.route(&router_of([filter(r#"{"a":1}"#)]), &message), Err(Pause::Cancelled));
    assert_eq!(host.peak(), 20 * MB + UNRESERVED_BYTES);
    let (host, body) = (Recorder::new(usize::MAX, 10 * MB), zstd_bomb(60));
    assert_eq!(
        host.route(&router_of([filter(r#"{"a":1}"#)]), &Publication::new(&body)),
        Err(Pause::Cancelled)
    );
}

#[test]
fn a_parse_reserves_its_worst_case_and_then_keeps_what_it_took() {
    let (host, body) = (Recorder::generous(), json!({"a": 1, "s": "x".repeat(8 * MB)}).to_string());
    assert_eq!(host.route(&router_of([query("keys(@)")]), &Publication::new(&body)), Ok(1));
    assert!(
        matches!(host.reserved.borrow()[..], [worst, kept] if worst > 140 * MB && (8 * MB..24 * MB).contains(&kept))
    );
}

#[test]
fn a_skim_reserves_less_than_the_body() {
    let orders = vec![
        json!({"id": 123_456, "lines": [{"sku": "a thing that people buy", "price": 9.99}], "note": "x".repeat(100)});
        100_000
    ];
    let (host, body) = (Recorder::generous(), json!({"a": 1, "orders": orders}).to_string());
    assert_eq!(host.route(&router_of([filter(r#"{"a":1}"#)]), &Publication::new(&body)), Ok(1));
    assert!(body.len() > 16 * MB && (1..body.len()).contains(&host.peak()), "{}", host.peak());
}

#[test]
fn what_one_binding_parses_or_builds_is_reserved_and_given_back() {
    let body = json!({"s": "{}".to_owned() + &" ".repeat(700_000)}).to_string();
    let embedding = |n| filter(&json!({"s": {"$asJson": {"a": {"$ne": n}}}}).to_string());
    let building = |n| query(&format!("[join('', [{}]), `{n}`]", ["s"; 20].join(",")));
    for make in [&embedding as &dyn Fn(usize) -> Filter, &building] {
        let host = Recorder::generous();
        assert_eq!(host.route(&router_of((0..60).map(make)), &Publication::new(&body)), Ok(60));
        assert!((20 * MB..48 * MB).contains(&host.peak()), "{}", host.peak());
    }
}
