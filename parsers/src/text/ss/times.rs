//! A time for every dump, from whatever there is: stamps, the sockets' timers, or the user's interval.

/// Stamps at least this coarse are worth refining by the timers, which tick every 1 to 10 ms.
const COARSE_S: f64 = 0.1;

/// The basis, and the times. `steps_s` has the time from the dump before, where timers show it.
pub fn of_dumps(
    stamps_s: &[Option<f64>],
    resolution_s: f64,
    steps_s: &[Option<f64>],
    interval_s: Option<f64>,
) -> (&'static str, Vec<Option<f64>>) {
    let stamped = stamps_s.iter().flatten().count();
    let mut times_s = stamps_s.to_vec();
    if resolution_s >= COARSE_S {
        refine(&mut times_s, resolution_s, steps_s);
    }
    if stamped * 2 > stamps_s.len() {
        // The odd dump without a stamp is the rest of the one before, in which ss listed a socket twice.
        fill(&mut times_s, |at| steps_s[at].or(Some(0.0)));
        return ("stamps", times_s);
    }
    let usual_s = median(steps_s.iter().flatten().copied().collect());
    let basis = match (interval_s, usual_s) {
        (Some(_), _) => "interval",
        (None, Some(_)) => "timers",
        (None, None) => return (if stamped > 0 { "stamps" } else { "none" }, times_s),
    };
    if let (0, Some(first)) = (stamped, times_s.first_mut()) {
        *first = Some(0.0);
    }
    fill(&mut times_s, |at| interval_s.or(steps_s[at]).or(usual_s));
    (basis, times_s)
}

/// Counts on from the known times, and back from the first of them.
fn fill(times_s: &mut [Option<f64>], step_s: impl Fn(usize) -> Option<f64>) {
    for at in 1..times_s.len() {
        times_s[at] = times_s[at].or_else(|| Some(times_s[at - 1]? + step_s(at)?));
    }
    for at in (1..times_s.len()).rev() {
        times_s[at - 1] = times_s[at - 1].or_else(|| Some(times_s[at]? - step_s(at)?));
    }
}

/// Moves each dump within its stamp's second: to where the timers put it, or else evenly among those that share it.
fn refine(times_s: &mut [Option<f64>], resolution_s: f64, steps_s: &[Option<f64>]) {
    let stamps_s = times_s.to_vec();
    let within =
        |at: usize, time_s: f64| stamps_s[at].map(|stamp_s| time_s.clamp(stamp_s, stamp_s + resolution_s * 0.999));
    let mut at: usize = 0;
    for sharing in stamps_s.chunk_by(|a, b| a == b) {
        for place in 0..sharing.len() {
            let before_s = at.checked_sub(1).and_then(|before| times_s[before]);
            let left = (sharing.len() - place + 1) as f64;
            times_s[at] = match (before_s, steps_s[at], stamps_s[at]) {
                (Some(before_s), Some(step_s), _) => within(at, before_s + step_s),
                (Some(before_s), None, Some(stamp_s)) if place > 0 => {
                    Some(before_s + (stamp_s + resolution_s - before_s) / left)
                }
                _ => stamps_s[at],
            };
            at += 1;
        }
    }
    // A later dump that had to be moved up to its stamp shows that the earlier ones were later too.
    for at in (1..times_s.len()).rev() {
        if let (Some(time_s), Some(step_s)) = (times_s[at], steps_s[at]) {
            times_s[at - 1] = within(at - 1, time_s - step_s);
        }
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
