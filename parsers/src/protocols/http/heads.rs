//! The heads of HTTP/1 messages, reduced to the few fields that matter here.

use httparse::{EMPTY_HEADER, Error, Header, ParserConfig};

/// Servers refuse more than about a hundred.
const MAX_HEADERS: usize = 128;
/// Clearing room for them all takes longer than reading a usual head, so this many are tried first.
const USUAL_HEADERS: usize = 24;

/// The first header of each name. A head that is cut has those before the cut.
#[derive(Debug, Default)]
pub struct Fields<'a> {
    pub host: Option<&'a [u8]>,
    pub expect: Option<&'a [u8]>,
    pub upgrade: Option<&'a [u8]>,
    pub content_type: Option<&'a [u8]>,
    pub content_length: Option<&'a [u8]>,
    pub transfer_encoding: Option<&'a [u8]>,
}

impl<'a> Fields<'a> {
    fn of(headers: &[Header<'a>]) -> Self {
        let mut fields = Self::default();
        for header in headers.iter().take_while(|header| !header.name.is_empty()) {
            let field = match header.name {
                name if name.eq_ignore_ascii_case("host") => &mut fields.host,
                name if name.eq_ignore_ascii_case("expect") => &mut fields.expect,
                name if name.eq_ignore_ascii_case("upgrade") => &mut fields.upgrade,
                name if name.eq_ignore_ascii_case("content-type") => &mut fields.content_type,
                name if name.eq_ignore_ascii_case("content-length") => &mut fields.content_length,
                name if name.eq_ignore_ascii_case("transfer-encoding") => &mut fields.transfer_encoding,
                _ => continue,
            };
            field.get_or_insert(header.value);
        }
        fields
    }
}

pub struct RequestHead<'a> {
    /// With the head's length, if it is complete.
    pub parsed: httparse::Result<usize>,
    pub method: Option<&'a str>,
    pub target: Option<&'a str>,
    pub has_version: bool,
    pub fields: Fields<'a>,
}

impl<'a> RequestHead<'a> {
    pub fn read(bytes: &'a [u8]) -> Self {
        let head = Self::read_at_most::<USUAL_HEADERS>(bytes);
        if head.parsed == Err(Error::TooManyHeaders) { Self::read_at_most::<MAX_HEADERS>(bytes) } else { head }
    }

    fn read_at_most<const HEADERS: usize>(bytes: &'a [u8]) -> Self {
        let mut headers = [EMPTY_HEADER; HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let parsed = ParserConfig::default().ignore_invalid_headers_in_requests(true).parse_request(&mut head, bytes);
        let (method, target, has_version) = (head.method, head.path, head.version.is_some());
        Self { parsed, method, target, has_version, fields: Fields::of(&headers) }
    }
}

pub struct ResponseHead<'a> {
    /// With the head's length, if it is complete.
    pub parsed: httparse::Result<usize>,
    pub status: Option<u16>,
    pub fields: Fields<'a>,
}

impl<'a> ResponseHead<'a> {
    pub fn read(bytes: &'a [u8]) -> Self {
        let head = Self::read_at_most::<USUAL_HEADERS>(bytes);
        if head.parsed == Err(Error::TooManyHeaders) { Self::read_at_most::<MAX_HEADERS>(bytes) } else { head }
    }

    fn read_at_most<const HEADERS: usize>(bytes: &'a [u8]) -> Self {
        let mut headers = [EMPTY_HEADER; HEADERS];
        let mut head = httparse::Response::new(&mut headers);
        let mut config = ParserConfig::default();
        config.ignore_invalid_headers_in_responses(true).allow_obsolete_multiline_headers_in_responses(true);
        let parsed = config.parse_response(&mut head, bytes);
        Self { parsed, status: head.code, fields: Fields::of(&headers) }
    }
}

#[cfg(test)]
mod tests {
    use httparse::Status;

    use super::*;

    #[test]
    fn a_length_is_found_behind_more_headers_than_are_usual() {
        let head = format!("HTTP/1.1 200 OK\r\n{}CONTENT-length: 7\r\n\r\n", "Set-Cookie: a\r\n".repeat(100));
        let read = ResponseHead::read(head.as_bytes());
        assert_eq!((read.parsed, read.fields.content_length), (Ok(Status::Complete(head.len())), Some(&b"7"[..])));
    }

    #[test]
    fn a_head_that_is_cut_has_the_fields_before_the_cut() {
        let head = format!("GET /a HTTP/1.1\r\n{}Host: shop\r\nExpect: 100-con", "Cookie: a\r\n".repeat(40));
        let RequestHead { parsed, target, fields, .. } = RequestHead::read(head.as_bytes());
        assert_eq!((parsed, target), (Ok(Status::Partial), Some("/a")));
        assert_eq!((fields.host, fields.expect), (Some(&b"shop"[..]), None));
    }
}
