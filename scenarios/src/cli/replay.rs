//! `syncproof replay`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use syncproof_reports::{Replay, Report};

use super::flags::Weakening;
use super::output::{Output, note, print};
use crate::replay::replay_library;
use crate::{Engine, Error, ReplayOptions, replay};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Scenario files, folders of them, or built-in names (see `syncproof list scenarios`)
    #[arg(value_name = "FILE|NAME", required_unless_present = "library")]
    targets: Vec<PathBuf>,
    /// Run every built-in scenario
    #[arg(long, conflicts_with = "targets")]
    library: bool,
    /// What the scenarios run on
    #[arg(long, value_enum, default_value_t)]
    engine: Engine,
    /// Show each node's state after each step; on a terminal, Enter takes the next
    #[arg(long, conflicts_with = "json")]
    step: bool,
    /// Put every safeguard back, and skip each `expect` and each step that then cannot be taken
    #[arg(long, conflicts_with_all = ["without", "design"])]
    safeguards_on: bool,
    #[command(flatten)]
    weakening: Weakening,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(args: Args) -> Result<u8, Error> {
    let options = ReplayOptions {
        engine: args.engine,
        without: args.weakening.safeguards(),
        safeguards_on: args.safeguards_on,
    };
    args.output.deliver(|| {
        let report = match args.library {
            true => Report::Replay(replay_library(&options)?),
            false => replay(&args.targets, &options)?,
        };
        if let (true, Report::Replay(replayed)) = (args.step, &report) {
            walk(replayed)?;
        }
        Ok(report)
    })
}

fn walk(replay: &Replay) -> Result<(), Error> {
    let mut pauses = io::stdin().is_terminal() && io::stdout().is_terminal();
    for step in replay.scenarios.iter().flat_map(|one| one.run.walk()) {
        print(&step)?;
        if pauses {
            note("[Enter: next step, c Enter: all the rest] ");
            let answer = io::stdin().lines().next().and_then(Result::ok);
            pauses = answer.is_some_and(|answer| !answer.trim().eq_ignore_ascii_case("c"));
        } else {
            print("\n")?;
        }
    }
    Ok(())
}
