//! Builds `library/` into the crate, and makes a named test of each of its scenarios.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=library");
    let mut names = Vec::new();
    for entry in fs::read_dir("library")? {
        let file = entry?.file_name();
        names.extend(file.to_string_lossy().strip_suffix(".scenario").map(str::to_owned));
    }
    names.sort();

    let (mut table, mut tests) = (String::new(), String::new());
    for name in names {
        let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/library/{name}.scenario")"#);
        table += &format!("({name:?}, include_str!({path})),\n");
        tests += &format!("#[test]\nfn {}() {{ verify({name:?}); }}\n", name.replace('-', "_"));
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("library.rs"), format!("&[\n{table}]"))?;
    fs::write(out.join("library_tests.rs"), tests)
}
