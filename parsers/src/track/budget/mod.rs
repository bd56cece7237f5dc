//! A connection's life as consecutive spans, each with one cause.
//!
//! Why a wait happened often shows only in the packet that ends it, or in a later one. So time is first booked under
//! a provisional cause, and recent spans can be rebooked. Either way nothing is ever left over.

use strum::EnumCount;

use crate::time::{Nanos, micros, seconds};
use crate::track::output::{Cause, SpanRow, Tables};

/// Rebooking reaches back over at least this many spans.
const OPEN_SPANS: usize = 128;
/// A handshake, one exchange and a close.
const USUAL_SPANS: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: Nanos,
    pub end: Nanos,
    pub cause: Cause,
    dir: u8,
}

impl Span {
    fn new(start: Nanos, end: Nanos, cause: Cause, dir: usize) -> Self {
        Self { start, end, cause, dir: if cause.has_direction() { dir as u8 } else { 0 } }
    }

    fn like(&self, other: &Span) -> bool {
        self.cause == other.cause && self.dir == other.dir
    }
}

/// Time by cause and direction.
#[derive(Debug, Default)]
pub struct Totals([[Nanos; 2]; Cause::COUNT]);

impl Totals {
    pub fn of(&self, cause: Cause, dir: usize) -> f64 {
        seconds(self.0[cause as usize][dir])
    }

    pub fn both(&self, cause: Cause) -> f64 {
        seconds(self.0[cause as usize].iter().sum())
    }

    fn settle(&mut self, spans: impl Iterator<Item = Span>, flow: u32, tables: &mut Tables) {
        for span in spans {
            self.0[span.cause as usize][usize::from(span.dir)] += span.end - span.start;
            if tables.keep_spans {
                tables.spans.push(SpanRow {
                    flow,
                    cause: span.cause as u8,
                    dir: span.cause.has_direction().then_some(span.dir),
                    start_us: micros(span.start),
                    end_us: micros(span.end),
                });
            }
        }
    }
}

#[derive(Debug)]
pub struct Budget {
    until: Nanos,
    open: Vec<Span>,
    settled: Option<Box<Totals>>,
}

impl Budget {
    pub fn new(start: Nanos) -> Self {
        Self { until: start, open: Vec::with_capacity(USUAL_SPANS), settled: None }
    }

    pub fn latest(&self) -> Option<Cause> {
        self.open.last().map(|span| span.cause)
    }

    /// Books all time not yet booked, up to `end`.
    pub fn book(&mut self, end: Nanos, cause: Cause, dir: usize) {
        if end <= self.until {
            return;
        }
        let span = Span::new(self.until, end, cause, dir);
        match self.open.last_mut() {
            Some(last) if last.like(&span) => last.end = end,
            _ => self.open.push(span),
        }
        self.until = end;
    }

    /// Gives `cause` to the time between `from` and `to` whose present cause is `replaceable`.
    #[inline(always)]
    pub fn rebook(&mut self, span: (Nanos, Nanos), replaceable: impl Fn(Cause) -> bool, cause: Cause, dir: usize) {
        // Mostly only the latest span is in question, and it stays as it is.
        if self.open.last().is_some_and(|last| last.start > span.0 || replaceable(last.cause)) {
            self.replace(span, replaceable, cause, dir);
        }
    }

    #[inline(never)]
    fn replace(&mut self, (from, to): (Nanos, Nanos), replaceable: impl Fn(Cause) -> bool, cause: Cause, dir: usize) {
        let first = self.open.iter().rposition(|span| span.end <= from).map_or(0, |index| index + 1);
        let mut index = first;
        let mut changed = false;
        while let Some(&span) = self.open.get(index).filter(|span| span.start < to) {
            let part = Span::new(span.start.max(from), span.end.min(to), cause, dir);
            if replaceable(span.cause) && !span.like(&part) && part.start < part.end {
                self.open[index] = part;
                if span.start < part.start {
                    self.open.insert(index, Span { end: part.start, ..span });
                    index += 1;
                }
                if part.end < span.end {
                    self.open.insert(index + 1, Span { start: part.end, ..span });
                }
                changed = true;
            }
            index += 1;
        }
        if changed {
            self.merge_from(first.saturating_sub(1));
        }
    }

    fn merge_from(&mut self, first: usize) {
        let mut kept = first;
        for index in first + 1..self.open.len() {
            let span = self.open[index];
            if self.open[kept].like(&span) {
                self.open[kept].end = span.end;
            } else {
                kept += 1;
                self.open[kept] = span;
            }
        }
        self.open.truncate(kept + 1);
    }

    /// The spans that end after `time`, as far as they are not yet settled.
    pub fn spans_since(&self, time: Nanos) -> &[Span] {
        &self.open[self.open.iter().rposition(|span| span.end <= time).map_or(0, |index| index + 1)..]
    }

    /// The time up to `end` that is not booked. An obstacle that was there at the last packet outranks `cause`.
    pub fn tail(&self, end: Nanos, cause: Cause) -> Option<Span> {
        let obstacle = self.latest().filter(|latest| matches!(latest, Cause::ZeroWindow | Cause::Timeout));
        (end > self.until).then(|| Span::new(self.until, end, obstacle.unwrap_or(cause), 0))
    }

    /// The spans that are due to be settled.
    pub fn old_spans(&self) -> Option<&[Span]> {
        (self.open.len() >= 2 * OPEN_SPANS).then(|| &self.open[..OPEN_SPANS])
    }

    pub fn settle_old(&mut self, flow: u32, tables: &mut Tables) {
        let count = self.old_spans().map_or(0, <[Span]>::len);
        self.settled.get_or_insert_default().settle(self.open.drain(..count), flow, tables);
    }

    pub fn finish(&mut self, flow: u32, tables: &mut Tables) -> Totals {
        let mut totals = self.settled.take().map_or_else(Totals::default, |totals| *totals);
        totals.settle(self.open.drain(..), flow, tables);
        totals
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rebooking_splits_spans_and_loses_no_time() {
        let mut budget = Budget::new(0);
        budget.book(10, Cause::Idle, 0);
        budget.book(20, Cause::ZeroWindow, 1);
        budget.book(30, Cause::Idle, 0);
        budget.rebook((5, 25), Cause::is_quiet, Cause::Timeout, 1);
        let totals = budget.finish(1, &mut Tables::default());
        let of = |cause: Cause| totals.0[cause as usize];
        assert_eq!([of(Cause::Idle), of(Cause::Timeout), of(Cause::ZeroWindow)], [[10, 0], [0, 10], [0, 10]]);
    }
}
