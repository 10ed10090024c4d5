//! Runs the binary in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const ENGINES: [&str; 2] = ["model", "turmoil"];

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, content);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_syncproof"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    /// Runs `syncproof LINE`, which must exit with `code`.
    #[track_caller]
    pub fn run(&self, line: &str, code: i32) -> Ran {
        let ran = self.attempt(line);
        assert_eq!(ran.code, code, "syncproof {line}\n{}{}", ran.stdout, ran.stderr);
        ran
    }

    pub fn attempt(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        Ran {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Runs `syncproof LINE --json`, which must exit with `code`.
    #[track_caller]
    pub fn json(&self, line: &str, code: i32) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"), code).stdout).unwrap()
    }

    /// Asserts that a violation's file fails in the same way on both engines.
    #[track_caller]
    pub fn assert_replays(&self, violation: &Value) {
        let file = violation["scenario"].as_str().unwrap();
        let [model, turmoil] =
            ENGINES.map(|engine| self.json(&format!("replay {file} --engine {engine}"), 1));
        for replayed in [&model, &turmoil] {
            for field in ["property", "steps", "scenario"] {
                assert_eq!(
                    replayed["violations"][0][field],
                    violation[field],
                    "{}",
                    self.read(file)
                );
            }
        }
        assert_eq!(model["digest"], turmoil["digest"], "{}", self.read(file));
    }
}

/// One string field of each object in an array.
pub fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_str().unwrap()).collect()
}
