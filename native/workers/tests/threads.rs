//! Real threads. Nothing here waits for a time, only for what has to happen.

use json_exchange_workers::{Cancelled, Census, JobId, Kind, Lane, Workers};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

fn lane(vhost: u64, exchange: u64) -> Lane {
    Lane { vhost, exchange, kind: Kind::Route }
}

fn next<T>(events: &Receiver<T>) -> Result<T, RecvTimeoutError> {
    events.recv_timeout(Duration::from_secs(30))
}

/// A job that reserves `bytes` and runs until it is cancelled. Its scope is its exchange.
fn endless(workers: &Workers, lane: Lane, bytes: usize) -> (JobId, Receiver<&'static str>) {
    let (tell, events) = channel();
    let job = workers.submit(lane, lane.exchange, move |turn| {
        tell.send("started").unwrap();
        if turn.reserve(bytes).is_ok() {
            tell.send("admitted").unwrap();
        }
        while turn.give_way() != Err(Cancelled) {}
        tell.send("cancelled").unwrap();
    });
    (job, events)
}

fn expect(events: &Receiver<&str>, expected: &[&str]) {
    expected.iter().for_each(|event| assert_eq!(next(events), Ok(*event)));
}

#[test]
fn a_short_job_ends_while_long_ones_go_on_and_stopping_ends_those() {
    let workers = Workers::new(1, 100);
    let long: Vec<_> = (0..6).map(|n| endless(&workers, lane(1, n % 2), 0)).collect();
    let (tell, events) = channel();
    workers.submit(lane(1, 9), 9, move |_| tell.send("done").unwrap());
    expect(&events, &["done"]);
    workers.stop();
    assert!(long.iter().all(|(_, events)| events.iter().last() == Some("cancelled")));
    assert_eq!(workers.census(), Census { jobs: 0, reserved_bytes: 0 });
}

#[test]
fn no_more_jobs_run_at_once_than_there_are_turns() {
    let (workers, running, (tell, peaks)) =
        (Workers::new(2, 100), Arc::new(AtomicUsize::new(0)), channel());
    for exchange in 0..12 {
        let (running, tell) = (running.clone(), tell.clone());
        workers.submit(lane(1, exchange), 0, move |turn| {
            let step = |_| {
                let at_once = running.fetch_add(1, SeqCst) + 1;
                std::thread::yield_now();
                running.fetch_sub(1, SeqCst);
                turn.give_way().map(|()| at_once).unwrap()
            };
            tell.send((0..200).map(step).max().unwrap()).unwrap();
        });
    }
    assert!((0..12).all(|_| next(&peaks).unwrap() <= 2));
}

#[test]
fn cancelling_a_scope_frees_its_memory_for_the_next_and_spares_others() {
    let workers = Workers::new(1, 100);
    let (_, first) = endless(&workers, lane(1, 1), 500);
    expect(&first, &["started", "admitted"]);
    let (_, second) = endless(&workers, lane(2, 2), 700);
    expect(&second, &["started"]);
    assert_eq!(workers.census().reserved_bytes, 500);
    workers.cancel(1);
    expect(&first, &["cancelled"]);
    expect(&second, &["admitted"]);
    assert_eq!(workers.census(), Census { jobs: 1, reserved_bytes: 700 });
    workers.stop();
}

#[test]
fn an_abandoned_job_ends_wherever_it_waits_and_a_new_one_never_starts() {
    let workers = Workers::new(1, 100);
    let (running, first) = endless(&workers, lane(1, 1), 500);
    expect(&first, &["started", "admitted"]);
    let [(waiting, second), (new, third)] = [(); 2].map(|()| endless(&workers, lane(1, 1), 500));
    expect(&second, &["started"]);
    workers.abandon(new);
    assert_eq!(next(&third), Err(RecvTimeoutError::Disconnected));
    workers.abandon(waiting);
    expect(&second, &["cancelled"]);
    workers.abandon(running);
    expect(&first, &["cancelled"]);
}

#[test]
fn a_panic_gives_back_the_turn_and_the_memory() {
    let workers = Workers::new(1, 100);
    workers.submit(lane(1, 1), 0, |turn| turn.reserve(500).map(|()| panic!("on purpose")).unwrap());
    expect(&endless(&workers, lane(1, 1), 500).1, &["started", "admitted"]);
    workers.stop();
}

#[test]
fn a_step_that_does_not_end_holds_up_no_other_vhost_however_little_it_has_run() {
    let (workers, (tell, events)) = (Workers::new(1, 100), channel());
    let ((release, released), (step, stepped)) = (channel::<()>(), channel::<()>());
    // The first vhost starts ahead. The second takes over, and is then in its endless step.
    workers.submit(lane(1, 1), 1, move |_| _ = stepped.recv());
    let started = tell.clone();
    workers.submit(lane(2, 2), 2, move |_| {
        started.send("stuck").unwrap();
        _ = released.recv();
    });
    expect(&events, &["stuck"]);
    workers.submit(lane(3, 3), 3, move |_| tell.send("done").unwrap());
    drop(step);
    expect(&events, &["done"]);
    drop(release);
}
