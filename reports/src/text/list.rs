//! `list` as text.

use serde_json::Value;

use super::layout::{padded, paragraph, widest};
use crate::Entry;
use crate::figures::{listed, printable};

/// `list` as aligned text.
pub fn list_text(entries: &[Entry]) -> String {
    let width = widest(entries.iter().map(|entry| &entry.name)) + 2;
    let mut text = String::new();
    for entry in entries {
        text += &paragraph(&padded(&entry.name, width), &entry.about);
        for (key, value) in &entry.details {
            let (key, value) = (key.replace('_', " "), plain(value));
            if !value.is_empty() {
                text += &paragraph(&format!("{}{key}: ", padded("", width)), &value);
            }
        }
    }
    printable(&text)
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(false) => String::new(),
        Value::Bool(true) => "yes".to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => listed(items.iter().map(plain)),
        Value::Number(_) | Value::Object(_) => value.to_string(),
    }
}
