//! `syncproof report`

use std::fs;
use std::path::PathBuf;

use syncproof_reports::Verdict;

use super::output::{check_folder, print};
use super::progress::showing;
use crate::check::Progress;
use crate::{CheckOptions, Error, site};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The folder for the site, which begins at index.html
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Also search the larger suites, which takes minutes
    #[arg(long)]
    deep: bool,
    /// Give up on a suite after this many states, which is inconclusive
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_states: Option<u64>,
}

pub(super) fn run(args: Args) -> Result<u8, Error> {
    check_folder("--out", &args.out)?;
    fs::create_dir_all(&args.out).map_err(Error::io("create the folder", &args.out))?;
    let options =
        CheckOptions { deep: args.deep, max_states: args.max_states, ..CheckOptions::default() };
    let progress = Progress::default();
    let verdict = showing(|| progress.line(), || site::build(&args.out, &options, &progress))?;
    let reason = match &verdict {
        Verdict::Inconclusive(reason) => format!(" ({reason})"),
        Verdict::Holds | Verdict::Violated => String::new(),
    };
    let index = args.out.join("index.html");
    print(&format!("Verdict: {}{reason}\nSite: {}\n", verdict.name(), index.display()))?;
    Ok(verdict.exit_code())
}
