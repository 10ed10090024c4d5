//! `syncproof simulate`

use std::num::NonZeroUsize;
use std::panic;
use std::sync::atomic::{AtomicU64, Ordering};

use syncproof_reports::Report;

use super::flags::Weakening;
use super::output::Output;
use super::progress::showing;
use crate::{Engine, Error, SimulateOptions};

#[derive(clap::Args)]
pub(super) struct Args {
    /// How many runs to make [default: 300 under turmoil, 5000 on the model]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    runs: Option<u64>,
    /// The first run's seed; the others' follow from it
    #[arg(long, value_name = "S", default_value_t = SimulateOptions::default().seed)]
    seed: u64,
    /// What the runs are made on
    #[arg(long, value_enum, default_value_t)]
    engine: Engine,
    /// How many runs to make at once, which changes no result [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Stop after the first hundred runs of which one fails
    #[arg(long)]
    fail_fast: bool,
    #[command(flatten)]
    weakening: Weakening,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(args: Args) -> Result<u8, Error> {
    let options = SimulateOptions {
        engine: args.engine,
        runs: args.runs,
        seed: args.seed,
        without: args.weakening.safeguards(),
        threads: args.threads.and_then(|threads| NonZeroUsize::new(threads.into())),
        fail_fast: args.fail_fast,
    };
    print_only_first_panic();
    let done = AtomicU64::default();
    let line = || match done.load(Ordering::Relaxed) {
        done if done == options.runs() => format!("{done} runs made; shrinking"),
        done => format!("{done} of {} runs", options.runs()),
    };
    args.output.deliver(|| Ok(Report::Simulation(Box::new(showing(line, || options.run(&done))))))
}

/// A run that panics is reported with its seed. Shrinking it repeats the panic hundreds of times.
fn print_only_first_panic() {
    let (print, count) = (panic::take_hook(), AtomicU64::default());
    panic::set_hook(Box::new(move |panic| {
        if count.fetch_add(1, Ordering::Relaxed) == 0 {
            print(panic);
        }
    }));
}
