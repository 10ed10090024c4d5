//! One run as text.

use unicode_width::UnicodeWidthStr;

use super::layout::{COLUMNS, padded, series, widest};
use crate::figures::{counted, fold, listed, printable, span};
use crate::story::{Scene, Story};
use crate::verdict::property_name;
use crate::{Run, Verdict};

impl Run {
    /// The headline, a line a step, and how to replay it. A long run loses its middle.
    pub fn text(&self) -> String {
        let scenes = Story::of(self).abridged();
        let numbers = widest(scenes.iter().map(|scene| &scene.number));
        let names = widest(scenes.iter().map(|scene| &scene.who));
        let mut text = format!("{}\n", self.headline());
        text.extend(scenes.iter().map(|scene| lines(scene, numbers, names)));
        if !self.prevented_by.is_empty() {
            text += &format!("Prevented by: {}\n", listed(&self.prevented_by));
        }
        if let Some(page) = &self.page {
            text += &format!("Diagram: {}\n", page.display());
        }
        if let Some(command) = self.command() {
            text += &format!("Replay: {command}\n");
        }
        printable(&text)
    }

    /// For `replay --step`: each step, with the state of each node after it.
    pub fn walk(&self) -> Vec<String> {
        let mut story = Story::of(self);
        let mut steps = Vec::new();
        while let Some(scene) = story.next() {
            let mut text = lines(&scene, 3, 0);
            let nodes = story.nodes();
            let width = widest(nodes.iter().map(|node| &node.name));
            text += &format!("       | {}  {}\n", padded("time", width), span(story.state.now));
            for node in &nodes {
                for (index, line) in node.lines.iter().enumerate() {
                    let name = if index == 0 { node.name.as_str() } else { "" };
                    text += &format!("       | {}  {line}\n", padded(name, width));
                }
            }
            steps.push(printable(&text));
        }
        steps
    }

    /// `FAIL no-lost-edit: e1 is nowhere (6 steps)`
    pub(crate) fn headline(&self) -> String {
        let (verdict, steps) = (self.verdict(), self.length());
        match self.violation() {
            Some(property) => format!("FAIL {property}: {} ({steps})", self.sentence()),
            None => format!("{}: {} ({steps})", label(&verdict), self.sentence()),
        }
    }

    /// `6 steps`
    pub(crate) fn length(&self) -> String {
        counted(self.steps() as u64, "step")
    }

    /// What came of it, without a full stop.
    pub(crate) fn sentence(&self) -> String {
        match (self.failure(), self.unmet(), self.verdict(), self.admitted().next()) {
            (Some(failure), ..) => {
                // It may list every edit of a long run.
                let mut words: Vec<_> = failure.sentence.split(' ').map(str::to_owned).collect();
                fold(&mut words, 24, 16, |gone| format!("({} more)", gone.len()));
                words.join(" ")
            }
            (_, Some(property), ..) => format!("it says that it violates {property}, which held"),
            (_, _, Verdict::Inconclusive(reason), _) => reason,
            (.., Some(limit)) => {
                format!("violates {}, as it admits: {}", property_name(limit), limit.sentence)
            }
            _ => "nothing failed".to_owned(),
        }
    }

    /// The shell command that replays it, if it has a path.
    pub(crate) fn command(&self) -> Option<String> {
        let path = self.path.to_string_lossy();
        let path = if path.starts_with('-') { format!("./{path}") } else { path.into_owned() };
        let quoted = shlex::try_quote(&path).ok().filter(|_| !path.is_empty())?;
        Some(format!("syncproof replay {quoted}"))
    }
}

/// The word that opens a result's line.
pub(crate) fn label(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Holds => "PASS",
        Verdict::Violated => "FAIL",
        Verdict::Inconclusive(_) => "INCONCLUSIVE",
    }
}

fn lines(scene: &Scene, numbers: usize, names: usize) -> String {
    let margin = format!("  {:>numbers$}  {}  ", scene.number, padded(&scene.who, names));
    let text = series(&margin, &scene.clauses(), ";");
    let Some(alarm) = &scene.alarm else { return text };
    let column = text.lines().last().map_or(0, UnicodeWidthStr::width);
    match column + alarm.width() + 6 <= COLUMNS {
        true => format!("{}   <- {alarm}\n", text.trim_end()),
        false => format!("{text}{}<- {alarm}\n", padded("", margin.width())),
    }
}
