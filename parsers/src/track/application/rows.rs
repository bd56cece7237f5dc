//! The rows for requests, conversations and lookups.

use domain::base::iana::Rcode;

use super::shares::Share;
use crate::protocols::dns::lookups::{Lookup, Origin};
use crate::protocols::request::{Gap, Outcome, Request};
use crate::protocols::{CLIENT, Learned, SERVER};
use crate::time::{Moment, Nanos, seconds};
use crate::track::output::{ConversationRow, LookupRow, RequestRow, TimedRequestRow};

fn short_seconds(time: Nanos) -> f32 {
    seconds(time) as f32
}

pub fn request_row(flow: u32, request: Request, share: &Share) -> TimedRequestRow {
    let row = RequestRow {
        flow,
        number: request.number,
        kind: request.kind.into(),
        protocol: request.protocol.map(Into::into),
        decoded: request.decoded,
        name: request.name,
        status: request.status,
        outcome: request.outcome.into(),
        closed_by: request.closed_by,
        waits_on_purpose: request.on_purpose,
        expects_answer: request.expects_answer,
        start_s: request.start.seconds(),
        sent_s: request.sent.seconds(),
        answer_s: request.first_answer.map(Moment::seconds),
        end_s: request.end.seconds(),
        record: request.start.record,
        sent_record: request.sent.record,
        answer_record: request.first_answer.map(|at| at.record),
        end_record: (request.outcome != Outcome::Open).then_some(request.end.record),
        request_bytes: request.bytes[CLIENT] as i64,
        response_bytes: request.bytes[SERVER] as i64,
        ack_delay_s: request.acked.map(|acked| short_seconds(acked - request.sent.time)),
        think_s: request.think_time.map(short_seconds),
        client_pause_s: short_seconds(request.client_pause),
        wait_s: short_seconds(share.wait),
        stall_s: if request.pauses > 0 { short_seconds(share.stall) } else { 0.0 },
        pauses: request.pauses,
        pauses_were_waits: request.pauses_were_waits,
        met_gap: request.gap.is_some_and(|gap| gap == Gap::BeforeAnswer || request.pauses > 0),
    };
    TimedRequestRow { row, seconds: share.by_cause.map(short_seconds) }
}

/// None where nothing was learned.
pub fn conversation_row(flow: u32, learned: &mut Learned, origin: Option<Origin>) -> Option<ConversationRow> {
    if learned.protocol.is_none() && origin.is_none() && learned.requests.takes_turns() {
        return None;
    }
    let waited = origin.as_ref().and_then(|origin| origin.waited);
    let tls = learned.tls.take().map(|tls| *tls).unwrap_or_default();
    Some(ConversationRow {
        flow,
        protocol: learned.protocol.map(Into::into),
        server_name: learned.server_name.take().or(origin.map(|origin| origin.name)),
        multiplexed: learned.requests.multiplexed || tls.carries_http2,
        carries_http: tls.carries_http(),
        takes_turns: learned.requests.takes_turns(),
        resolution: waited.map(|(resolution, _)| resolution),
        lookup_s: waited.map(|(_, time)| seconds(time)),
        tls_handshake_s: learned.tls_handshake_time.map(seconds),
        tls_version: tls.version,
        alpn: tls.alpn,
        tls_resumed: tls.resumed,
        tls_retried: tls.retried,
        alert_dir: tls.alert_dir,
    })
}

pub fn lookup_row(vantage: u32, lookup: Lookup) -> LookupRow {
    let end = lookup.response.map_or(lookup.last_try, |(at, _)| at);
    let code = lookup.response.map(|(_, code)| code);
    LookupRow {
        vantage,
        resolution: lookup.resolution,
        client_address: lookup.client,
        name: lookup.name,
        kind: lookup.kind.to_string(),
        first_resolver_address: lookup.first_resolver,
        resolver_address: lookup.resolver,
        start_s: lookup.start.seconds(),
        duration_s: seconds(end.time - lookup.start.time),
        record: lookup.start.record,
        end_record: end.record,
        tries: lookup.tries,
        longest_timeout_s: seconds(lookup.longest_timeout),
        outcome: match code {
            Some(Rcode::NOERROR) => Outcome::Answered,
            Some(_) => Outcome::Failed,
            None => Outcome::Unanswered,
        }
        .into(),
        status: code.map(|code| code.to_string()),
    }
}
