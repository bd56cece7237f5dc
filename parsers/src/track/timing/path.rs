//! Round-trip times, from wherever the capture was taken.
//!
//! A capture point splits the round trip in two legs. The leg of a direction runs from its segment passing this point
//! to the first reaction of the receiver passing back. At a sender its own leg is the whole round trip, and the other
//! is next to nothing.

use crate::seq::Seq;
use crate::time::{HOST_JITTER, MILLISECOND, Moment, Nanos, SECOND};

/// A receiver acknowledges at once when this many segments are in flight, so such a sample holds no ACK delay.
const LOADED_SEGMENTS: i64 = 4;
/// A longer sample comes from a broken clock, and its multiples could overflow.
const LONGEST_SAMPLE: Nanos = 24 * 3600 * SECOND;
const INITIAL_TTLS: [u8; 3] = [64, 128, 255];

/// A timestamp on its way to the peer. Its echo measures a leg even where no data is acknowledged.
#[derive(Clone, Copy, Debug)]
struct Probe {
    tsval: Seq,
    time: Nanos,
    peer_bytes: i64,
}

#[derive(Debug, Default)]
struct Leg {
    /// The least sample, and zero before the first.
    min: Nanos,
    is_measured: bool,
    smoothed: Nanos,
    /// The sum and the number of the samples that were taken under load.
    loaded: (Nanos, u32),
    last_tsval: Option<Seq>,
    last_seen: Nanos,
    probe: Option<Probe>,
    /// The latest probe's round trip, unless its echo may have waited for the application.
    echo: Option<Nanos>,
    ttl: Option<u8>,
}

#[derive(Debug, Default)]
pub struct Path {
    legs: [Leg; 2],
    loads: [Option<Box<LoadedRtt>>; 2],
}

impl Path {
    pub fn leg(&self, dir: usize) -> Nanos {
        self.legs[dir].min
    }

    /// The least round trip. It is too short while a leg is unmeasured.
    pub fn rtt(&self) -> Nanos {
        self.leg(0) + self.leg(1)
    }

    /// The round trip that the data of `dir` meets at present, queues included.
    pub fn current_rtt(&self, dir: usize) -> Nanos {
        self.legs[dir].smoothed.max(self.leg(dir)) + self.leg(1 - dir)
    }

    /// By how much the latest timestamp of `dir` took longer than the least to come back.
    pub fn echo_delay(&self, dir: usize) -> Option<Nanos> {
        self.legs[dir].echo.map(|echo| echo - self.leg(dir))
    }

    /// A short leg alone says only that the capture was taken near one end.
    pub fn measured_rtt(&self) -> Option<Nanos> {
        let both = self.legs.iter().all(|leg| leg.is_measured);
        (both || self.rtt() >= MILLISECOND).then(|| self.rtt())
    }

    /// How long after an ACK passes here the data that it releases can still be called its effect.
    pub fn reaction(&self, dir: usize) -> Nanos {
        self.leg(1 - dir) + self.leg(1 - dir) / 4 + HOST_JITTER
    }

    pub fn ttl(&self, dir: usize) -> Option<u8> {
        self.legs[dir].ttl
    }

    pub fn has_timestamps(&self, dir: usize) -> bool {
        self.legs[dir].last_tsval.is_some()
    }

    pub fn note_ttl(&mut self, dir: usize, ttl: Option<u8>) {
        self.legs[dir].ttl = ttl;
    }

    pub fn load(&self, dir: usize) -> Option<&LoadedRtt> {
        self.loads[dir].as_deref()
    }

    /// By how much the leg of `dir` exceeds its least on average, under load: the wait in queues beyond this point.
    pub fn mean_queue(&self, dir: usize) -> Option<Nanos> {
        let (sum, samples) = self.legs[dir].loaded;
        Some(sum.checked_div(samples.into())? - self.leg(dir))
    }

    /// The least time from a segment of `dir` passing here until its ACK does, if that was measured.
    pub fn measured_leg(&self, dir: usize) -> Option<Nanos> {
        self.legs[dir].is_measured.then_some(self.leg(dir))
    }

    /// From 0 at the client to 1 at the server.
    pub fn position(&self) -> Option<f32> {
        let unrouted = [0, 1].map(|dir| self.legs[dir].ttl.map(|ttl| INITIAL_TTLS.contains(&ttl)));
        match (unrouted, self.measured_leg(0), self.measured_leg(1)) {
            ([Some(true), Some(false)], ..) => Some(0.0),
            ([Some(false), Some(true)], ..) => Some(1.0),
            (_, Some(to_server), Some(to_client)) if self.rtt() >= MILLISECOND => {
                Some(to_client as f32 / (to_client + to_server) as f32)
            }
            _ => None,
        }
    }

    pub fn measure(&mut self, dir: usize, sample: Nanos) {
        let (leg, sample) = (&mut self.legs[dir], bounded(sample));
        leg.min = if leg.is_measured { leg.min.min(sample) } else { sample };
        leg.is_measured = true;
    }

    /// An ACK came `sample` after a segment of `dir` that left with `flight` bytes outstanding.
    pub fn acknowledged(&mut self, dir: usize, sample: Nanos, flight: i64, mss: i64, at: Moment) {
        let sample = bounded(sample);
        self.measure(dir, sample);
        if flight >= LOADED_SEGMENTS * mss {
            let leg = &mut self.legs[dir];
            leg.smoothed += (sample - leg.smoothed) / if leg.smoothed == 0 { 1 } else { 8 };
            leg.loaded = (leg.loaded.0.saturating_add(sample), leg.loaded.1.saturating_add(1));
            if self.leg(dir) >= self.leg(1 - dir) {
                let rtt = sample + self.leg(1 - dir);
                self.loads[dir].get_or_insert_default().add(flight, rtt, at);
            }
        }
    }

    /// `bytes` is how much each direction has sent so far, and `mss` that of `dir`.
    pub fn timestamps(&mut self, dir: usize, (tsval, tsecr): (u32, u32), bytes: [i64; 2], mss: i64, at: Moment) {
        let (own, tsval) = (&mut self.legs[dir], Seq(tsval));
        let silence = at.time - std::mem::replace(&mut own.last_seen, at.time);
        // Only a value that is seen to be new is known to pass here for the first time.
        if own.last_tsval.is_none_or(|last| tsval.since(last) > 0) {
            if own.probe.is_none() && own.last_tsval.is_some() {
                own.probe = Some(Probe { tsval, time: at.time, peer_bytes: bytes[1 - dir] });
            }
            own.last_tsval = Some(tsval);
        }
        let back = 1 - dir;
        let echoed = |probe: &mut Probe| tsecr != 0 && Seq(tsecr).since(probe.tsval) >= 0;
        let Some(probe) = self.legs[back].probe.take_if(echoed) else { return };
        let sample = bounded(at.time - probe.time);
        self.measure(back, sample);
        // Near the receiver, what arrived between a timestamp and its echo was the sender's flight. An echo that
        // ends a pause may have waited for the application, unless it came about as fast as any.
        let prompt = silence < sample / 4 || sample < self.leg(back) * 3 / 2;
        self.legs[back].echo = prompt.then_some(sample);
        let flight = bytes[dir] - probe.peer_bytes;
        if prompt && flight >= LOADED_SEGMENTS * mss && self.leg(dir) < self.leg(back) {
            let rtt = sample + self.leg(dir);
            self.loads[dir].get_or_insert_default().add(flight, rtt, at);
        }
    }
}

fn bounded(sample: Nanos) -> Nanos {
    sample.clamp(-LONGEST_SAMPLE, LONGEST_SAMPLE)
}

/// Running sums of flight against round-trip time.
#[derive(Debug, Default)]
pub struct LoadedRtt {
    pub samples: u32,
    pub max_rtt: Nanos,
    pub max_record: u64,
    flight: f64,
    rtt: f64,
    flight_squared: f64,
    rtt_squared: f64,
    product: f64,
    latest: Option<(f64, Nanos)>,
    /// The largest rise from one sample to the next that the flight does not account for, and the round trip before.
    jump: (Nanos, Nanos),
    least_since_jump: Nanos,
}

impl LoadedRtt {
    fn add(&mut self, flight: i64, rtt: Nanos, at: Moment) {
        if rtt >= self.max_rtt {
            (self.max_rtt, self.max_record) = (rtt, at.record);
        }
        self.follow_jumps(flight as f64, rtt);
        let (flight, rtt) = (flight as f64, rtt as f64);
        self.samples += 1;
        self.flight += flight;
        self.rtt += rtt;
        self.flight_squared += flight * flight;
        self.rtt_squared += rtt * rtt;
        self.product += flight * rtt;
    }

    /// In a queue of the sender's own, the round trip grows no faster than the flight.
    fn follow_jumps(&mut self, flight: f64, rtt: Nanos) {
        self.least_since_jump = self.least_since_jump.min(rtt);
        let Some((last_flight, last_rtt)) = self.latest.replace((flight, rtt)) else { return };
        if rtt - last_rtt > self.jump.0 {
            let rise = rtt - (last_rtt as f64 * (flight / last_flight).max(1.0)) as Nanos;
            if rise > self.jump.0 {
                (self.jump, self.least_since_jump) = ((rise, last_rtt), rtt);
            }
        }
    }

    /// As much of the largest jump as lasted to the end, as after a change of route.
    pub fn step(&self) -> Nanos {
        let (rise, before) = self.jump;
        rise.min(self.least_since_jump - before).max(0)
    }

    pub fn mean_rtt(&self) -> Nanos {
        (self.rtt / f64::from(self.samples)) as Nanos
    }

    pub fn correlation(&self) -> Option<f32> {
        let n = f64::from(self.samples);
        let spread = (n * self.flight_squared - self.flight.powi(2)) * (n * self.rtt_squared - self.rtt.powi(2));
        (spread > 0.0).then(|| ((n * self.product - self.flight * self.rtt) / spread.sqrt()) as f32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_of_a_century_counts_as_a_day() {
        let mut path = Path::default();
        path.acknowledged(0, 100 * 365 * LONGEST_SAMPLE, 10_000, 1000, Moment::default());
        assert_eq!((path.rtt(), path.current_rtt(0)), (LONGEST_SAMPLE, LONGEST_SAMPLE));
    }
}
