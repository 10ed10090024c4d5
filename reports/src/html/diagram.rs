//! Lays a scene out as rows and bars on the lanes of a sequence diagram.

use syncproof_core::Millis;

use crate::figures::rough_span;
use crate::story::{Band, Event, Scene};

/// One step's slice of the diagram. Slices are independent, so a browser can skip those out of view.
pub(super) struct Slice {
    pub(super) rows: Vec<Row>,
    pub(super) bars: Vec<Bar>,
}

/// A note on one lane, or an arrow between two.
pub(super) struct Row {
    pub(super) class: String,
    pub(super) left: usize,
    pub(super) right: usize,
    pub(super) text: String,
    /// The time, where it has moved since the row before.
    pub(super) time: Option<String>,
}

/// A band, between two rows.
pub(super) struct Bar {
    pub(super) band: Band,
    pub(super) lane: usize,
    pub(super) first: usize,
    /// `None` if it goes on into the next step.
    pub(super) end: Option<usize>,
    /// Whether it begins in this step.
    pub(super) is_new: bool,
}

/// The diagram so far.
pub(super) struct Diagram {
    pub(super) lanes: Vec<String>,
    open: Vec<Band>,
    time: Millis,
}

impl Diagram {
    pub(super) fn new(lanes: Vec<String>) -> Self {
        Self { lanes, open: Vec::new(), time: 0 }
    }

    pub(super) fn slice(&mut self, scene: &Scene) -> Slice {
        let mut slice = Slice { rows: Vec::new(), bars: Vec::new() };
        let carried = self.open.iter().filter_map(|band| self.bar(band, 0, false));
        slice.bars.extend(carried);

        let action = match self.lane(&scene.who) {
            Some(_) => self.note("act", &scene.who, scene.action.clone()),
            None => self.note("act shared", &scene.who, format!("{} {}", scene.who, scene.action)),
        };
        self.push(&mut slice, action, scene.began, &scene.bands);
        for event in &scene.events {
            if let Some(row) = self.event(event) {
                self.push(&mut slice, row, event.time, &event.bands);
            }
        }
        if let Some(alarm) = &scene.alarm {
            let last = scene.events.last().map_or(&scene.who, |event| &event.who);
            slice.rows.push(self.note("alarm", last, format!("\u{2191} {alarm}")));
        }
        slice
    }

    fn push(&mut self, slice: &mut Slice, mut row: Row, time: Millis, bands: &[Band]) {
        let index = slice.rows.len();
        let open = slice.bars.iter_mut().filter(|bar| bar.end.is_none());
        open.filter(|bar| !bands.contains(&bar.band)).for_each(|bar| bar.end = Some(index));
        let begun = bands.iter().filter(|band| !self.open.contains(band));
        slice.bars.extend(begun.filter_map(|band| self.bar(band, index, true)));
        self.open = bands.to_vec();
        row.time = (time > self.time).then(|| rough_span(time));
        self.time = time;
        slice.rows.push(row);
    }

    fn lane(&self, name: &str) -> Option<usize> {
        self.lanes.iter().position(|lane| lane == name)
    }

    fn bar(&self, band: &Band, first: usize, is_new: bool) -> Option<Bar> {
        Some(Bar { band: band.clone(), lane: self.lane(&band.lane)?, first, end: None, is_new })
    }

    /// A note from someone without a lane lies across them all.
    fn note(&self, class: &str, who: &str, text: String) -> Row {
        let (left, right) = self.lane(who).map_or((0, self.lanes.len() - 1), |lane| (lane, lane));
        Row { class: format!("note {class}"), left, right, text, time: None }
    }

    fn event(&self, event: &Event) -> Option<Row> {
        let Some(message) = &event.message else {
            return Some(self.note("effect", &event.who, event.words.clone()?));
        };
        let (from, to) = (self.lane(&message.from)?, self.lane(&message.to)?);
        let direction = if from < to { "right" } else { "left" };
        Some(Row {
            class: format!("arrow {direction} {}", message.fate),
            left: from.min(to),
            right: from.max(to),
            text: format!("{}{}", message.label, event.times()),
            time: None,
        })
    }
}
