//! Binary packet captures.
