//! `syncproof check`

use std::net::{Ipv4Addr, TcpListener};

use syncproof_model::search;
use syncproof_reports::Report;

use super::flags::Weakening;
use super::output::{Output, print};
use super::progress::showing;
use crate::check::Progress;
use crate::{CheckOptions, CustomBounds, Error};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The suites to search, instead of the default ones (see `syncproof list suites`)
    #[arg(value_name = "SUITE")]
    suites: Vec<String>,
    /// Also search the larger suites, which takes minutes
    #[arg(long)]
    deep: bool,
    /// Report each property that fails in each suite, not just the first; implied by --design
    #[arg(long)]
    all: bool,
    /// Give up on a suite after this many states, which is inconclusive
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_states: Option<u64>,
    /// Browse one suite's states in stateright's Explorer, on this machine only
    #[arg(long, conflicts_with_all = ["json", "junit", "all", "max_states"])]
    explore: bool,
    /// The Explorer's port
    #[arg(long, default_value_t = 3000, requires = "explore")]
    port: u16,
    #[command(flatten)]
    weakening: Weakening,
    #[command(flatten)]
    bounds: CustomBounds,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(args: Args) -> Result<u8, Error> {
    let options = CheckOptions {
        suites: args.suites,
        deep: args.deep,
        without: args.weakening.safeguards(),
        all: args.all || args.weakening.design.is_some(),
        max_states: args.max_states,
        bounds: args.bounds,
    };
    if args.explore {
        return explore(&options, args.port);
    }
    let progress = Progress::default();
    args.output
        .deliver(|| showing(|| progress.line(), || options.search(&progress)).map(Report::Check))
}

fn explore(options: &CheckOptions, port: u16) -> Result<u8, Error> {
    if options.suites.len() > 1 {
        return Err(Error::Input("--explore shows one suite at a time".to_owned()));
    }
    let suite = options.selected()?.swap_remove(0);
    // The Explorer panics on a port that is taken, so it is tried here first.
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .and_then(|listener| listener.local_addr())
        .map_err(|cause| Error::Input(format!("--port: cannot listen on {port}: {cause}")))?;
    print(&format!("Exploring {} at http://{address}/ (Ctrl-C to stop)\n", suite.name))?;
    search::explore(&suite, &options.without, address.port());
    Ok(0)
}
