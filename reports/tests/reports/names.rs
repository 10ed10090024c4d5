//! Names from a scenario stay text in every format.

use syncproof_model::Scenario;
use syncproof_reports::{Report, Run, Site};

use crate::runs::{overwrite, replayed, run, two_owners};

pub const MARKUP: &str = "</script><img/src=x>\"'&amp;]]><!--;#%%`{x}`\u{1b}[2J";

pub fn hostile_runs() -> [Run; 2] {
    [overwrite(MARKUP, "end", MARKUP), two_owners(MARKUP)]
        .map(|scenario| run(Scenario { description: MARKUP.to_owned(), ..scenario }))
}

#[test]
fn in_html() {
    for run in hostile_runs() {
        let Report::Replay(library) = replayed(MARKUP, run) else { panic!() };
        for (name, page) in (Site { library, ..Site::default() }).pages() {
            assert!(page.contains("&#60;img/src=x&#62;"), "{name}");
            assert!(!page.contains("<img") && !page.contains("<!--"), "{name}");
            assert_eq!(page.matches("</script>").count(), page.matches("<script").count());
        }
    }
}

#[test]
fn in_xml() {
    for run in hostile_runs() {
        let xml = replayed(MARKUP, run).junit();
        let document = roxmltree::Document::parse(&xml).unwrap();
        let case = document.descendants().find(|node| node.has_tag_name("testcase")).unwrap();
        let shown = MARKUP.replace('\u{1b}', "\u{fffd}");
        assert_eq!(case.attribute("name"), Some(shown.as_str()));
        assert!(case.first_element_child().unwrap().text().unwrap().contains(&shown));
    }
}

#[test]
fn in_mermaid() {
    for run in hostile_runs() {
        let diagram = run.mermaid();
        assert!(diagram.contains("#60;img/src#61;x#62;"), "{diagram}");
        assert!(!diagram.contains(['<', '"', '&', '%', '`', '{', '\u{1b}']), "{diagram}");
        // A semicolon ends a statement, unless it ends a character code.
        assert_eq!(diagram.matches(';').count(), diagram.matches('#').count(), "{diagram}");
    }
}

#[test]
fn on_a_terminal() {
    for run in hostile_runs() {
        let text = run.walk().concat() + &replayed(MARKUP, run).text();
        assert!(text.contains("<img/src=x>") && !text.contains('\u{1b}'), "{text}");
    }
}
