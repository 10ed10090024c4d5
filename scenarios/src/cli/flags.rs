//! The flags that take safeguards away.

use syncproof_core::Safeguard;
use syncproof_model::Design;

use crate::language::member;

#[derive(clap::Args)]
pub(super) struct Weakening {
    /// Run with this safeguard off; repeatable (see `syncproof list safeguards`)
    #[arg(long, value_name = "SAFEGUARD", value_delimiter = ',', value_parser = safeguard)]
    without: Vec<Safeguard>,
    /// Run without all that a naive design lacks (see `syncproof list designs`)
    #[arg(long, value_name = "NAME", value_parser = design)]
    pub(super) design: Option<Design>,
}

impl Weakening {
    /// Those that are off, each once.
    pub(super) fn safeguards(&self) -> Vec<Safeguard> {
        let mut all = [&self.without[..], self.design.map_or(&[][..], Design::without)].concat();
        all.sort();
        all.dedup();
        all
    }
}

fn safeguard(word: &str) -> Result<Safeguard, String> {
    member("safeguard", word)
}

fn design(word: &str) -> Result<Design, String> {
    member("design", word)
}
