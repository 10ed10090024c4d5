//! Bad usage and bad files exit with 2 and name the cause, before anything is run.

use std::net::TcpListener;
use std::process::Stdio;

use crate::command::Folder;

#[test]
fn each_mistake_is_named() {
    let folder = Folder::with("typo.scenario", "a edit e1\r\na svae\r\n");
    folder.write("latin1.scenario", b"a save\na edit caf\xe9\n");
    folder.write("utf16.scenario", b"\xff\xfea\0 \0s\0a\0v\0e\0");
    folder.write("huge.scenario", "한".repeat(2 << 20));
    folder.write("empty/notes.txt", "");
    let lines = [
        "replay lost-reply typo.scenario",
        "replay latin1.scenario",
        "replay utf16.scenario",
        "replay huge.scenario",
        "replay empty",
        "replay lost-replay",
        "replay lost-reply --without parent-chek",
        "replay lost-reply --design naive-lock",
        "replay lost-reply --out typo.scenario/failures",
        "replay lost-reply --junit empty",
        "report --out typo.scenario",
    ];
    let table = lines.map(|line| {
        let ran = folder.run(line, 2);
        assert_eq!(ran.stdout, "");
        format!("$ syncproof {line}\n{}", ran.stderr.lines().next().unwrap())
    });
    insta::assert_snapshot!(table.join("\n"));
}

#[test]
fn the_cause_is_in_the_message() {
    for (line, cause) in [
        ("replay missing.scenario", "cannot read missing.scenario"),
        ("replay", "FILE|NAME"),
        ("replay lost-reply --engine real", "turmoil, model"),
        ("check no-such-suite", "unknown suite `no-such-suite`; did you mean"),
        ("check --max-states 0", "--max-states"),
        ("check --devices 0", "--devices"),
        ("list suits", "suites"),
    ] {
        let stderr = Folder::new().run(line, 2).stderr;
        assert!(stderr.contains(cause), "{line}: {stderr}");
    }
}

#[test]
fn the_explorer_refuses_a_port_that_is_taken() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let stderr = Folder::new().run(&format!("check --explore --port {port}"), 2).stderr;
    assert!(stderr.contains(&format!("cannot listen on {port}")), "{stderr}");
}

#[test]
fn a_failure_is_still_printed_when_it_cannot_be_written() {
    let folder = Folder::with("failures/offline-fork.scenario/in-the-way", "");
    let ran = folder.run("replay offline-fork --without parent-check", 2);
    assert!(ran.stdout.contains("FAIL no-blind-overwrite"), "{}", ran.stdout);
    assert!(ran.stderr.contains("cannot write"), "{}", ran.stderr);
}

#[test]
fn a_closed_pipe_changes_no_verdict() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = Folder::new();
    let mut command = folder.command("replay offline-fork --without parent-check");
    let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(1), &[][..]));
}
