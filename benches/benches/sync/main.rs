//! The `drain` and `save` workloads, through the client library on real sockets and disks, with
//! default settings. docs/performance.md has the method.

#![allow(clippy::disallowed_methods, reason = "benchmarks measure real time")]

mod rig;

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode, Throughput};
use tokio::runtime::Runtime;

use rig::Rig;

const DOCUMENTS: usize = 100;
const REVISIONS: usize = 10_000;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let runtime = Runtime::new().expect("a tokio runtime");
    drain(&mut criterion, &runtime);
    save(&mut criterion, &runtime);
    criterion.final_summary();
}

/// From the login that unblocks a full outbox until the device has stored the last acknowledgement.
fn drain(criterion: &mut Criterion, runtime: &Runtime) {
    let mut times = Vec::new();
    let mut once = || {
        let took = runtime.block_on(async {
            let mut rig = Rig::logged_out(DOCUMENTS).await;
            rig.save_in_each_document(REVISIONS / DOCUMENTS).await;
            rig.drain_and_verify().await
        });
        times.push(took);
        took
    };
    let mut group = criterion.benchmark_group("drain");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    group.warm_up_time(Duration::from_millis(1)).measurement_time(Duration::from_secs(10));
    group.throughput(Throughput::Elements(REVISIONS as u64));
    group.bench_function("10000 revisions of 100 documents", |bencher| {
        bencher.iter_custom(|iterations| (0..iterations).map(|_| once()).sum());
    });
    group.finish();
    if let Some([least, median, most]) = quantiles(&mut times, [0.0, 0.5, 1.0]) {
        let rate = |time: Duration| REVISIONS as f64 / time.as_secs_f64();
        let (runs, median, low, high) = (times.len(), rate(median), rate(most), rate(least));
        println!(
            "drain: {median:.0} revisions a second (median of {runs}; {low:.0} to {high:.0})\n"
        );
    }
}

/// One edit and its save, until it is durable.
fn save(criterion: &mut Criterion, runtime: &Runtime) {
    let mut times = Vec::new();
    let mut group = criterion.benchmark_group("save");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    group.warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(3));
    group.throughput(Throughput::Elements(1));
    group.bench_function("1 KiB until durable", |bencher| {
        bencher.iter_custom(|iterations| {
            runtime.block_on(async {
                let (mut rig, first) = (Rig::logged_out(1).await, times.len());
                for _ in 0..iterations {
                    let (tab, body) = rig.next_edit(0);
                    let start = Instant::now();
                    rig::save(tab, body).await;
                    times.push(start.elapsed());
                }
                rig.drain_and_verify().await;
                times[first..].iter().sum()
            })
        });
    });
    group.finish();
    let rate = times.len() as f64 / times.iter().sum::<Duration>().as_secs_f64();
    if let Some([p50, p99]) = quantiles(&mut times, [0.5, 0.99]) {
        let saves = times.len();
        println!(
            "save: {rate:.0} revisions a second; p50 {p50:.2?}, p99 {p99:.2?} ({saves} saves)\n"
        );
    }
}

/// `None` if a filter left the benchmark out.
fn quantiles<const N: usize>(times: &mut [Duration], at: [f64; N]) -> Option<[Duration; N]> {
    times.sort();
    let last = times.len().checked_sub(1)?;
    Some(at.map(|share| times[(last as f64 * share).round() as usize]))
}
