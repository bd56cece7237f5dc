//! What tcpdump's stamps mean. `-ttt` prints the time since the packet before in the same form as a time of day.

use crate::text::stamp::{Calendar, Date, NS_PER_S, Stamp};

/// An interval this long between two packets is rarer than a capture made in the hour after midnight.
const MAX_INTERVAL_NS: i64 = 3600 * NS_PER_S;
/// So many intervals do not rise one after the other, even for a timer that backs off.
const RISING_STAMPS: u32 = 8;

/// A packet's time, if the stamps are times and if they are intervals.
#[derive(Clone, Copy)]
pub struct Reading {
    time_ns: i64,
    sum_ns: i64,
}

#[derive(Default)]
pub struct Clock {
    calendar: Calendar,
    /// The first stamps, as evidence: how many, the first, the latest, and whether any was large or fell sharply.
    stamps: u32,
    first_ns: i64,
    latest_ns: i64,
    is_large: bool,
    has_fallen: bool,
    are_intervals: Option<bool>,
    is_guess: bool,
    sum_ns: i64,
    pub span_ns: Option<(i64, i64)>,
}

impl Clock {
    /// Takes every packet's stamp, TCP or not. A packet without one is at the time of the one before.
    pub fn note(&mut self, stamp: Option<Stamp>) -> Reading {
        let Some(stamp) = stamp else { return Reading { time_ns: self.latest_ns, sum_ns: self.sum_ns } };
        let placed_ns = self.calendar.place(stamp);
        if self.stamps == 0 {
            self.first_ns = placed_ns;
        }
        self.is_large |= stamp.date != Date::Unknown || stamp.time_ns > MAX_INTERVAL_NS;
        self.has_fallen |= placed_ns < self.latest_ns / 2;
        self.stamps = self.stamps.saturating_add(1);
        self.latest_ns = placed_ns;
        self.sum_ns = self.sum_ns.saturating_add(stamp.time_ns);
        Reading { time_ns: placed_ns, sum_ns: self.sum_ns }
    }

    /// Decides once. `flags` is the number of `t`s on the command line, if known.
    pub fn settle(&mut self, flags: Option<usize>) {
        if self.are_intervals.is_none() {
            let is_open = !self.is_large && !self.has_fallen && flags.is_none();
            self.is_guess = is_open && self.first_ns == 0 && (3..RISING_STAMPS).contains(&self.stamps);
            self.are_intervals = Some(!self.is_large && (self.has_fallen || flags == Some(3)) || self.is_guess);
        }
    }

    pub fn time_ns(&mut self, reading: Reading) -> i64 {
        let time_ns = if self.are_intervals == Some(true) { reading.sum_ns } else { reading.time_ns };
        if self.stamps > 0 {
            let (first_ns, last_ns) = self.span_ns.unwrap_or((time_ns, time_ns));
            self.span_ns = Some((first_ns.min(time_ns), last_ns.max(time_ns)));
        }
        time_ns
    }

    pub fn warning(&self) -> Option<String> {
        let warning = "has stamps that were read as intervals (-ttt) but could be times since the first packet \
            (-ttttt). Put tcpdump's command line above them to settle it";
        self.is_guess.then(|| warning.into())
    }
}
