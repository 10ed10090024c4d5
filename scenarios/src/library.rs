//! The scenarios that are built in.

use syncproof_model::Scenario;

use crate::Error;
use crate::language::{parse, unknown};

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// Their names, in alphabetical order.
pub fn names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|(name, _)| *name)
}

/// The one with this name.
pub fn scenario(name: &str) -> Result<Scenario, Error> {
    match FILES.iter().find(|(known, _)| *known == name) {
        Some((_, text)) => parse(name, text),
        None => Err(Error::Input(unknown("scenario or file", name, names()))),
    }
}
