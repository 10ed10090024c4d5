//! syncproof in your own `cargo test`: give each function `#[test]`, and put it under `tests/`.
//!
//! Run it as it is with `cargo run --example own_tests`.

use syncproof::{Error, ReplayOptions, SimulateOptions, Verdict};

fn our_scenarios_hold() -> Result<(), Error> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/scenarios");
    let report = syncproof::replay(&[folder], &ReplayOptions::default())?;
    assert_eq!(report.verdict(), Verdict::Holds, "{}", report.text());
    Ok(())
}

fn random_runs_hold() -> Result<(), Error> {
    let mut report = syncproof::simulate(&SimulateOptions { runs: Some(50), ..Default::default() });
    syncproof::write_failures(&mut report, "failures".as_ref())?;
    assert_eq!(report.verdict(), Verdict::Holds, "{}", report.text());
    Ok(())
}

fn main() -> Result<(), Error> {
    our_scenarios_hold()?;
    random_runs_hold()?;
    println!("The scenarios and the random runs hold.");
    Ok(())
}

#[test]
fn the_example_runs() -> Result<(), Error> {
    main()
}
