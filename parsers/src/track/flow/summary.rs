//! The rows that describe a flow: one for each packet, and a few when it ends.

use super::closed::Closed;
use super::{Classified, Flow};
use crate::protocols::requests::Ending;
use crate::segment::{ACK, RST, SYN, Segment};
use crate::time::{Moment, Nanos, millis, seconds};
use crate::track::budget::Totals;
use crate::track::output::{Cause, FlowRow, Kind, PacketRow, Tables, TransferRow, UnseenDataRow};
use crate::track::sender::INITIAL_WINDOW_SEGMENTS;
use crate::track::sequence::resends::Need;
use crate::track::sequence::stream::Numbering;

pub fn packet_row(
    flow: u32,
    numbering: &[Numbering; 2],
    segment: &Segment,
    time: Nanos,
    seen: Classified,
    in_flight: [i64; 2],
) -> PacketRow {
    let (own, peer) = (&numbering[seen.dir], &numbering[1 - seen.dir]);
    let edges = segment.options.sacks().iter().flat_map(|&(start, end)| [start, end]);
    let acks = segment.has(ACK) && !(seen.kind == Kind::Stale && segment.has(RST));
    PacketRow {
        flow,
        source: segment.place.source,
        frame: segment.place.frame,
        stamp_ns: time,
        dir: seen.dir as u8,
        seq: own.peek(segment.seq).unwrap_or(0),
        payload_bytes: segment.payload_bytes,
        ack: peer.peek(segment.ack).filter(|_| acks),
        window_field: segment.window,
        window_shift: if segment.has(SYN) { Some(0) } else { peer.shift },
        flags: segment.flags,
        ttl: segment.ttl,
        kind: seen.kind as u8,
        sack_edges: edges.filter_map(|edge| peer.peek(edge)).collect(),
        rtt_us: seen.rtt.map(|rtt| (rtt / 1000) as u32),
        in_flight_bytes: in_flight[seen.dir] as u32,
        peer_in_flight_bytes: in_flight[1 - seen.dir] as u32,
    }
}

impl Flow {
    pub fn numbering(&self) -> [Numbering; 2] {
        self.senders.each_ref().map(|sender| sender.stream.numbering(sender.window.shift))
    }

    /// `watched_until` is how long the capture is known to have gone on.
    pub fn finish(&mut self, vantage: u32, watched_until: Nanos, tables: &mut Tables) -> Closed {
        self.end_waits(watched_until, "open", tables);
        self.close_requests(Ending::Capture, Moment { time: watched_until, record: 0 });
        let two_way = self.senders.iter().all(|sender| sender.frames > 0);
        self.application.finish(self.id, two_way, &self.budget, &self.path, tables);
        self.handshake.finish(self.id, watched_until, tables);
        for series in self.progress.iter_mut().flat_map(|progress| progress.as_flattened_mut()) {
            series.finish(tables);
        }
        for sender in &mut self.senders {
            if let Some(last) = sender.last_data {
                sender.bursts.finish(&last, sender.direction, tables);
            }
            if let Some(row) = sender.late_acks.take() {
                tables.late_acks.push(*row);
            }
        }
        let time = self.budget.finish(self.id, tables);
        for row in [0, 1].into_iter().filter_map(|dir| self.transfer_row(dir, &time)) {
            tables.transfers.push(row);
        }
        for row in [0, 1].into_iter().filter_map(|dir| self.unseen_row(dir)) {
            tables.unseen_data.push(row);
        }
        tables.flows.push(self.flow_row(vantage, watched_until, &time));
        if let Some(reset) = self.reset.take() {
            tables.resets.push(*reset);
        }
        Closed { flow: self.id, client: self.ends[0], numbering: self.numbering(), last: self.last, stragglers: None }
    }

    fn flow_row(&self, vantage: u32, watched_until: Nanos, time: &Totals) -> FlowRow {
        let [client, server] = &self.senders;
        FlowRow {
            flow: self.id,
            vantage,
            source: self.first.source,
            frame: self.first.frame,
            client_address: self.ends[0].address,
            client_port: self.ends[0].port,
            server_address: self.ends[1].address,
            server_port: self.ends[1].port,
            roles_seen: self.handshake.seen(),
            syn_seen: client.stream.isn().is_some(),
            client_isn: client.stream.isn().map(|isn| isn.0),
            server_isn: server.stream.isn().map(|isn| isn.0),
            client_first_seq: client.stream.base().map(|seq| seq.0),
            client_seq_span: client.stream.high.max(client.stream.acked),
            server_first_seq: server.stream.base().map(|seq| seq.0),
            server_seq_span: server.stream.high.max(server.stream.acked),
            first_dir: self.identity.first_dir,
            first_link: self.identity.first_link,
            syn_ip_id: self.identity.syn_ip_id,
            client_offered_shift: self.handshake.offered_shift(0),
            server_offered_shift: self.handshake.offered_shift(1),
            client_ttl: self.path.ttl(0),
            to_client_ms: self.path.measured_leg(1).map(millis),
            to_server_ms: self.path.measured_leg(0).map(millis),
            syn_tsval: self.handshake.syn_tsval(),
            has_timestamps: self.path.has_timestamps(0) && self.path.has_timestamps(1),
            server_ttl: self.path.ttl(1),
            start_s: seconds(self.start),
            end_s: seconds(self.last),
            watched_until_s: seconds(watched_until),
            replaced: self.replaced,
            segments: client.frames + server.frames,
            client_bytes: client.payload_bytes,
            server_bytes: server.payload_bytes,
            client_retransmitted: client.resent_frames,
            server_retransmitted: server.resent_frames,
            duplicate_frames: client.duplicates.count + server.duplicates.count,
            missed_bytes: self.senders.iter().filter(|s| s.frames > 0).map(|s| s.stream.gaps.missed_bytes).sum(),
            two_way: client.frames > 0 && server.frames > 0,
            scale_known: self.senders.iter().all(|sender| sender.window.shift.is_some() || sender.last_data.is_none()),
            options_cut: self.options_cut,
            checksums_seen: self.checksums_seen,
            rtt_ms: self.path.measured_rtt().map(millis),
            position: self.path.position(),
            first_fin_dir: self.first_fin_dir,
            fins: self.senders.iter().map(|sender| u8::from(sender.stream.fin.is_some())).sum(),
            reset: self.reset.is_some(),
            exchanges: self.application.conversation.learned.requests.answered,
            quickest_answer_s: self.application.quickest_answer.map(|wait| seconds(wait) as f32),
            client_zero_window_s: time.of(Cause::ZeroWindow, 1),
            handshake_s: time.both(Cause::Handshake),
            zero_window_s: time.both(Cause::ZeroWindow),
            timeout_s: time.both(Cause::Timeout),
            loss_recovery_s: time.both(Cause::LossRecovery),
            delayed_ack_s: time.both(Cause::DelayedAck),
            receive_window_s: time.both(Cause::ReceiveWindow),
            closing_s: time.both(Cause::Closing),
            send_buffer_s: time.both(Cause::SendBuffer),
            slow_start_s: time.both(Cause::SlowStart),
            transfer_s: time.both(Cause::Transfer),
            server_app_s: time.both(Cause::ServerApp),
            client_app_s: time.both(Cause::ClientApp),
            idle_s: time.both(Cause::Idle),
            unknown_s: time.both(Cause::Unknown),
        }
    }

    fn unseen_row(&self, dir: usize) -> Option<UnseenDataRow> {
        let stream = &self.senders[dir].stream;
        let jump = stream.unseen()?;
        let last_data = self.senders.iter().filter_map(|sender| sender.last_data).map(|data| data.at.time);
        Some(UnseenDataRow {
            flow: self.id,
            dir: dir as u8,
            start_s: seconds(last_data.filter(|&time| time <= jump.at.time).max().unwrap_or(self.start)),
            end_s: jump.at.seconds(),
            record: jump.at.record,
            bytes: jump.to - jump.from,
            largest_delivered_bytes: stream.largest_delivered,
        })
    }

    fn transfer_row(&self, dir: usize, time: &Totals) -> Option<TransferRow> {
        let sender = &self.senders[dir];
        let (stream, last) = (&sender.stream, sender.last_data?);
        let (resends, reordering) = (stream.resends.as_deref(), stream.reordering.as_deref());
        let (waits, load) = (sender.ack_waits.as_deref(), self.path.load(dir));
        let segments = stream.mss.segments(stream.new_bytes).max(sender.data_frames);
        let troubled = resends.is_some() || reordering.is_some() || waits.is_some() || sender.window.ever_closed;
        if segments <= INITIAL_WINDOW_SEGMENTS && !troubled && stream.sacked.is_empty() {
            return None;
        }
        let count = |need| resends.map_or(0, |resends| resends.count(need));
        Some(TransferRow {
            flow: self.id,
            dir: dir as u8,
            start_s: sender.first_data.seconds(),
            end_s: last.at.seconds(),
            record: sender.first_data.record,
            bytes: stream.new_bytes,
            segments,
            mss: stream.mss.bytes(),
            ends_in_mid_burst: last.full && !last.pushed,
            short_segments: sender.short_frames,
            acks_seen: stream.ack_seen,
            resent: resends.map_or(0, |resends| resends.total()),
            needless: count(Need::Needless),
            lost_before: count(Need::LostBefore),
            lost_after: count(Need::LostAfter),
            lost: stream.lost(),
            first_resend_s: resends.map(|resends| resends.first.seconds()),
            first_resend_record: resends.map(|resends| resends.first.record),
            lowest_resent_seq: resends.map(|resends| resends.lowest_start),
            hole_bytes: stream.hole_bytes(),
            last_resend_s: resends.map(|resends| seconds(resends.last)),
            timeouts: sender.timeouts,
            reordered: reordering.map_or(0, |reordering| reordering.segments),
            self_healed_holes: reordering.map_or(0, |reordering| reordering.self_healed_holes),
            first_reordered_s: reordering.map(|reordering| reordering.first.seconds()),
            first_reordered_record: reordering.map(|reordering| reordering.first.record),
            reordered_by_max_ms: reordering.map_or(0.0, |reordering| millis(reordering.by_max)),
            scaling_declined_by: self.handshake.scaling_declined_by().map(|side| side as u8),
            window_max_bytes: sender.window.max_bytes,
            full_window_bytes: sender.window.mean_full_bytes(),
            full_window_record: sender.window.first_full_record,
            syn_window_bytes: sender.window.syn_bytes,
            unscaled_stops: if sender.window.ever_closed { 0 } else { sender.window.unscaled_stops },
            flight_max_bytes: sender.bursts.flight_max,
            capped_flight_bytes: sender.bursts.capped_flight,
            capped_rounds: sender.bursts.capped_rounds,
            rtt_min_ms: self.path.measured_rtt().map(millis),
            loaded_samples: load.map_or(0, |load| load.samples),
            loaded_rtt_mean_ms: load.map(|load| millis(load.mean_rtt())),
            loaded_rtt_max_ms: load.map(|load| millis(load.max_rtt)),
            loaded_rtt_max_record: load.map(|load| load.max_record),
            loaded_rtt_step_ms: load.map(|load| millis(load.step())),
            queue_after_ms: self.path.mean_queue(dir).map(millis),
            rtt_flight_correlation: load.and_then(|load| load.correlation()),
            ack_waits: waits.map_or(0, |waits| waits.count),
            small_ack_waits: waits.map_or(0, |waits| waits.small),
            first_ack_wait_s: waits.map(|waits| waits.first.seconds()),
            first_ack_wait_record: waits.map(|waits| waits.first.record),
            last_ack_wait_s: waits.map(|waits| seconds(waits.last)),
            zero_window_s: time.of(Cause::ZeroWindow, dir),
            timeout_s: time.of(Cause::Timeout, dir),
            loss_recovery_s: time.of(Cause::LossRecovery, dir),
            delayed_ack_s: time.of(Cause::DelayedAck, dir),
            receive_window_s: time.of(Cause::ReceiveWindow, dir),
            send_buffer_s: time.of(Cause::SendBuffer, dir),
            slow_start_s: time.of(Cause::SlowStart, dir),
            transfer_s: time.of(Cause::Transfer, dir),
        })
    }
}
