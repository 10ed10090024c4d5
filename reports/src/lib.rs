//! Verdicts and traces of syncproof as text, JSON, JUnit, Mermaid and HTML.
//!
//! Fill in a [`Report`], a [`Run`] or a [`Site`], and ask it for a format. Nothing here does I/O,
//! and all text ends with a newline.

mod verdict;

pub use verdict::{
    Check, Entry, Finding, Necessity, Replay, Replayed, Report, Run, Simulation, Site, SuiteResult,
    Verdict,
};

impl Report {
    /// All that the command prints.
    pub fn text(&self) -> String {
        unimplemented!()
    }
    /// One JSON object.
    pub fn json(&self) -> String {
        unimplemented!()
    }
    /// A JUnit XML file.
    pub fn junit(&self) -> String {
        unimplemented!()
    }
}

impl Run {
    /// The headline, a line a step, and how to replay it. Works for a run that passed, too.
    pub fn text(&self) -> String {
        unimplemented!()
    }
    /// For `replay --step`: each step, with the state of each node after it.
    pub fn walk(&self) -> Vec<String> {
        unimplemented!()
    }
    /// One self-contained page.
    pub fn html(&self) -> String {
        unimplemented!()
    }
    /// A Mermaid sequence diagram, without a code fence.
    pub fn mermaid(&self) -> String {
        unimplemented!()
    }
}

impl Site {
    /// Each file's name, with no folders, and its content. The first is `index.html`.
    pub fn pages(&self) -> Vec<(String, String)> {
        unimplemented!()
    }
    /// Violated also if the lack of some safeguard broke nothing.
    pub fn verdict(&self) -> Verdict {
        unimplemented!()
    }
}

/// `list` as aligned text.
pub fn list_text(_entries: &[Entry]) -> String {
    unimplemented!()
}

/// `list` as a JSON array of objects with `name`, `about` and the details.
pub fn list_json(_entries: &[Entry]) -> String {
    unimplemented!()
}
