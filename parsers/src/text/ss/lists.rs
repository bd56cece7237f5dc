//! The fields whose value is a list in brackets.

use super::sample::{Count, Real, Sample, Text};
use super::values::{count, rate_bps, real, timer_ms};
use crate::text::words::split_at_mark;

/// The items of `(a,b,c)`.
pub fn list(value: &str) -> Option<impl Iterator<Item = &str>> {
    let mut rest = Some(value.strip_prefix('(')?.strip_suffix(')')?);
    Some(std::iter::from_fn(move || {
        let text = rest.take()?;
        let Some((item, more)) = split_at_mark(text, b',') else { return Some(text) };
        rest = Some(more);
        Some(item)
    }))
}

pub fn memory(sample: &mut Sample, item: &str) -> Option<()> {
    let (name, digits) = item.split_at(item.bytes().position(|byte| !byte.is_ascii_lowercase())?);
    let bytes = count(digits)?;
    match name {
        "r" => sample.set_count(Count::SkmemR, bytes),
        "rb" => sample.set_count(Count::SkmemRb, bytes),
        "t" => sample.set_count(Count::SkmemT, bytes),
        "tb" => sample.set_count(Count::SkmemTb, bytes),
        // The kernel's value is signed, and ss prints it unsigned.
        "f" => sample.set_count(Count::SkmemF, i64::from(bytes as i32)),
        "w" => sample.set_count(Count::SkmemW, bytes),
        "o" => sample.set_count(Count::SkmemO, bytes),
        "bl" => sample.set_count(Count::SkmemBl, bytes),
        "d" => sample.set_count(Count::SkmemD, bytes),
        _ => {}
    }
    Some(())
}

pub fn timer<'a>(sample: &mut Sample<'a>, value: &'a str) -> Option<()> {
    let mut items = list(value)?;
    let (name, left_ms, timeouts) = (items.next()?, timer_ms(items.next()?)?, count(items.next()?)?);
    sample.set_text(Text::Timer, name);
    sample.set_count(Count::TimerMs, left_ms);
    sample.set_count(Count::TimerTries, timeouts);
    Some(())
}

/// The first process of `(("name",pid=1,fd=3),...)`, or of `(("name",1,3))` before iproute2 3.14.
pub fn users<'a>(sample: &mut Sample<'a>, value: &'a str) -> Option<()> {
    let first = value.strip_prefix("((\"").filter(|_| value.ends_with("))"))?;
    let (name, rest) = first.split_once("\",pid=").or_else(|| first.split_once("\","))?;
    sample.set_text(Text::Process, name);
    // People blank the number out, and the name is still worth having.
    count(rest.split([',', ')']).next()?).inspect(|&pid| sample.set_count(Count::Pid, pid));
    Some(())
}

pub fn bbr<'a>(sample: &mut Sample<'a>, item: &'a str) -> Option<()> {
    match split_at_mark(item, b':')? {
        ("bw", rate) => sample.set_real(Real::BbrBwBps, rate_bps(rate)?),
        ("mrtt", value) => sample.set_real(Real::BbrMrttMs, real(value)?),
        ("pacing_gain", value) => sample.set_real(Real::BbrPacingGain, real(value)?),
        ("cwnd_gain", value) => sample.set_real(Real::BbrCwndGain, real(value)?),
        (name, value) => sample.extra.push((name, Some(value))),
    }
    Some(())
}

pub fn dctcp_column(name: &str) -> Option<Count> {
    Some(match name {
        "ce_state" => Count::DctcpCeState,
        "alpha" => Count::DctcpAlpha,
        "ab_ecn" => Count::DctcpAbEcn,
        "ab_tot" => Count::DctcpAbTot,
        _ => return None,
    })
}
