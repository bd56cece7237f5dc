//! Samples as Arrow columns. Most files fill few of the columns, so one exists only once it has a value.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, Float64Builder, Int64Builder};
use arrow_array::builder::{BooleanBuilder, PrimitiveBuilder, StringBuilder, UInt16Builder, UInt32Builder};
use arrow_array::{ArrowPrimitiveType, RecordBatch};

use super::head::Head;
use super::sample::{Count, Flag, Real, Sample, Text};

const NUMBERS: [&str; 5] = ["source", "line", "last_line", "dump", "socket"];
const PORTS: [&str; 2] = ["local_port", "peer_port"];
const NAMES: [&str; 7] = ["state", "local", "local_service", "peer", "peer_service", "device", "extra"];

trait Builder: ArrayBuilder + Default {
    type Value<'a>;
    fn append(&mut self, value: Self::Value<'_>);
    fn append_gap(&mut self, rows: usize);
}

impl<T: ArrowPrimitiveType> Builder for PrimitiveBuilder<T> {
    type Value<'a> = T::Native;

    #[inline(always)]
    fn append(&mut self, value: T::Native) {
        self.append_value(value);
    }

    fn append_gap(&mut self, rows: usize) {
        self.append_nulls(rows);
    }
}

impl Builder for BooleanBuilder {
    type Value<'a> = bool;

    fn append(&mut self, value: bool) {
        self.append_value(value);
    }

    fn append_gap(&mut self, rows: usize) {
        self.append_nulls(rows);
    }
}

impl Builder for StringBuilder {
    type Value<'a> = &'a str;

    fn append(&mut self, value: &str) {
        self.append_value(value);
    }

    fn append_gap(&mut self, rows: usize) {
        self.append_nulls(rows);
    }
}

/// The columns of one type.
struct Group<B> {
    names: &'static [&'static str],
    builders: Vec<B>,
}

impl<B: Builder> Group<B> {
    fn new(names: &'static [&'static str]) -> Self {
        Self { names, builders: names.iter().map(|_| B::default()).collect() }
    }

    #[inline(always)]
    fn set(&mut self, column: usize, row: usize, value: B::Value<'_>) {
        let builder = &mut self.builders[column];
        if builder.len() < row {
            builder.append_gap(row - builder.len());
        }
        builder.append(value);
    }

    fn set_all<'a>(&mut self, row: usize, values: impl IntoIterator<Item = Option<B::Value<'a>>>) {
        for (column, value) in values.into_iter().enumerate() {
            if let Some(value) = value {
                self.set(column, row, value);
            }
        }
    }

    fn finish(&mut self, rows: usize, columns: &mut Vec<(&'static str, Arc<dyn arrow_array::Array>, bool)>) {
        for (name, builder) in self.names.iter().zip(&mut self.builders) {
            if !builder.is_empty() || rows == 0 {
                builder.append_gap(rows - builder.len());
                columns.push((name, builder.finish(), true));
            }
        }
    }
}

/// Where a sample stands in its file, and whose it is.
pub struct Origin {
    pub source: u32,
    pub line: u32,
    pub last_line: u32,
    pub dump: u32,
    pub socket: u32,
}

pub struct Columns {
    rows: usize,
    numbers: Group<UInt32Builder>,
    ports: Group<UInt16Builder>,
    names: Group<StringBuilder>,
    texts: Group<StringBuilder>,
    counts: Group<Int64Builder>,
    reals: Group<Float64Builder>,
    flags: Group<BooleanBuilder>,
}

impl Default for Columns {
    fn default() -> Self {
        Self {
            rows: 0,
            numbers: Group::new(&NUMBERS),
            ports: Group::new(&PORTS),
            names: Group::new(&NAMES),
            texts: Group::new(Text::NAMES),
            counts: Group::new(Count::NAMES),
            reals: Group::new(Real::NAMES),
            flags: Group::new(Flag::NAMES),
        }
    }
}

impl Columns {
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn push(&mut self, origin: &Origin, head: &Head, sample: &Sample) {
        let row = self.rows;
        let (local, peer) = (&head.local, &head.peer);
        let extra = (!sample.extra.is_empty()).then(|| json(&sample.extra));
        self.numbers.set_all(row, [origin.source, origin.line, origin.last_line, origin.dump, origin.socket].map(Some));
        self.ports.set_all(row, [local.port, peer.port]);
        let (local_address, peer_address) = (Some(local.address.as_ref()), Some(peer.address.as_ref()));
        let names =
            [head.state, local_address, local.service, peer_address, peer.service, local.device, extra.as_deref()];
        self.names.set_all(row, names);
        sample.texts.for_each(|column, value| self.texts.set(column, row, value));
        sample.counts.for_each(|column, value| self.counts.set(column, row, value));
        sample.reals.for_each(|column, value| self.reals.set(column, row, value));
        sample.flags.for_each(|column, value| self.flags.set(column, row, value));
        self.rows += 1;
    }

    /// The rows so far, with the columns that have a value. With no rows, it has every column.
    pub fn take(&mut self) -> RecordBatch {
        let rows = std::mem::take(&mut self.rows);
        let mut columns = Vec::new();
        self.numbers.finish(rows, &mut columns);
        self.ports.finish(rows, &mut columns);
        self.names.finish(rows, &mut columns);
        self.texts.finish(rows, &mut columns);
        self.counts.finish(rows, &mut columns);
        self.reals.finish(rows, &mut columns);
        self.flags.finish(rows, &mut columns);
        RecordBatch::try_from_iter_with_nullable(columns).expect("every column was filled up to the last row")
    }
}

/// Keys are plain names, and lines hold no control character but the tab.
fn json(fields: &[(&str, Option<&str>)]) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\t', " "));
    let mut object = String::new();
    for (key, value) in fields {
        let opening = if object.is_empty() { '{' } else { ',' };
        let _ = write!(object, "{opening}{}:{}", quoted(key), value.map_or_else(|| "true".into(), quoted));
    }
    object + "}"
}
