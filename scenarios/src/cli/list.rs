//! `syncproof list`

use std::fmt::Display;

use serde_json::Value;
use strum::{EnumMessage, IntoEnumIterator};
use syncproof_core::Safeguard;
use syncproof_model::{Design, Moment, Property, search};
use syncproof_reports::{Entry, list_json, list_text};

use super::output::print;
use crate::{Error, library};

#[derive(clap::Args)]
pub(super) struct Args {
    /// What to list
    #[arg(value_enum, ignore_case = true)]
    kind: Kind,
    /// Print a JSON array instead of text
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// The built-in scenarios, for `replay`
    Scenarios,
    /// The rules that `--without` takes away, and what happens without each
    Safeguards,
    /// What every run is judged by
    Properties,
    /// What `check` searches, with the bounds
    Suites,
    /// The naive designs of `--design`
    Designs,
    /// The dangerous moments that a pass counts
    Moments,
}

pub(super) fn run(args: Args) -> Result<u8, Error> {
    let entries: Vec<_> = match args.kind {
        Kind::Scenarios => library::names().map(scenario).collect::<Result<_, _>>()?,
        Kind::Safeguards => Safeguard::iter().map(documented).collect(),
        Kind::Properties => Property::iter().map(documented).collect(),
        Kind::Suites => suites(),
        Kind::Designs => Design::iter()
            .map(|it| Entry { details: vec![("without", names(it.without()))], ..documented(it) })
            .collect(),
        Kind::Moments => Moment::iter().map(documented).collect(),
    };
    print(&if args.json { list_json(&entries) } else { list_text(&entries) })?;
    Ok(0)
}

fn documented(item: impl EnumMessage + Display) -> Entry {
    let about = item.get_documentation().unwrap_or_default();
    Entry { name: item.to_string(), about: one_line(about), details: Vec::new() }
}

fn scenario(name: &str) -> Result<Entry, Error> {
    let scenario = library::scenario(name)?;
    let details = vec![
        ("needs", names(&scenario.needs)),
        ("without", names(&scenario.without)),
        ("violates", names(&scenario.violates)),
    ];
    Ok(Entry { name: name.to_owned(), about: one_line(&scenario.description), details })
}

fn suites() -> Vec<Entry> {
    let default = search::suites(false);
    let entry = |suite: search::Suite| Entry {
        name: suite.name.to_owned(),
        about: suite.about.to_owned(),
        details: vec![
            ("bounds", suite.describe().into()),
            ("moments", names(&suite.moments)),
            ("deep", default.iter().all(|it| it.name != suite.name).into()),
        ],
    };
    search::suites(true).into_iter().map(entry).collect()
}

fn names(items: &[impl Display]) -> Value {
    items.iter().map(ToString::to_string).collect()
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
