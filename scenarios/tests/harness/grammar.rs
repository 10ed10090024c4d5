//! What the parser overlooks, what it refuses, and how it says so.

use syncproof::{Scenario, parse};
use syncproof_model::{Step, UserStep};
use unicode_normalization::UnicodeNormalization;

const PLAIN: &str = "# Two people.\nneeds parent-check\n\n철수 edit 첫째\n철수.2 save\n\
    # Later.\nwait 90s\nb lock Art/My Hero #2.png\nb resolve keep-local\n\
    expect server has 첫째 in doc\nexpect b is read-only\n";

fn parsed(text: &str) -> Scenario {
    parse("test.scenario", text).unwrap()
}

fn refusal(text: &str) -> String {
    parse("test.scenario", text).expect_err(text).to_string()
}

#[test]
fn the_way_a_file_was_saved_or_typed_changes_nothing() {
    let shouted = ["needs", "parent-check", "edit", "save", "wait", "90s", "lock", "keep-local"]
        .into_iter()
        .chain(["expect", "server has", " in ", " is ", "read-only"])
        .fold(PLAIN.to_owned(), |text, word| text.replace(word, &word.to_uppercase()));
    for variant in [
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace('\n', "\r"),
        PLAIN.replace('\n', " \t\n\n    "),
        PLAIN.replace(" edit ", "\t edit\u{a0}"),
        PLAIN.replace("90s", "1.5m"),
        PLAIN.replace("b lock", "b.1 lock"),
        PLAIN.replace(" in doc", ""),
        PLAIN.replacen("철수 edit 첫째", &"철수 edit 첫째".nfd().collect::<String>(), 1),
        PLAIN.trim_end().to_owned(),
        format!("\u{feff}{PLAIN}"),
        shouted,
    ] {
        assert_eq!(parsed(&variant), parsed(PLAIN), "{variant}");
    }
}

#[test]
fn the_opening_comment_is_the_description() {
    assert_eq!(parsed(PLAIN).description, "Two people.");
}

#[test]
fn a_path_is_the_rest_of_the_line_as_it_was_spelled() {
    let path = "Art\\Cafe\u{301}  #2.PNG";
    let [Step::User(_, step)] = &parsed(&format!("a lock {path} ")).steps[..] else { panic!() };
    assert_eq!(*step, UserStep::Lock(path.into()));
}

#[test]
fn headers_may_follow_manual() {
    let scenario = parsed("manual\nwithout follow-up\na save");
    assert_eq!(scenario.to_string(), "without follow-up\n\nmanual\na save\n");
}

#[test]
fn a_mistake_is_named_with_its_line_and_the_nearest_word() {
    let mistakes = [
        "a edti e1",
        "a dance",
        "partiton a",
        "expct a is synced",
        "failovr",
        "edit a e1",
        "a partition",
        "a force-unlock x",
        "without parent-chek",
        "needs",
        "violates no-lost-edits",
        "channel storage",
        "a save\nwithout follow-up",
        "wait 5min",
        "wait 5",
        "wait soon",
        "wait -5s",
        "wait 0.5ms",
        "wait 5s 5s",
        "clock a 5m",
        "drift a fast",
        "hold request a",
        "disk a empty",
        "fail request a 409",
        "fail request a 200",
        "a resolve keep",
        "a restore 0",
        "a edit",
        "a edit e1 e2",
        "a edit nothing",
        "a save # now",
        "a edit e1\n\nb attach e1",
        "a edit e1\nexpect server has e1 e11",
        "expect a is syncd",
        "expect a has nothing",
        "expect a shows",
        "expect a.2 keeps nothing",
        "server edit e1",
        "wait edit e1",
        "partition server",
        "crash sever",
        "restart a.2",
        "a.x save",
        "a.0 save",
        "a save\nA save",
        "deliver broadcast a from b.2",
        "a edit \u{1b}[2J",
        "# Only a comment.\nneeds follow-up",
        "",
    ];
    let table = mistakes.map(|text| format!("{text:?}\n    {}", refusal(text)));
    insta::assert_snapshot!(table.join("\n"));
}

#[test]
fn each_limit_can_be_reached_and_not_passed() {
    let devices = |count| (0..count).map(|number| format!("d{number} save\n")).collect();
    let padded = |bytes: usize| format!("a save\n{}", "#".repeat(bytes - 7));
    let named = |verb, bytes| format!("a {verb} {}", "x".repeat(bytes));
    let edges: [(String, String); 10] = [
        (padded(4 << 20), padded((4 << 20) + 1)),
        ("a save\n".repeat(20_000), "a save\n".repeat(20_001)),
        (devices(8), devices(9)),
        ("a.8 save".into(), "a.9 save".into()),
        ("wait 29d\nwait 24h".into(), "wait 29d\nwait 24h\nwait 1ms".into()),
        ("wait 30d".into(), format!("wait {}d", "9".repeat(100))),
        ("clock a -3650d".into(), "clock a -3650d\nclock server +1s".into()),
        ("drift a -90%".into(), "drift a -90.1%".into()),
        (named("edit", 200), named("edit", 201)),
        (named("lock", 1024), named("lock", 1025)),
    ];
    let refusals = edges.map(|(within, past)| {
        parsed(&within);
        refusal(&past)
    });
    insta::assert_snapshot!(refusals.join("\n"));
}
