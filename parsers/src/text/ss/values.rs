//! The spellings of numbers in ss's output.

use crate::text::words::split_at_mark;

#[inline]
pub fn count(digits: &str) -> Option<i64> {
    /// More could overflow, and no counter gets there.
    const MAX_DIGITS: usize = 18;
    if digits.is_empty() || digits.len() > MAX_DIGITS {
        return None;
    }
    digits.bytes().try_fold(0, |value, byte| byte.is_ascii_digit().then(|| value * 10 + i64::from(byte - b'0')))
}

pub fn real(text: &str) -> Option<f64> {
    /// Up to this many digits, a number and its power of ten are exact, and so their quotient is correctly rounded.
    const EXACT_DIGITS: usize = 15;
    if text.len() > EXACT_DIGITS || text.bytes().any(|byte| byte == b'e') {
        return text.parse().ok().filter(|value: &f64| value.is_finite() && text.as_bytes()[0].is_ascii_digit());
    }
    let Some((whole, fraction)) = split_at_mark(text, b'.') else { return Some(count(text)? as f64) };
    let scale = 10_i64.pow(fraction.len() as u32);
    Some((count(whole)? * scale + count(fraction)?) as f64 / scale as f64)
}

/// `12.9Mbps` or `582071111111bps`.
pub fn rate_bps(text: &str) -> Option<f64> {
    let number = text.strip_suffix("bps")?;
    let scale = match number.as_bytes().last()? {
        b'k' | b'K' => 1e3,
        b'M' => 1e6,
        b'G' => 1e9,
        b'T' => 1e12,
        _ => return real(number),
    };
    Some((real(&number[..number.len() - 1])? * scale).round())
}

/// `96ms` or `96ms(2.4%)`.
pub fn duration_ms(text: &str) -> Option<i64> {
    let (number, share) = split_at_mark(text, b'm')?;
    let share = share.strip_prefix('s')?;
    count(number).filter(|_| share.is_empty() || share.starts_with('(') && share.ends_with("%)"))
}

/// `1min37sec`, `040ms`, `3.708sec` or nothing. Before iproute2 6.11, `3.708ms` also means 3.708 seconds.
pub fn timer_ms(text: &str) -> Option<i64> {
    let (minutes, rest) = text.split_once("min").unwrap_or(("0", text));
    let rest_ms = match (rest.strip_suffix("sec"), rest.strip_suffix("ms")) {
        (Some(seconds), _) => real(seconds)? * 1e3,
        (_, Some(seconds)) if seconds.contains('.') => real(seconds)? * 1e3,
        (_, Some(milliseconds)) => real(milliseconds)?,
        _ => rest.is_empty().then_some(0.0)?,
    };
    count(minutes)?.checked_mul(60_000)?.checked_add(rest_ms.round() as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timers_in_every_spelling() {
        let spellings = ["", "040ms", "3.708ms", "3.708sec", "37sec", "1min37sec", "105min"];
        assert_eq!(spellings.map(timer_ms), [0, 40, 3708, 3708, 37_000, 97_000, 6_300_000].map(Some));
    }

    #[test]
    fn rates_have_decimal_prefixes() {
        let spellings = ["800bps", "656.3Kbps", "338kbps", "1e+03Mbps", "1.2Tbps"];
        assert_eq!(spellings.map(rate_bps), [800.0, 656_300.0, 338_000.0, 1e9, 1.2e12].map(Some));
    }
}
