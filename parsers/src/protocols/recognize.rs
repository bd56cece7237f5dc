//! Tells a protocol by the first bytes of a message. Ports play no part.

use super::databases::mysql::Mysql;
use super::databases::postgres::Postgres;
use super::databases::redis::Redis;
use super::dns::tcp::DnsOverTcp;
use super::http::http1::Http1;
use super::http::http2::Http2;
use super::http::websocket::Websocket;
use super::reader::Reader;
use super::tls::Tls;
use super::{CLIENT, Chunk, SERVER};
use crate::time::Moment;

/// `opened` is when the connection was established, if this is its first data.
pub fn recognize(chunk: &Chunk, opened: Option<Moment>) -> Option<Box<dyn Reader>> {
    fn boxed(reader: impl Reader + 'static) -> Box<dyn Reader> {
        Box::new(reader)
    }
    (Tls::recognize(chunk).map(boxed))
        .or_else(|| Http1::recognize(chunk).map(boxed))
        .or_else(|| Http2::recognize(chunk).map(boxed))
        .or_else(|| Redis::recognize(chunk, opened.is_some()).map(boxed))
        .or_else(|| Postgres::recognize(chunk).map(boxed))
        .or_else(|| Mysql::recognize(chunk, opened).map(boxed))
        .or_else(|| DnsOverTcp::recognize(chunk).map(boxed))
        .or_else(|| Websocket::recognize(chunk).map(boxed))
}

/// The length of the header with which a load balancer tells who its client is (the PROXY protocol, versions 1 and 2).
pub fn proxy_header_bytes(bytes: &[u8]) -> Option<u64> {
    if bytes.starts_with(b"PROXY ") {
        return memchr::memchr(b'\n', bytes).map(|end| end as u64 + 1);
    }
    let &[_, _, high, low] = bytes.strip_prefix(b"\r\n\r\n\0\r\nQUIT\n")?.first_chunk()?;
    Some(16 + u64::from(u16::from_be_bytes([high, low])))
}

/// The side that sends such a payload, where it is unmistakable. A Redis command is not: a master sends them too.
pub fn sender_of(payload: &[u8]) -> Option<usize> {
    let from = |dir| Chunk { dir, kept: payload, bytes: payload.len() as u64, ..Chunk::default() };
    let is_query = || Postgres::recognize(&from(CLIENT)).is_some() || Mysql::recognize(&from(CLIENT), None).is_some();
    if payload.is_empty() {
        return None;
    }
    [CLIENT, SERVER].into_iter().find(|&dir| Http1::recognize(&from(dir)).is_some()).or(is_query().then_some(CLIENT))
}
