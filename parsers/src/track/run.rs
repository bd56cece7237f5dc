//! Runs a vantage through the tracker: one thread decodes, one tracks, and the caller stores what comes.

use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::thread::{self, JoinHandle};

use arrow_array::RecordBatch;

use super::Tracker;
use super::output::{Batches, PacketRow};
use super::settings::Settings;
use crate::capture::{Input, open_vantage};
use crate::segment::{Batch, ReadSummary};
use crate::table::Table;

const HANDOVERS_PER_REPORT: usize = 128;
/// The sparse rows that come while one batch of packets is stored must not hold the tracker up.
const WAITING_STEPS: usize = 8;
/// Packets are sorted by flow this many at a time, so that one connection's lie close together in the store.
const PACKETS_PER_BATCH: usize = 1 << 18;

pub struct Step {
    /// The share of the input that has been read.
    pub done: f64,
    pub tables: Batches,
}

pub struct Outcome {
    pub tables: Batches,
    pub summaries: Vec<ReadSummary>,
}

/// The threads stop when the steps are dropped.
pub fn start(inputs: Vec<Input>, settings: Settings) -> (Receiver<Step>, JoinHandle<Outcome>) {
    let (steps, receiver) = sync_channel(WAITING_STEPS);
    (receiver, thread::spawn(move || track(inputs, settings, &steps)))
}

fn track(inputs: Vec<Input>, settings: Settings, steps: &SyncSender<Step>) -> Outcome {
    let (full, handovers) = sync_channel(8);
    let (emptied, spare) = channel();
    let decoder = thread::spawn(move || decode(inputs, &full, &spare));
    let mut tracker = Tracker::new(settings);
    for (count, (batch, done)) in handovers.into_iter().enumerate() {
        batch.fetch_each(|record, payload| tracker.record(record, payload));
        let _ = emptied.send(batch); // the decoder may have finished
        let mut tables = tracker.tables.drain();
        if tracker.packets.len() >= PACKETS_PER_BATCH {
            tables.push(("packets", sorted(&mut tracker.packets)));
        }
        let is_due = !tables.is_empty() || (count + 1) % HANDOVERS_PER_REPORT == 0;
        if is_due && steps.send(Step { done, tables }).is_err() {
            break;
        }
    }
    let _ = steps.send(Step { done: 1.0, tables: vec![("packets", sorted(&mut tracker.packets))] }); // the caller may have left
    let summaries = decoder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let last_stamp = summaries.iter().filter_map(|summary| summary.span_ns).map(|(_, last)| last).max();
    Outcome { tables: tracker.finish(last_stamp).finish(), summaries }
}

fn decode(inputs: Vec<Input>, full: &SyncSender<(Batch, f64)>, spare: &Receiver<Batch>) -> Vec<ReadSummary> {
    let mut reader = open_vantage(inputs);
    loop {
        let mut batch = spare.try_recv().unwrap_or_default();
        batch.clear();
        reader.fill(&mut batch);
        let done = reader.bytes_read() as f64 / reader.total_bytes().max(1) as f64;
        if batch.is_empty() || full.send((batch, done)).is_err() {
            return reader.finish();
        }
    }
}

fn sorted(packets: &mut Vec<PacketRow>) -> Vec<RecordBatch> {
    let mut order: Vec<(u32, u32)> = packets.iter().map(|packet| packet.flow).zip(0..).collect();
    order.sort_by_key(|&(flow, _)| flow);
    let mut table = Table::default();
    for (_, index) in order {
        table.push(std::mem::take(&mut packets[index as usize]));
    }
    packets.clear();
    table.finish()
}
