//! Each packet's text, put together again from however many lines it was printed or wrapped on.

use super::header;
use crate::text::lines::Lines;
use crate::text::markup;
use crate::text::stamp::{self, Date, NS_PER_S, Stamp};
use crate::text::words::{self, Words, is_number};

/// Headers, even inside tunnels, take less. What follows them is payload.
const MAX_PACKET_BYTES: usize = 4096;
/// A packet's number, a log's prefix and the date can stand before the time.
const WORDS_BEFORE_TIME: usize = 8;

pub struct Printed {
    pub line: u32,
    pub text: String,
    pub stamp: Option<Stamp>,
    /// The length of the stamp at the start of `text`.
    pub stamp_bytes: usize,
    prefix: String,
    /// A blank line followed the whole header, so what comes now is prose.
    is_ended: bool,
}

pub struct Printout {
    pub lines: Lines,
    line: String,
    open: Option<Printed>,
    /// The number of `t`s on tcpdump's command line, if that was pasted too.
    pub stamp_flags: Option<usize>,
}

impl Printout {
    pub fn new(lines: Lines) -> Self {
        Self { lines, line: String::new(), open: None, stamp_flags: None }
    }

    pub fn next(&mut self) -> Option<Printed> {
        while let Some(number) = self.lines.read(&mut self.line) {
            let line = self.line.as_str();
            if let Some(begun) = begin(line, number, self.open.as_ref()) {
                if let Some(finished) = self.open.replace(begun) {
                    return Some(finished);
                }
            } else if let Some(packet) = &mut self.open {
                packet.extend(line);
            } else if let Some((_, arguments)) = line.split_once("tcpdump ") {
                let flags = Words::new(arguments).filter(|word| word.starts_with('-') && !word.starts_with("--"));
                self.stamp_flags = Some(flags.map(|flags| flags.matches('t').count()).sum());
            }
        }
        self.open.take()
    }
}

/// The packet that starts on this line, if one does.
fn begin(line: &str, number: u32, open: Option<&Printed>) -> Option<Printed> {
    let packet = |start: usize, stamp, stamp_bytes| {
        let (prefix, text) = line.split_at(start);
        Some(Printed {
            line: number,
            text: text.to_owned(),
            stamp,
            stamp_bytes,
            prefix: prefix.to_owned(),
            is_ended: false,
        })
    };
    if let Some((start, end, stamp)) = find_stamp(line) {
        return packet(start, Some(stamp), end - start);
    }
    let rest = open.map_or(line, |open| markup::strip_like(line, &open.prefix));
    let network = Words::new(line)
        .take(WORDS_BEFORE_TIME)
        .find(|word| ["IP", "IP6"].contains(&word.rsplit(':').next().unwrap_or(word)));
    let has_link = line.contains(" ethertype ");
    let is_new = match open {
        None => network.is_some() || has_link || header::find(line).is_some(),
        // A tunnel's inner packet, and the one that ICMP quotes, have no stamp of their own.
        Some(open) if header::find(&open.text).is_none() => {
            let is_inner = open.stamp.is_some() || rest.starts_with(char::is_whitespace) && open.text.contains("ICMP");
            !is_inner && (network.is_some() || has_link)
        }
        Some(open) => header::find(line).is_some() || open.stamp.is_none() && (network.is_some() || has_link),
    };
    let marks = line.len() - markup::unquote(line).len();
    let start = network.and_then(|word| line.find(word).map(|at| at + word.rfind(':').map_or(0, |colon| colon + 1)));
    // An interface's name before `IP` is no prefix.
    is_new.then(|| {
        packet(
            start.filter(|&at| !line[..at].contains(" In ") && !line[..at].contains(" Out ")).unwrap_or(marks),
            None,
            0,
        )
    })?
}

/// Where the stamp starts and ends. If a log added its own, tcpdump's is the last.
fn find_stamp(line: &str) -> Option<(usize, usize, Stamp)> {
    let mut words = Words::new(line);
    let (mut found, mut previous) = (None, None);
    for _ in 0..WORDS_BEFORE_TIME {
        let start = line.len() - words.rest().len();
        let Some(word) = words.next().filter(|word| !["IP", "IP6"].contains(word)) else { break };
        let leads_packet = words.rest().starts_with("IP");
        if let Some((skipped, time)) = words::starts(word).find_map(|at| Some((at, time(&word[at..], leads_packet)?))) {
            let date = previous
                .filter(|_| skipped == 0)
                .and_then(|(at, word)| date(word).map(|(skipped, date)| (at + skipped, date)));
            let (from, date) = date.filter(|_| time.date == Date::Unknown).unwrap_or((start + skipped, time.date));
            found = Some((from, start + word.len(), Stamp { date, ..time }));
        }
        previous = Some((start, word));
    }
    found
}

/// `11:57:13.188107` or `1794546999.893070`. Without a fraction, only right before the packet.
fn time(word: &str, leads_packet: bool) -> Option<Stamp> {
    let (whole, fraction) = word.split_once('.').or(leads_packet.then_some((word, "0")))?;
    if !is_number(fraction) || !(leads_packet || fraction.len() >= 3) {
        return None;
    }
    let (fraction_ns, resolution_ns) = stamp::fraction_of_second(fraction);
    let two_digits =
        |at: usize, below: i64| whole.get(at..at + 2)?.parse::<i64>().ok().filter(|value| (0..below).contains(value));
    let (date, seconds) = match whole.as_bytes() {
        [_, _, b':', _, _, b':', _, _] => {
            (Date::Unknown, two_digits(0, 24)? * 3600 + two_digits(3, 60)? * 60 + two_digits(6, 61)?)
        }
        // A device without a clock counts from its boot.
        _ if is_number(whole) && word.contains('.') && (leads_packet || whole.len() >= 9) => {
            (Date::DaysSinceEpoch(0), i64::from(whole.parse::<u32>().ok()?))
        }
        _ => return None,
    };
    Some(Stamp { date, time_ns: seconds * NS_PER_S + fraction_ns, resolution_ns })
}

/// `2026-07-14` at the end of a word, and the length of what stands before it.
fn date(word: &str) -> Option<(usize, Date)> {
    let start = word.len().checked_sub("2026-07-14".len())?;
    let mut parts = word.get(start..)?.split('-').map(|part| part.parse::<u16>().ok());
    Some((start, stamp::date(parts.next()??.into(), parts.next()??.into(), parts.next()??.into())?))
}

impl Printed {
    /// A wrap can fall inside a word or take the place of a blank. The header is read with or without blanks between
    /// its parts, so one is put back only where two numbers or names would run together.
    fn extend(&mut self, line: &str) {
        let rest = markup::strip_like(line, &self.prefix);
        let mut words = Words::new(rest);
        let Some(next) = words.next() else {
            self.is_ended |=
                header::find(&self.text).and_then(|header| header.fields()).is_some_and(|fields| !fields.options.cut);
            return;
        };
        let is_hex_dump = next.starts_with("0x") && next.ends_with(':');
        if is_hex_dump || self.is_ended || self.text.len() > MAX_PACKET_BYTES {
            return;
        }
        let mut earlier = self.text.rsplit([' ', '\t', ',', '<']);
        let (last, before) = (earlier.next().unwrap_or(""), earlier.next().unwrap_or(""));
        let ends_part = ["IP", "IP6"].contains(&last)
            || last.ends_with(')')
            || before == "length"
            || before == "win" && is_number(next) && words.rest().starts_with(char::is_alphabetic)
            || before == "timestamp" && is_number(last) && next.contains(['>', ',']);
        if ends_part {
            self.text.push(' ');
        }
        self.text.push_str(rest);
    }
}
