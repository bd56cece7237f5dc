//! Rows as plain structs, turned into Arrow batches for DuckDB.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::{ArrayRef, Int64Array, ListArray, RecordBatch, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field};
use compact_str::CompactString;

use crate::segment::Address;

/// Rows are turned into columns this many at a time, so that they are still in the processor's cache.
const BATCH_ROWS: usize = 2048;
const BATCHES_PER_DRAIN: usize = 16;

/// A type that can be a column. `Option` of one is a column with nulls.
pub trait Cell: Sized {
    /// The column of the cells that `get` finds in `rows`. It is null where there is none.
    fn column<R>(rows: &[R], get: impl Fn(&R) -> Option<&Self>) -> ArrayRef;
}

impl<T: Cell> Cell for Option<T> {
    fn column<R>(rows: &[R], get: impl Fn(&R) -> Option<&Self>) -> ArrayRef {
        T::column(rows, |row| get(row)?.as_ref())
    }
}

fn nulls<R>(rows: &[R], has_value: impl Fn(&R) -> bool) -> Option<NullBuffer> {
    let mask = || BooleanBuffer::collect_bool(rows.len(), |index| has_value(&rows[index])).into();
    (!rows.iter().all(&has_value)).then(mask)
}

macro_rules! plain_cells {
    ($($cell:ty => $array:ident),*) => {$(
        impl Cell for $cell {
            fn column<R>(rows: &[R], get: impl Fn(&R) -> Option<&Self>) -> ArrayRef {
                let values: Vec<Self> = rows.iter().map(|row| get(row).copied().unwrap_or_default()).collect();
                Arc::new(arrow_array::$array::new(values.into(), nulls(rows, |row| get(row).is_some())))
            }
        }
    )*};
}

plain_cells! {
    bool => BooleanArray, u8 => UInt8Array, u16 => UInt16Array, u32 => UInt32Array, u64 => UInt64Array,
    i32 => Int32Array, i64 => Int64Array, f32 => Float32Array, f64 => Float64Array
}

macro_rules! text_cells {
    ($($cell:ty),*) => {$(
        impl Cell for $cell {
            fn column<R>(rows: &[R], get: impl Fn(&R) -> Option<&Self>) -> ArrayRef {
                if rows.iter().all(|row| get(row).is_none()) {
                    return Arc::new(StringArray::new_null(rows.len()));
                }
                Arc::new(rows.iter().map(get).collect::<StringArray>())
            }
        }
    )*};
}

text_cells!(String, CompactString, &'static str);

impl Cell for Address {
    fn column<R>(rows: &[R], get: impl Fn(&R) -> Option<&Self>) -> ArrayRef {
        let mut texts = StringBuilder::new();
        for run in rows.chunk_by(|row, next| get(row) == get(next)) {
            let text = get(&run[0]).map(Address::to_string);
            run.iter().for_each(|_| texts.append_option(text.as_ref()));
        }
        Arc::new(texts.finish())
    }
}

/// An empty list is null.
impl Cell for Vec<i64> {
    fn column<R>(rows: &[R], get: impl Fn(&R) -> Option<&Self>) -> ArrayRef {
        let lists = || rows.iter().map(|row| get(row).map_or(&[][..], Vec::as_slice));
        Arc::new(ListArray::new(
            Arc::new(Field::new_list_field(DataType::Int64, true)),
            OffsetBuffer::from_lengths(lists().map(<[i64]>::len)),
            Arc::new(Int64Array::from(lists().flatten().copied().collect::<Vec<_>>())),
            nulls(rows, |row| get(row).is_some_and(|list| !list.is_empty())),
        ))
    }
}

pub trait Row: Sized {
    fn batch(rows: &[Self]) -> RecordBatch;
}

/// Declares a struct whose fields are the columns of a table.
#[macro_export]
macro_rules! row {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* $field:ident: $cell:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name { $($(#[$doc])* pub $field: $cell,)* }

        impl $crate::table::Row for $name {
            fn batch(rows: &[Self]) -> arrow_array::RecordBatch {
                Self::batch_of(rows, |row| row)
            }
        }

        impl $name {
            /// The batch of the rows that `get` finds in larger ones.
            pub fn batch_of<R>(rows: &[R], get: impl Fn(&R) -> &Self) -> arrow_array::RecordBatch {
                use $crate::table::Cell;
                arrow_array::RecordBatch::try_from_iter_with_nullable([$(
                    (stringify!($field), <$cell>::column(rows, |row| Some(&get(row).$field)), true),
                )*])
                .expect("every column has one value for each row")
            }
        }
    };
}

/// A growing table.
#[derive(Debug, Default)]
pub struct Table<R> {
    pending: Vec<R>,
    batches: Vec<RecordBatch>,
}

impl<R: Row> Table<R> {
    pub fn push(&mut self, row: R) {
        self.pending.push(row);
        if self.pending.len() == BATCH_ROWS {
            self.batches.push(R::batch(&self.pending));
            self.pending.clear();
        }
    }

    /// Takes the full batches, once there are enough to be worth a statement.
    pub fn drain(&mut self) -> Option<Vec<RecordBatch>> {
        (self.batches.len() >= BATCHES_PER_DRAIN).then(|| std::mem::take(&mut self.batches))
    }

    /// At least one batch, so that an empty table still has its columns.
    pub fn finish(mut self) -> Vec<RecordBatch> {
        self.batches.push(R::batch(&self.pending));
        self.batches
    }
}
