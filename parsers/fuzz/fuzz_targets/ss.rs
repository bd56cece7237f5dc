//! ss and netstat tables, stamps and host facts.
#![no_main]

use libfuzzer_sys::fuzz_target;
use tcpwhy_parsers::text::log::Log;

/// Few, so that batches end inside small inputs too.
const BATCH_ROWS: usize = 3;

fuzz_target!(|bytes: &[u8]| {
    if let Ok(mut log) = Log::from_bytes(bytes.to_vec()) {
        let rows: usize = std::iter::from_fn(|| log.next_samples(BATCH_ROWS)).map(|batch| batch.num_rows()).sum();
        assert_eq!(log.finish(None).samples, rows as u64);
    }
});
