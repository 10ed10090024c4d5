//! One run as a page.

use askama::Template;
use serde::Serialize;

use super::diagram::{Diagram, Slice};
use super::whereabouts::{EDITS_MAX, Whereabouts};
use crate::Run;
use crate::figures::{listed, printable, span};
use crate::story::{Scene, Story};
use crate::text::label;

#[derive(Template)]
#[template(path = "run.html")]
struct Page<'a> {
    run: &'a Run,
    /// Whether it links back to a site's index.
    in_site: bool,
    lanes: Vec<String>,
    steps: Vec<(Scene, Slice)>,
    nodes: Vec<String>,
    places: Vec<(&'static str, String)>,
    has_edits: bool,
    edits_max: Option<usize>,
    panels: Vec<Panel>,
}

/// What the side panel shows of a step. To keep the page small, it has only what changed.
#[derive(Serialize)]
struct Panel {
    told: String,
    time: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    nodes: Vec<(usize, Vec<String>)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    edits: Option<Vec<(String, String)>>,
}

impl Run {
    /// One self-contained page, stepped by keyboard.
    pub fn html(&self) -> String {
        self.page(false)
    }

    pub(super) fn page(&self, in_site: bool) -> String {
        let mut story = Story::of(self);
        let mut diagram = Diagram::new(story.lanes());
        let whereabouts = Whereabouts::of(self, &story);
        let (mut steps, mut panels) = (Vec::new(), Vec::new());
        let (mut nodes, mut edits) = (story.nodes(), Vec::new());
        while let Some(scene) = story.next() {
            let before = std::mem::replace(&mut nodes, story.nodes());
            let changed = nodes.iter().enumerate().filter(|(index, node)| before[*index] != **node);
            let moved = std::mem::replace(&mut edits, whereabouts.now(&story)) != edits;
            panels.push(Panel {
                told: format!("{} {}", scene.who, scene.clauses().join("; ")).trim().to_owned(),
                time: span(story.state.now),
                nodes: changed.map(|(index, node)| (index, node.lines.clone())).collect(),
                edits: moved.then(|| edits.clone()),
            });
            let slice = diagram.slice(&scene);
            steps.push((Scene { events: Vec::new(), bands: Vec::new(), ..scene }, slice));
        }
        let page = Page {
            run: self,
            in_site,
            lanes: diagram.lanes,
            steps,
            nodes: nodes.into_iter().map(|node| node.name).collect(),
            places: whereabouts.places(&story),
            has_edits: !edits.is_empty(),
            edits_max: whereabouts.is_partial().then_some(EDITS_MAX),
            panels,
        };
        printable(&format!("{page}\n"))
    }
}
