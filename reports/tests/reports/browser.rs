//! The page works in a real browser. Run with `--ignored`, and `chromium` on the path.
#![cfg(unix)]

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::names::hostile_runs;
use crate::runs::{long, overwrite, run};

/// Presses each key, and leaves what the page shows at first and after each in its title.
const DRIVER: &str = r##"<script>
const texts = (selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent);
const look = () => ({
  step: texts(".step[aria-current] > b")[0],
  told: texts("#told")[0],
  edits: texts("#edits tr"),
  server: texts("#nodes td").at(-1),
  images: document.images.length,
});
const press = (key) => (dispatchEvent(new KeyboardEvent("keydown", { key })), look());
document.title = JSON.stringify([look(), ...KEYS.map(press)]).replace(/[<>&]/g, "?");
</script>"##;

fn drive(page: &str, keys: &[&str]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run.html");
    std::fs::write(&file, page.to_owned() + &DRIVER.replace("KEYS", &json!(keys).to_string()))
        .unwrap();
    let is_root = file.metadata().unwrap().uid() == 0;
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg(&file)
        .output()
        .expect("chromium should be on the path");
    let dom = String::from_utf8(output.stdout).unwrap();
    let title = dom.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    let (title, _) = title.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    serde_json::from_str(title).expect("the page's script should run")
}

#[test]
#[ignore = "needs chromium"]
fn keys_step_through_a_failure() {
    let page = run(overwrite("a", "b", "e1")).html();
    let seen = drive(&page, &["ArrowLeft", "Home", "ArrowLeft", "ArrowRight", "f", "ArrowRight"]);
    let steps: Vec<_> = seen.as_array().unwrap().iter().map(|look| &look["step"]).collect();
    assert_eq!(steps, ["4", "3", "1", "1", "2", "4", "4"]);
    // The places are tab a, tab b, disk a, disk b and the server's head.
    assert_eq!(seen[0]["edits"], json!(["e2·●·▲●", "e1●·●·✕"]));
    assert_eq!(seen[1]["server"], "doc: head r1 [e1]");
    assert_eq!(seen[2]["told"], "b types e2");
    assert_eq!(seen[2]["edits"], json!(["e2·●···"]));
}

#[test]
#[ignore = "needs chromium"]
fn names_stay_text() {
    for run in hostile_runs() {
        let seen = drive(&run.html(), &[]);
        assert_eq!(seen[0]["images"], 0);
        assert!(seen[0].to_string().contains("?/script??img/src=x?"), "{seen}");
    }
}

#[test]
#[ignore = "needs chromium"]
fn a_page_of_ten_thousand_steps_opens() {
    let seen = drive(&long(10_000).html(), &["End", "ArrowUp"]);
    assert_eq!(seen[2]["step"], "10000");
    assert!(seen[2]["server"].as_str().unwrap().ends_with("e5000]"), "{seen}");
}
