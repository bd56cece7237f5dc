//! HTTP in its versions, and what runs on it: gRPC and websockets.

mod header_blocks;
mod heads;
pub mod http1;
pub mod http2;
mod semantics;
pub mod websocket;
