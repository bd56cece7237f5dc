//! What the applications said to each other: which requests were made, and when each was answered.
//!
//! The tracker hands each direction's bytes, in order, to a `Conversation`. That recognizes the protocol by content,
//! and has its `Reader` cut the bytes into parts of requests and answers. Where no reader knows the protocol, and
//! inside TLS, `turns` infers the requests from who sends when.
//!
//! Of the payload, only a request's name, its status and a server's name are kept.

mod conversation;
mod databases;
pub mod dns;
mod http;
mod purposes;
mod reader;
mod recognize;
pub mod request;
pub mod requests;
#[cfg(test)]
mod tests;
mod tls;
mod turns;

pub use conversation::Conversation;
pub use reader::{Chunk, Learned};
pub use recognize::sender_of;

/// The directions, by who sends.
pub const CLIENT: usize = 0;
pub const SERVER: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Protocol {
    Http1,
    Http2,
    Grpc,
    Websocket,
    Redis,
    Postgres,
    Mysql,
    Tls,
    Dns,
}
