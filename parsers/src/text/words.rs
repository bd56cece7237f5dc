//! A cursor over blank-separated words that can also hand back the rest of the text.

#[derive(Clone, Copy, Debug)]
pub struct Words<'a> {
    rest: &'a str,
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.trim_ascii_start() }
    }

    /// The text from the next word on.
    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn peek(&self) -> Option<&'a str> {
        let mut ahead = *self;
        ahead.next()
    }

    /// The next word as `read` understands it. The cursor stays where it is if it does not.
    pub fn next_as<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(ahead.next()?)?;
        *self = ahead;
        Some(value)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        if self.rest.is_empty() {
            return None;
        }
        let end = self.rest.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest.trim_ascii_start();
        Some(word)
    }
}

pub fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// The places near the start of a line where data could begin after a prefix such as `> ` or `ss.log:12:`.
pub fn starts(line: &str) -> impl Iterator<Item = usize> {
    /// Room for a stamp, a pod's name and a file's path together.
    const MAX_PREFIX_BYTES: usize = 256;
    let bytes = line.as_bytes();
    (0..bytes.len().min(MAX_PREFIX_BYTES))
        .filter(move |&at| bytes[at].is_ascii_alphanumeric() && (at == 0 || !bytes[at - 1].is_ascii_alphanumeric()))
}

/// Faster than `split_once` on words this short.
pub fn split_at_mark(word: &str, mark: u8) -> Option<(&str, &str)> {
    let at = word.bytes().position(|byte| byte == mark)?;
    Some((&word[..at], &word[at + 1..]))
}
