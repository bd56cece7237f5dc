//! The rows about what the applications did. Units and names are as in the parent module.
//!
//! Text from payload is only in the columns `name`, `status`, `server_name` and `alpn`.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema};
use compact_str::CompactString;
use strum::{EnumCount, VariantNames};

use super::Cause;
use crate::row;
use crate::segment::Address;
use crate::table::{Cell, Row};

row! {
    pub struct RequestRow {
        flow: u32,
        /// Rises in the order in which the flow's requests began.
        number: u32,
        /// request, login or tls-handshake.
        kind: &'static str,
        protocol: Option<&'static str>,
        decoded: bool,
        name: Option<CompactString>,
        /// For a TLS handshake, its fatal alert.
        status: Option<CompactString>,
        /// answered, failed, unanswered or open.
        outcome: &'static str,
        /// The direction of the FIN, RST or reset of a stream that cut it short.
        closed_by: Option<u8>,
        waits_on_purpose: bool,
        /// False for an inferred request that may have been a receipt, or one of a stream of messages.
        expects_answer: bool,
        /// The first and the last byte of the request, and of the answer.
        start_s: f64,
        sent_s: f64,
        answer_s: Option<f64>,
        end_s: f64,
        record: u64,
        sent_record: u64,
        answer_record: Option<u64>,
        end_record: Option<u64>,
        request_bytes: i64,
        response_bytes: i64,
        /// From the request's last byte until the server's kernel acknowledged it.
        ack_delay_s: Option<f32>,
        /// Since the previous request ended. Null for the first, and if another was still open.
        think_s: Option<f32>,
        /// The client's longest silence within the request.
        client_pause_s: f32,
        /// The server's time before the answer began, less that spent on the connection's earlier requests.
        wait_s: f32,
        /// The server's time within an answer that paused.
        stall_s: f32,
        pauses: u32,
        /// Otherwise what came after a pause may have been sent unasked.
        pauses_were_waits: bool,
        /// A gap in the capture may have hidden when it was answered.
        met_gap: bool,
    }
}

/// A request, with a further column for each cause of the time budget.
#[derive(Debug, Default)]
pub struct TimedRequestRow {
    pub row: RequestRow,
    pub seconds: [f32; Cause::COUNT],
}

impl Row for TimedRequestRow {
    fn batch(rows: &[Self]) -> RecordBatch {
        let (schema, mut columns, _) = RequestRow::batch_of(rows, |timed| &timed.row).into_parts();
        let mut fields = schema.fields().to_vec();
        for (index, cause) in Cause::VARIANTS.iter().enumerate() {
            fields.push(Arc::new(Field::new(format!("{}_s", cause.replace('-', "_")), DataType::Float32, true)));
            columns.push(f32::column(rows, |timed| Some(&timed.seconds[index])));
        }
        RecordBatch::try_new(Arc::new(Schema::new(fields)), columns).expect("every column has one value for each row")
    }
}

row! {
    /// A flow whose protocol was recognized, whose sides do not take turns, or whose server's address came from a lookup.
    pub struct ConversationRow {
        flow: u32,
        protocol: Option<&'static str>,
        server_name: Option<String>,
        /// It is HTTP/2, in the clear or inside TLS.
        multiplexed: bool,
        /// Its TLS handshake or the sizes of its records show HTTP.
        carries_http: bool,
        /// False if, more than once, the server sent unasked or the client did not wait for an answer.
        takes_turns: bool,
        /// The lookups that it waited for, numbered within the vantage, and how long they took together.
        resolution: Option<u32>,
        lookup_s: Option<f64>,
        tls_handshake_s: Option<f64>,
        tls_version: Option<&'static str>,
        alpn: Option<String>,
        tls_resumed: Option<bool>,
        /// The server asked for a second ClientHello.
        tls_retried: bool,
        /// Who sent the fatal alert that ended the handshake.
        alert_dir: Option<u8>,
    }
}

row! {
    /// One DNS question, however often it was sent.
    pub struct LookupRow {
        vantage: u32,
        /// Shared by the lookups with which a client found one name.
        resolution: u32,
        client_address: Address,
        name: String,
        kind: String,
        first_resolver_address: Address,
        /// The one that responded, or else the last that was asked.
        resolver_address: Address,
        start_s: f64,
        /// Until the response, or without one until the last try.
        duration_s: f64,
        record: u64,
        end_record: u64,
        tries: u32,
        /// The longest silence before a further try.
        longest_timeout_s: f64,
        /// answered, failed or unanswered.
        outcome: &'static str,
        /// The response's code, such as NXDOMAIN.
        status: Option<String>,
    }
}

row! {
    /// The sender of `dir` stopped until an update of an HTTP/2 window reached it.
    pub struct AppWindowRow {
        flow: u32,
        dir: u8,
        /// From the first stop to the last.
        start_s: f64,
        end_s: f64,
        record: u64,
        last_record: u64,
        bytes: i64,
        stops: u32,
        stopped_s: f64,
        /// The window that the receiver offered at first. Null inside TLS.
        window_bytes: Option<u32>,
    }
}
