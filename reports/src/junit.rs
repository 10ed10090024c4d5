//! Results for CI servers.

use std::time::Duration;

use askama::Template;

use crate::figures::printable;
use crate::{Report, Run, Verdict};

#[derive(Template)]
#[template(path = "junit.xml")]
struct Junit {
    command: &'static str,
    cases: Vec<Case>,
}

struct Case {
    name: String,
    wall: Duration,
    /// `failure`, or `error` for an inconclusive case: CI servers count `skipped` as green.
    problem: Option<Problem>,
    text: String,
}

struct Problem {
    element: &'static str,
    kind: &'static str,
    message: String,
}

impl Case {
    fn new(name: &str, wall: Duration, verdict: Verdict, text: String) -> Self {
        let problem = match verdict {
            Verdict::Inconclusive(message) => {
                Some(Problem { element: "error", kind: "inconclusive", message })
            }
            _ => None,
        };
        Self { name: name.to_owned(), wall, problem, text }
    }

    fn of_run(name: &str, wall: Duration, run: &Run) -> Self {
        let mut case = Self::new(name, wall, run.verdict(), run.text());
        if let Some(kind) = run.violation() {
            case.problem = Some(Problem { element: "failure", kind, message: run.sentence() });
        }
        case
    }

    /// One case for each failure, which share the time.
    fn of_failures(name: &str, wall: Duration, runs: &[&Run]) -> Vec<Self> {
        let case = |run: &&Run| {
            let name = format!("{name}: {}", run.violation().unwrap_or_default());
            Self::of_run(&name, wall.div_f64(runs.len() as f64), run)
        };
        runs.iter().map(case).collect()
    }
}

impl Junit {
    fn count(&self, element: &str) -> usize {
        let problems = self.cases.iter().filter_map(|case| case.problem.as_ref());
        problems.filter(|problem| problem.element == element).count()
    }

    fn seconds(&self) -> f64 {
        self.cases.iter().map(|case| case.wall.as_secs_f64()).sum()
    }
}

impl Report {
    /// A JUnit XML file, with a case for each suite, scenario or cause of failure.
    pub fn junit(&self) -> String {
        let mut cases = Vec::new();
        let command = match self {
            Self::Check(check) => {
                for suite in &check.suites {
                    let failures = Vec::from_iter(&suite.failures);
                    cases.extend(Case::of_failures(&suite.name, suite.wall, &failures));
                    if failures.is_empty() {
                        cases.push(Case::new(
                            &suite.name,
                            suite.wall,
                            suite.verdict(),
                            suite.text(),
                        ));
                    }
                }
                "check"
            }
            Self::Replay(replay) => {
                let scenarios = replay.scenarios.iter();
                cases.extend(scenarios.map(|one| Case::of_run(&one.name, one.wall, &one.run)));
                "replay"
            }
            Self::Simulation(batch) => {
                let name = format!("seed {}", batch.seed);
                let failures: Vec<_> = batch.findings.iter().map(|finding| &finding.run).collect();
                cases.extend(Case::of_failures(&name, batch.wall, &failures));
                if failures.is_empty() {
                    cases.push(Case::new(&name, batch.wall, self.verdict(), batch.totals()));
                }
                "simulate"
            }
        };
        if cases.is_empty() {
            cases.push(Case::new(command, Duration::ZERO, self.verdict(), String::new()));
        }
        printable(&format!("{}\n", Junit { command, cases }))
    }
}
