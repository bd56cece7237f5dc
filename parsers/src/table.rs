//! Rows as plain structs, turned into Arrow batches for DuckDB.

use std::fmt::Write;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, ListArray, RecordBatch, StringArray};

use crate::segment::Address;

/// Rows are turned into columns this many at a time, so that they are still in the processor's cache.
const BATCH_ROWS: usize = 4096;
/// One of DuckDB's row groups.
const BATCHES_PER_DRAIN: usize = 30;

/// A type that can be a column. `Option` of one is a column with nulls.
pub trait Cell {
    type Value<'a>
    where
        Self: 'a;
    fn value(&self) -> Option<Self::Value<'_>>;
    fn column<'a>(values: impl Iterator<Item = Option<Self::Value<'a>>>) -> ArrayRef
    where
        Self: 'a;
}

impl<T: Cell> Cell for Option<T> {
    type Value<'a>
        = T::Value<'a>
    where
        T: 'a;

    fn value(&self) -> Option<Self::Value<'_>> {
        self.as_ref().and_then(T::value)
    }

    fn column<'a>(values: impl Iterator<Item = Option<Self::Value<'a>>>) -> ArrayRef
    where
        T: 'a,
    {
        T::column(values)
    }
}

macro_rules! cells {
    ($($cell:ty as $value:ty, |$this:ident| $get:expr, |$values:ident| $build:expr;)*) => {$(
        impl Cell for $cell {
            type Value<'a> = $value;

            fn value(&self) -> Option<Self::Value<'_>> {
                let $this = self;
                $get
            }

            fn column<'a>($values: impl Iterator<Item = Option<Self::Value<'a>>>) -> ArrayRef {
                Arc::new($build)
            }
        }
    )*};
    ($($cell:ty => $array:ident),*) => {
        cells! { $($cell as $cell, |cell| Some(*cell), |values| values.collect::<arrow_array::$array>();)* }
    };
}

cells! {
    bool => BooleanArray, u8 => UInt8Array, u16 => UInt16Array, u32 => UInt32Array, u64 => UInt64Array,
    i32 => Int32Array, i64 => Int64Array, f32 => Float32Array, f64 => Float64Array
}
cells! {
    String as &'a str, |cell| Some(cell), |values| values.collect::<StringArray>();
    Address as Address, |cell| Some(*cell), |values| {
        let mut texts = StringBuilder::new();
        for address in values.flatten() {
            write!(texts, "{address}").expect("a string takes any text");
            texts.append_value("");
        }
        texts.finish()
    };
    &'static str as &'a str, |cell| Some(cell), |values| values.collect::<StringArray>();
    Vec<i64> as &'a [i64], |cell| (!cell.is_empty()).then_some(cell), |values| {
        ListArray::from_iter_primitive::<Int64Type, _, _>(values.map(|list| Some(list?.iter().copied().map(Some))))
    };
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
                use $crate::table::Cell;
                arrow_array::RecordBatch::try_from_iter_with_nullable([$(
                    (stringify!($field), <$cell>::column(rows.iter().map(|row| row.$field.value())), true),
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
