//! The rows that the tracker emits. Times are epoch seconds on the reference clock, sequence numbers are relative,
//! `dir` is 0 for the client's data, and a `*_record` is a `Moment::record`.

mod applications;
mod enums;
mod episodes;
mod limits;

use arrow_array::RecordBatch;

pub use self::applications::*;
pub use self::enums::{Cause, Kind};
pub use self::episodes::*;
pub use self::limits::*;
use crate::row;
use crate::segment::Address;
use crate::table::Table;

row! {
    /// One connection as one vantage saw it.
    pub struct FlowRow {
        flow: u32,
        vantage: u32,
        source: u32,
        frame: u32,
        client_address: Address,
        client_port: u16,
        server_address: Address,
        server_port: u16,
        roles_seen: bool,
        syn_seen: bool,
        client_isn: Option<u32>,
        server_isn: Option<u32>,
        /// The numbers on the wire that each direction covered: the one that is relative 0, and how many follow.
        client_first_seq: Option<u32>,
        client_seq_span: i64,
        server_first_seq: Option<u32>,
        server_seq_span: i64,
        /// Who sent the first segment, and a hash of the interface and link addresses on which it was seen.
        first_dir: u8,
        first_link: u32,
        syn_ip_id: Option<u16>,
        /// The window shift in each SYN: -1 if it offered none, and null if it was not seen whole.
        client_offered_shift: Option<i32>,
        server_offered_shift: Option<i32>,
        client_ttl: Option<u8>,
        /// The least round trip from the capture point to either end.
        to_client_ms: Option<f32>,
        to_server_ms: Option<f32>,
        syn_tsval: Option<u32>,
        has_timestamps: bool,
        /// Of the server's latest packet other than a RST.
        server_ttl: Option<u8>,
        start_s: f64,
        end_s: f64,
        /// The capture is known to have gone on until then.
        watched_until_s: f64,
        /// A new connection took its ports while it was open, so it was watched no longer.
        replaced: bool,
        segments: u32,
        client_bytes: i64,
        server_bytes: i64,
        client_retransmitted: u32,
        server_retransmitted: u32,
        duplicate_frames: u32,
        missed_bytes: i64,
        two_way: bool,
        scale_known: bool,
        options_cut: bool,
        /// Some payload was there whole, so that its checksum could be checked.
        checksums_seen: bool,
        rtt_ms: Option<f32>,
        /// 0 at the client, 1 at the server, and null where that cannot be told.
        position: Option<f32>,
        /// Which side sent the first FIN.
        first_fin_dir: Option<u8>,
        fins: u8,
        reset: bool,
        exchanges: u32,
        quickest_answer_s: Option<f32>,
        /// The part of `zero_window_s` in which it was the client's window that was shut.
        client_zero_window_s: f64,
        handshake_s: f64,
        zero_window_s: f64,
        timeout_s: f64,
        loss_recovery_s: f64,
        delayed_ack_s: f64,
        receive_window_s: f64,
        closing_s: f64,
        send_buffer_s: f64,
        slow_start_s: f64,
        transfer_s: f64,
        server_app_s: f64,
        client_app_s: f64,
        idle_s: f64,
        unknown_s: f64,
    }
}

row! {
    pub struct PacketRow {
        flow: u32,
        source: u32,
        frame: u32,
        stamp_ns: i64,
        dir: u8,
        seq: i64,
        payload_bytes: u32,
        ack: Option<i64>,
        window_field: u16,
        window_shift: Option<u8>,
        flags: u8,
        ttl: Option<u8>,
        kind: u8,
        sack_edges: Vec<i64>,
        rtt_us: Option<u32>,
        in_flight_bytes: u32,
        peer_in_flight_bytes: u32,
    }
}

row! {
    /// What came after a flow's row was written. It is to be added to that row, whose `end_s` it replaces.
    pub struct StragglersRow {
        flow: u32,
        end_s: f64,
        segments: u32,
        client_bytes: i64,
        server_bytes: i64,
        client_retransmitted: u32,
        server_retransmitted: u32,
        closing_s: f64,
    }
}

row! {
    /// A stretch of a flow's time budget. It is all whole numbers, which take a third of the space.
    pub struct SpanRow {
        flow: u32,
        cause: u8,
        dir: Option<u8>,
        start_us: i64,
        end_us: i64,
    }
}

row! {
    /// An advance of a socket that ss also saw, for aligning clocks.
    pub struct ProgressRow {
        flow: u32,
        dir: u8,
        time_s: f64,
        sent_seq: i64,
        sent: bool,
        payload_bytes: u32,
        fin: bool,
        next_s: Option<f64>,
    }
}

/// Rows, by the name of their table.
pub type Batches = Vec<(&'static str, Vec<RecordBatch>)>;

macro_rules! tables {
    ($($name:ident: $row:ty,)*) => {
        /// Everything but the packets, which are handed over as they come.
        #[derive(Debug, Default)]
        pub struct Tables {
            $(pub $name: Table<$row>,)*
            pub keep_spans: bool,
        }

        impl Tables {
            /// Takes what the large tables have collected.
            pub fn drain(&mut self) -> Batches {
                [$((stringify!($name), self.$name.drain()),)*].into_iter().filter_map(|(name, rows)| Some((name, rows?))).collect()
            }

            pub fn finish(self) -> Batches {
                vec![$((stringify!($name), self.$name.finish()),)*]
            }
        }
    };
}

tables! {
    flows: FlowRow,
    stragglers: StragglersRow,
    spans: SpanRow,
    progress: ProgressRow,
    handshakes: HandshakeRow,
    transfers: TransferRow,
    bursts: BurstRow,
    rate_limits: RateLimitRow,
    stalls: StallRow,
    late_acks: LateAcksRow,
    closed_windows: ClosedWindowRow,
    pinned_windows: PinnedWindowRow,
    requests: TimedRequestRow,
    conversations: ConversationRow,
    lookups: LookupRow,
    app_windows: AppWindowRow,
    resets: ResetRow,
    unseen_data: UnseenDataRow,
    icmp_errors: IcmpRow,
    aborted_handshakes: AbortedHandshakeRow,
    bad_checksums: BadChecksumsRow,
    stray_sacks: StraySacksRow,
    omissions: OmissionRow,
}

/// Names one direction of one flow.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlowDirection {
    pub flow: u32,
    pub dir: u8,
}
