//! tcpdump's printed output, through its reader and the tracker.
#![no_main]

use libfuzzer_sys::fuzz_target;
use tcpwhy_parsers::text::tcpdump;

fuzz_target!(|bytes: &[u8]| {
    if let Ok(reader) = tcpdump::from_bytes(bytes.to_vec()) {
        let (records, summary) = tcpwhy_fuzz::track(reader);
        assert!(summary.segments <= records);
    }
});
