//! A failure reads in plain words, on one screen.

use insta::assert_snapshot;
use unicode_width::UnicodeWidthStr;

use crate::runs::{long, overwrite, run, two_owners};

#[test]
fn an_overwrite_points_at_the_save_that_does_it() {
    assert_snapshot!(run(overwrite("a", "b", "e1")).text());
}

#[test]
fn a_wait_tells_a_lost_renewal_once() {
    assert_snapshot!(run(two_owners("Hero.uasset")).text());
}

#[test]
fn a_walk_shows_each_node_after_each_step() {
    let walk = run(overwrite("a", "b", "e1")).walk();
    assert_eq!(walk.len(), 4);
    assert_snapshot!(walk[2]);
}

#[test]
fn wide_names_keep_the_columns_straight() {
    let text = run(overwrite("민수", "b", "e1")).text();
    let column = |word| {
        let line = text.lines().find(|line| line.contains(word)).unwrap();
        line[..line.find(word).unwrap()].width()
    };
    assert_eq!(column("types e1"), column("types e2"));
}

#[test]
fn a_long_run_fits_on_a_screen() {
    let text = long(1000).text();
    assert!(text.contains("(971 steps left out)"), "{text}");
    assert!(text.lines().count() < 60, "{text}");
    assert!(text.lines().all(|line| line.width() <= 100), "{text}");
}

#[test]
fn the_replay_command_survives_a_shell() {
    let mut failure = run(overwrite("a", "b", "e1"));
    for (path, argument) in [("my runs/it's $HOME;.scenario", None), ("-x", Some("./-x"))] {
        failure.path = path.into();
        let text = failure.text();
        let command = text.lines().last().unwrap().strip_prefix("Replay: ").unwrap();
        let words = shlex::split(command).unwrap();
        assert_eq!(words, ["syncproof", "replay", argument.unwrap_or(path)]);
    }
}
