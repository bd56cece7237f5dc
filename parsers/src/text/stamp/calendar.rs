//! Gives stamps that lack a date or a year the one nearest to the stamp before, across midnight and New Year.

use chrono::{Datelike, NaiveDate};

use super::{Date, NS_PER_S, S_PER_DAY, Stamp};

const NS_PER_DAY: i64 = S_PER_DAY * NS_PER_S;

pub fn date(year: i32, month: u32, day: u32) -> Option<Date> {
    days_since_epoch(year, month, day).map(Date::DaysSinceEpoch)
}

fn days_since_epoch(year: i32, month: u32, day: u32) -> Option<i64> {
    Some(i64::from(NaiveDate::from_ymd_opt(year, month, day)?.to_epoch_days()))
}

/// With no date at all, the first stamp falls on 1 January 1970.
#[derive(Default)]
pub struct Calendar {
    previous_ns: Option<i64>,
}

impl Calendar {
    /// A calendar for a whole file's stamps, in which those before the first full date take after it.
    pub fn for_stamps(stamps: impl Iterator<Item = Stamp> + Clone) -> Self {
        let mut calendar = Self::default();
        let mut dates = stamps.clone().map(|stamp| stamp.date);
        if let Some(dated) = stamps.clone().find(|stamp| matches!(stamp.date, Date::DaysSinceEpoch(_))) {
            calendar.place(dated);
        } else if dates.any(|date| date == Date::Yearless { month: 2, day: 29 }) {
            calendar.previous_ns = days_since_epoch(1972, 2, 29).map(|days| days * NS_PER_DAY);
        }
        calendar
    }

    /// Nanoseconds since the epoch.
    pub fn place(&mut self, stamp: Stamp) -> i64 {
        let previous_day = self.previous_ns.map(|previous_ns| previous_ns.div_euclid(NS_PER_DAY));
        let nearest_day = self
            .previous_ns
            .map_or(0, |previous_ns| (previous_ns - stamp.time_ns + NS_PER_DAY / 2).div_euclid(NS_PER_DAY));
        let day = match stamp.date {
            Date::DaysSinceEpoch(day) => day,
            Date::Yearless { month, day } => nearest_year(month, day, previous_day).unwrap_or(nearest_day),
            Date::Unknown => nearest_day,
        };
        // Stamps that keep running backwards must not run out of numbers.
        let placed_ns = day.clamp(-1, 50_000) * NS_PER_DAY + stamp.time_ns;
        self.previous_ns = Some(placed_ns);
        placed_ns
    }
}

fn nearest_year(month: u32, day: u32, previous_day: Option<i64>) -> Option<i64> {
    let Some(previous_day) = previous_day else { return days_since_epoch(1970, month, day) };
    let year = NaiveDate::from_epoch_days(previous_day as i32)?.year();
    let candidates = (year - 1..=year + 1).filter_map(|year| days_since_epoch(year, month, day));
    candidates.min_by_key(|candidate| candidate.abs_diff(previous_day))
}
