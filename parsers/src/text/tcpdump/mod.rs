//! tcpdump's printed output, read as a capture.

pub fn is_packet(line: &str) -> bool {
    line.contains(": Flags [")
}
