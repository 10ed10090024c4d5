//! Numbers, durations and lists as people write them.

use std::fmt::Display;
use std::time::Duration;

use syncproof_core::Millis;

/// `1,234,567`
pub(crate) fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `1 step`, `1,200 steps`
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// Simulated time, exactly: `5m 1s`.
pub(crate) fn span(time: Millis) -> String {
    let units = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];
    let mut left = time;
    let mut parts = Vec::new();
    for (unit, size) in units {
        if left >= size {
            parts.push(format!("{}{unit}", grouped(left / size)));
            left %= size;
        }
    }
    if parts.is_empty() { "0s".to_owned() } else { parts.join(" ") }
}

/// The same, to the second once there is one.
pub(crate) fn rough_span(time: Millis) -> String {
    span(if time < 1000 { time } else { time / 1000 * 1000 })
}

/// Wall time: `0.25 s`.
pub(crate) fn seconds(time: Duration) -> String {
    format!("{:.2} s", time.as_secs_f64())
}

/// `4e-9`
pub(crate) fn chance(probability: f64) -> String {
    if probability == 0.0 { "0".to_owned() } else { format!("{probability:.0e}") }
}

/// Sixteen hexadecimal digits.
pub(crate) fn digest(hash: u64) -> String {
    format!("{hash:016x}")
}

/// `a, b, c`
pub(crate) fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Replaces the characters that would drive a terminal or break an XML parser.
pub(crate) fn printable(text: &str) -> String {
    let unfit = |c: char| c.is_control() && c != '\n' || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace('\t', " ").replace(unfit, "\u{fffd}")
}

/// Keeps the first and last items of a long list, and puts `gap(the rest)` between them.
pub(crate) fn fold<T>(items: &mut Vec<T>, first: usize, last: usize, gap: impl FnOnce(&[T]) -> T) {
    if items.len() > first + last + 1 {
        let middle = first..items.len() - last;
        let marker = gap(&items[middle.clone()]);
        items.splice(middle, [marker]);
    }
}
