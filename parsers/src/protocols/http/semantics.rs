//! What HTTP's versions have in common: how a request is named, and what its headers say about waiting.

use std::fmt::Write;

use compact_str::CompactString;

use crate::protocols::reader::Learned;
use crate::protocols::request::Request;

/// Longer paths hold data, and would fill a table's column.
const MAX_PATH_BYTES: usize = 200;
/// Answers of these types are endless.
const STREAM_TYPES: [&str; 3] = ["text/event-stream", "multipart/x-mixed-replace", "application/json;stream=watch"];
/// How Kubernetes, etcd, Docker, CouchDB and Socket.IO ask the server to hold a request until something happens.
const WAITING_PARAMETERS: [&str; 9] = [
    "watch=true",
    "watch=1",
    "wait=true",
    "follow=true",
    "follow=1",
    "feed=longpoll",
    "feed=continuous",
    "transport=polling",
    "transport=longpolling",
];
const WAITING_PATH_ENDS: [&str; 5] = ["/longpoll", "/long-poll", "/long_poll", "/long-polling", "/watch"];

/// The method, and the target without its query, its parameters, and the scheme, user and host of an absolute form.
pub fn name_of(method: Option<&str>, target: &[u8], is_cut: bool) -> CompactString {
    let end = target.iter().position(|byte| matches!(byte, b'?' | b'#' | b';'));
    let mut path = &target[..end.unwrap_or(target.len())];
    if !path.starts_with(b"/")
        && let Some(scheme) = memchr::memmem::find(path, b"://")
    {
        let rest = &path[scheme + 3..];
        path = memchr::memchr(b'/', rest).map_or(b"/", |start| &rest[start..]);
    }
    let shown = &path[..path.len().min(MAX_PATH_BYTES)];
    let mut text = CompactString::default();
    if let Some(method) = method {
        text.push_str(method);
        text.push(' ');
    }
    match str::from_utf8(shown) {
        Ok(plain) if shown.iter().all(u8::is_ascii_graphic) => text.push_str(plain),
        _ => shown.iter().for_each(|&byte| push_escaped(&mut text, byte)),
    }
    if shown.len() < path.len() || (is_cut && end.is_none()) {
        text.push('…');
    }
    text
}

fn push_escaped(text: &mut CompactString, byte: u8) {
    if byte.is_ascii_graphic() {
        text.push(byte.into());
    } else {
        write!(text, "%{byte:02X}").expect("a string takes any text");
    }
}

/// Whether the target is that of a long poll or a watch.
pub fn asks_to_wait(target: &[u8]) -> bool {
    let mut pieces = target.split(|byte| matches!(byte, b'?' | b'&'));
    let path = pieces.next().unwrap_or_default();
    let has_key = |key: &[u8]| pieces.clone().any(|parameter| parameter.starts_with(key));
    let is_blocking_query_of_consul = has_key(b"index=") && has_key(b"wait=");
    is_blocking_query_of_consul
        || WAITING_PATH_ENDS.iter().any(|end| path.ends_with(end.as_bytes()))
        || pieces.any(|parameter| WAITING_PARAMETERS.iter().any(|known| parameter == known.as_bytes()))
}

pub fn is_stream_type(content_type: &[u8]) -> bool {
    STREAM_TYPES.iter().any(|known| content_type.starts_with(known.as_bytes()))
}

/// A status of 4xx is the server's proper answer to a bad request, so only 5xx is a failure.
pub fn set_status(request: &mut Request, status: u16) {
    request.set_status(status, status >= 500);
}

/// Takes the name from `Host` or `:authority`. An address is no name.
pub fn name_server(learned: &mut Learned, authority: &[u8]) {
    let host = authority.split(|&byte| byte == b':').next().unwrap_or_default();
    if host.iter().any(u8::is_ascii_alphabetic) && !authority.contains(&b'@') {
        learned.name_server(host);
    }
}

pub fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits.trim_ascii()).ok()?.parse().ok()
}
