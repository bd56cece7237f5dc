//! TCP tracking.
