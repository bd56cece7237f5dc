//! The sparse rows that rules read. Units and names are as in the parent module.

use crate::row;
use crate::segment::Address;

row! {
    /// A connection attempt that was anything but one SYN, one SYN-ACK and an ACK.
    pub struct HandshakeRow {
        flow: u32,
        dir: u8,
        start_s: f64,
        record: u64,
        syns: u32,
        last_syn_s: f64,
        last_syn_record: u64,
        syn_acks: u32,
        answered_s: Option<f64>,
        established_s: Option<f64>,
        last_syn_ack_s: Option<f64>,
        last_syn_ack_record: Option<u64>,
        /// The server's first segment after its SYN-ACK.
        server_heard_s: Option<f64>,
        refused_s: Option<f64>,
        refused_record: Option<u64>,
        refused_ttl: Option<u8>,
        stale_acks: u32,
        stale_s: Option<f64>,
        stale_record: Option<u64>,
        isn_minus_stale_ack: Option<i64>,
        stale_resets: u32,
        stale_reset_record: Option<u64>,
        has_timestamps: bool,
        /// The SYN's TSval is older than the one that the stale ACK echoes.
        timestamp_behind: bool,
        watched_until_s: f64,
    }
}

row! {
    /// One direction of a flow that moved more than an initial window, or met any trouble.
    pub struct TransferRow {
        flow: u32,
        dir: u8,
        start_s: f64,
        end_s: f64,
        record: u64,
        bytes: i64,
        segments: i64,
        mss: i64,
        /// Those that were not full. A sender with data in its queue has next to none.
        short_segments: u32,
        /// The last segment was full and not pushed, so its sender had more.
        ends_in_mid_burst: bool,
        acks_seen: bool,
        resent: u32,
        /// Resends whose earlier copy had arrived after all.
        needless: u32,
        /// Needed resends whose earlier copy never came by here, and those whose earlier copy did.
        lost_before: u32,
        lost_after: u32,
        /// Those two, and needed resends whose earlier copy left before the capture began.
        lost: u32,
        first_resend_s: Option<f64>,
        first_resend_record: Option<u64>,
        lowest_resent_seq: Option<i64>,
        /// What the latest SACK blocks showed to be missing.
        hole_bytes: i64,
        last_resend_s: Option<f64>,
        timeouts: u32,
        /// Segments that were overtaken before this point, and SACK holes that the first copy filled.
        reordered: u32,
        self_healed_holes: u32,
        first_reordered_s: Option<f64>,
        first_reordered_record: Option<u64>,
        reordered_by_max_ms: f32,
        /// The first side whose SYN lacked the window scale option.
        scaling_declined_by: Option<u8>,
        window_max_bytes: Option<i64>,
        /// The mean window at the moments when it stopped the sender.
        full_window_bytes: Option<f64>,
        full_window_record: Option<u64>,
        /// The window in the receiver's SYN.
        syn_window_bytes: Option<u16>,
        /// How often the sender stopped at exactly the window's bare field, where that is less than a segment.
        unscaled_stops: u32,
        flight_max_bytes: i64,
        /// The flight of the latest round trip that seemed capped by the send buffer.
        capped_flight_bytes: Option<i64>,
        capped_rounds: u32,
        rtt_min_ms: Option<f32>,
        /// Round trips measured with several segments in flight, so that no delayed ACK is among them.
        loaded_samples: u32,
        loaded_rtt_mean_ms: Option<f32>,
        loaded_rtt_max_ms: Option<f32>,
        loaded_rtt_max_record: Option<u64>,
        /// By how much the round trip rose all at once, and for good, without the flight rising with it.
        loaded_rtt_step_ms: Option<f32>,
        rtt_flight_correlation: Option<f32>,
        /// The mean wait in queues between the capture point and the receiver, while several segments were in flight.
        queue_after_ms: Option<f32>,
        /// Delayed ACKs that released data, and how many of them were for a segment that was not full.
        ack_waits: u32,
        small_ack_waits: u32,
        first_ack_wait_s: Option<f64>,
        first_ack_wait_record: Option<u64>,
        last_ack_wait_s: Option<f64>,
        zero_window_s: f64,
        timeout_s: f64,
        loss_recovery_s: f64,
        delayed_ack_s: f64,
        receive_window_s: f64,
        send_buffer_s: f64,
        slow_start_s: f64,
        transfer_s: f64,
    }
}

row! {
    /// Data sent without a pause, of more than one round trip.
    pub struct BurstRow {
        flow: u32,
        dir: u8,
        start_s: f64,
        end_s: f64,
        record: u64,
        start_seq: i64,
        bytes: i64,
        mss: i64,
        rtt_s: f64,
        /// Since this side last sent data. Null when that is unknown, or the peer's window caused the pause.
        pause_s: Option<f64>,
        /// The congestion window that earlier flights had earned since the last loss.
        earned_bytes: i64,
        /// The connection's very first flight, if the sender then had to wait.
        initial_flight_bytes: Option<i64>,
        /// Bytes sent in each of the first round trips.
        flights: Vec<i64>,
        round_trips: u32,
        /// The first flight ended on a full segment, with room in the window, and went on when an ACK came.
        first_flight_blocked: bool,
        first_flight_s: f64,
        second_flight_record: u64,
        /// Silence between flights while they were doubling.
        waited_s: f64,
    }
}

row! {
    /// Data was outstanding and the ACK number stood still for at least a retransmission timeout.
    pub struct StallRow {
        flow: u32,
        dir: u8,
        start_s: f64,
        /// For a stall that never ends, the end of the capture.
        end_s: f64,
        record: u64,
        /// acked, reset or open.
        outcome: &'static str,
        acks_seen: bool,
        /// The data was acknowledged here, and the sender went on resending it.
        acks_lost: bool,
        start_seq: i64,
        outstanding_bytes: i64,
        mss: i64,
        rtt_s: f64,
        /// Nothing at all had passed on the connection for this long before the stalled data.
        silence_before_s: f64,
        /// The first unacknowledged segment came by here.
        head_seen: bool,
        head_resends: u32,
        first_resend_bytes: Option<i64>,
        last_resend_bytes: Option<i64>,
        last_resend_s: Option<f64>,
        last_resend_record: Option<u64>,
        other_resends: u32,
        hole_bytes: i64,
        sacked_bytes: i64,
        sacked_end_seq: Option<i64>,
        first_sack_s: Option<f64>,
        first_sack_record: Option<u64>,
        peer_last_s: Option<f64>,
        peer_last_record: Option<u64>,
        peer_fin_s: Option<f64>,
        sender_last_s: f64,
        window_closed: bool,
        largest_delivered_bytes: i64,
    }
}

row! {
    /// ACKs of small flights that took longer than the least round trip and any delayed-ACK timer together.
    pub struct LateAcksRow {
        flow: u32,
        dir: u8,
        acks: u32,
        /// The sum of their times beyond the least round trip.
        late_s: f64,
    }
}

row! {
    /// The receiver of `dir` advertised a window of zero.
    pub struct ClosedWindowRow {
        flow: u32,
        dir: u8,
        start_s: f64,
        end_s: f64,
        record: u64,
        last_record: u64,
        probes: u32,
        reopened: bool,
    }
}

row! {
    /// The window stood at one scale unit while the ACK number advanced by more than that.
    pub struct PinnedWindowRow {
        flow: u32,
        dir: u8,
        start_s: f64,
        end_s: f64,
        record: u64,
        last_record: u64,
        window_bytes: Option<i64>,
        acks: u32,
        bytes: i64,
    }
}

row! {
    /// The first RST of an established connection. `dir` is who sent it.
    pub struct ResetRow {
        flow: u32,
        dir: u8,
        time_s: f64,
        record: u64,
        ttl: Option<u8>,
        /// Of the other packets from that address.
        usual_ttl: Option<u8>,
        /// A socket that aborts sets the ACK flag. A host that has no socket for a segment does not.
        has_ack: bool,
        /// When the handshake ended, if the RST is the server's first word since.
        opened_s: Option<f64>,
        own_unacked_bytes: i64,
        peer_unacked_bytes: i64,
        /// New data that the peer still sent afterwards.
        peer_later_bytes: i64,
        /// The last data segment was full and not pushed, so its sender had more.
        mid_message: bool,
        request_bytes: Option<i64>,
        own_fin: bool,
        own_fin_s: Option<f64>,
        own_data_s: Option<f64>,
        peer_fin: bool,
        peer_data_s: Option<f64>,
        peer_data_record: Option<u64>,
        /// Nothing had passed for this long before the peer's unacknowledged data.
        silence_before_s: Option<f64>,
    }
}

row! {
    /// Data that never came by here and was never acknowledged, though its sender's later numbers count it.
    pub struct UnseenDataRow {
        flow: u32,
        dir: u8,
        /// The connection's last data that was seen, and the segment whose number had jumped.
        start_s: f64,
        end_s: f64,
        record: u64,
        bytes: i64,
        largest_delivered_bytes: i64,
    }
}

row! {
    /// `dir` is that of the quoted segment.
    pub struct IcmpRow {
        flow: u32,
        dir: u8,
        time_s: f64,
        record: u64,
        kind: &'static str,
        mtu: Option<u32>,
        reporter: Address,
    }
}

row! {
    /// The client's first RST in answer to a SYN-ACK.
    pub struct AbortedHandshakeRow {
        flow: u32,
        time_s: f64,
        record: u64,
    }
}

row! {
    /// Segments with a bad checksum that had to be sent again.
    pub struct BadChecksumsRow {
        flow: u32,
        dir: u8,
        /// The bad checksum is that of a tunnel's UDP.
        in_tunnel: bool,
        start_s: f64,
        record: u64,
        ttl: Option<u8>,
        /// The last resend.
        end_s: f64,
        resent_record: u64,
        /// The bad segments that were sent again, those of them whose resend was good, those that were acknowledged as
        /// they were, and those of which neither was seen.
        ignored: u32,
        resent_good: u32,
        accepted: u32,
        unanswered: u32,
    }
}

row! {
    /// ACKs of `dir`'s data whose SACK blocks lie far from any data that was sent.
    pub struct StraySacksRow {
        flow: u32,
        dir: u8,
        start_s: f64,
        end_s: f64,
        record: u64,
        acks: u32,
        /// From the first such ACK's number to its block.
        distance_bytes: i64,
    }
}

row! {
    /// A stretch of a flow that the author of a paste left out. `record` is the segment after it.
    pub struct OmissionRow {
        flow: u32,
        start_s: f64,
        end_s: f64,
        record: u64,
        /// How far the sequence numbers of both directions went on.
        skipped_bytes: i64,
    }
}
