//! Lines that look like data and were not read, kept by cause so that the user can be told which.

use std::collections::BTreeMap;

/// Enough line numbers to find the pattern, and few enough for one sentence.
const LISTED_LINES: usize = 8;

#[derive(Default)]
pub struct Unread {
    by_cause: BTreeMap<&'static str, Lines>,
}

#[derive(Default)]
struct Lines {
    first: Vec<u32>,
    last: u32,
    count: u64,
}

impl Unread {
    /// `cause` completes "was not read in full at line 7: ...".
    pub fn add(&mut self, line: u32, cause: &'static str) {
        let lines = self.by_cause.entry(cause).or_default();
        if lines.last != line {
            lines.last = line;
            lines.count += 1;
            if lines.first.len() < LISTED_LINES {
                lines.first.push(line);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_cause.is_empty()
    }

    pub fn report(self, skipped: &mut BTreeMap<String, u64>, warnings: &mut Vec<String>) {
        for (cause, lines) in self.by_cause {
            *skipped.entry("lines not read".into()).or_default() += lines.count;
            let numbers = lines.first.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
            warnings.push(match lines.count - lines.first.len() as u64 {
                0 if lines.count == 1 => format!("was not read in full at line {numbers}: {cause}"),
                0 => format!("was not read in full at lines {numbers}: {cause}"),
                more => format!("was not read in full at lines {numbers} and {more} more: {cause}"),
            });
        }
    }
}
