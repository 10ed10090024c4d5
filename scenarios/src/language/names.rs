//! Devices, tabs and marks.

use syncproof_core::Name;
use syncproof_model::TabName;
use unicode_normalization::UnicodeNormalization;

use super::Parsed;
use super::limits::TAB_NUMBER_MAX;
use super::steps::is_keyword;
use super::words::Words;

/// Words that stand where a device or a mark could.
const NOT_DEVICES: [&str; 4] = ["server", "nobody", "from", "to"];
const NOT_MARKS: [&str; 2] = ["nothing", "in"];

impl Words<'_> {
    pub(super) fn device(&mut self) -> Parsed<Name> {
        let word = self.word("a device")?;
        match word.split_once('.') {
            Some((device, _)) => Err(whole_device(word, device)),
            None => device(word),
        }
    }

    pub(super) fn tab(&mut self) -> Parsed<TabName> {
        tab(self.word("a tab")?, 1)
    }

    /// A tab or, as number 0, a device's background worker.
    pub(super) fn tab_or_worker(&mut self) -> Parsed<TabName> {
        tab(self.word("a tab")?, 0)
    }

    pub(super) fn mark(&mut self) -> Parsed<Name> {
        let word = self.word("a mark")?;
        match is_among(word, &NOT_MARKS) {
            true => Err(format!("`{word}` is a reserved word, and cannot name a mark")),
            false => Ok(composed(word)),
        }
    }

    /// `nothing`, or marks up to `in` or the end of the line.
    pub(super) fn marks(&mut self) -> Parsed<Vec<Name>> {
        let mut marks = Vec::new();
        if !self.accept("nothing") {
            marks.push(self.mark()?);
            while self.peek().is_some_and(|word| !word.eq_ignore_ascii_case("in")) {
                marks.push(self.mark()?);
            }
        }
        Ok(marks)
    }
}

pub(super) fn tab(word: &str, lowest: u32) -> Parsed<TabName> {
    let (name, number) = word.split_once('.').unwrap_or((word, "1"));
    match number.parse() {
        Ok(number) if !name.is_empty() && (lowest..=TAB_NUMBER_MAX).contains(&number) => {
            Ok(TabName { device: device(name)?, number })
        }
        _ => Err(format!(
            "`{word}` is not a tab: after a device's name and a dot comes a number from 1 to the \
             limit of {TAB_NUMBER_MAX}"
        )),
    }
}

/// The device of a tab that was written where only a device makes sense.
pub(super) fn device_of(tab: TabName) -> Parsed<Name> {
    match tab.number {
        1 => Ok(tab.device),
        _ => Err(whole_device(&tab.to_string(), &tab.device)),
    }
}

pub(super) fn is_among(word: &str, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

fn device(word: &str) -> Parsed<Name> {
    if is_keyword(word) || is_among(word, &NOT_DEVICES) {
        return Err(format!("`{word}` is a reserved word, and cannot name a device"));
    }
    // Otherwise `crash sever` would bring in a device, crash that, and pass.
    if strsim::damerau_levenshtein(&word.to_lowercase(), "server") == 1 {
        return Err(format!("`{word}` cannot name a device; did you mean `server`?"));
    }
    Ok(composed(word))
}

fn whole_device(tab: &str, device: &str) -> String {
    format!("this step is for a whole device: write `{device}`, not `{tab}`")
}

/// Names that look the same are the same. Paths are left alone: their spelling is under test.
fn composed(word: &str) -> Name {
    word.nfc().collect()
}
