//! What the hellos and alerts say in the clear.

use tls_parser::{TlsAlertDescription, TlsExtension, TlsMessage, TlsMessageHandshake, TlsVersion};

use super::{Handshake, TLS13_OVERHEAD};
use crate::protocols::reader::Learned;

/// How the random of a HelloRetryRequest begins (RFC 8446, section 4.1.3), and where.
const RETRY_RANDOM: [u8; 8] = [0xcf, 0x21, 0xad, 0x74, 0xe5, 0x9a, 0x61, 0x11];
const RANDOM_AT: usize = 6;
/// What TLS 1.2 adds to a record: a nonce and a tag with AES-GCM, and only a tag with ChaCha20.
const GCM_OVERHEAD: usize = 24;
const CHACHA_OVERHEAD: usize = 16;
/// Up to the cipher suite, with the longest session id.
const SERVER_HELLO_BYTES: usize = 74;

/// Zeros stand in for what the snap length cut off, so that the fields before the cut can still be read.
fn padded(content: &[u8], length: usize) -> Vec<u8> {
    let mut padded = content.to_vec();
    padded.resize(length, 0);
    padded
}

fn message(content: &[u8]) -> Option<TlsMessageHandshake<'_>> {
    match tls_parser::parse_tls_message_handshake(content) {
        Ok((_, TlsMessage::Handshake(message))) => Some(message),
        _ => None,
    }
}

fn extensions(bytes: Option<&[u8]>) -> impl Iterator<Item = TlsExtension<'_>> {
    let mut rest = bytes.unwrap_or_default();
    std::iter::from_fn(move || {
        let (after, extension) = tls_parser::parse_tls_extension(rest).ok()?;
        rest = after;
        Some(extension)
    })
}

/// The ids of protocols are short, and from a registry.
fn protocol_id(id: &[u8]) -> Option<String> {
    (id.len() <= 20 && id.iter().all(u8::is_ascii_graphic)).then(|| String::from_utf8_lossy(id).into_owned())
}

pub fn read_client_hello(content: &[u8], length: usize, learned: &mut Learned) {
    let padded = padded(content, length);
    learned.tls.get_or_insert_default();
    let Some(TlsMessageHandshake::ClientHello(hello)) = message(&padded) else { return };
    let mut offers = Vec::new();
    for extension in extensions(hello.ext) {
        match extension {
            TlsExtension::SNI(names) => names.iter().for_each(|(_, name)| learned.name_server(name)),
            TlsExtension::ALPN(ids) => offers = ids,
            _ => {}
        }
    }
    let handshake = learned.tls.get_or_insert_default();
    if content.len() == length {
        handshake.offers_http2 = Some(offers.contains(&b"h2".as_slice()));
        offers.retain(|id| *id != b"grpc-exp");
        handshake.alpn = if let [only] = offers[..] { protocol_id(only) } else { None };
    }
}

pub fn is_retry_request(content: &[u8]) -> bool {
    content.get(RANDOM_AT..).is_some_and(|random| random.starts_with(&RETRY_RANDOM))
}

/// Returns what encryption adds to each record, if the hello tells.
pub fn read_server_hello(content: &[u8], length: usize, handshake: &mut Handshake) -> Option<usize> {
    let padded = padded(content, length);
    let TlsMessageHandshake::ServerHello(hello) = message(&padded)? else { return None };
    if content.len() < length.min(SERVER_HELLO_BYTES) {
        return None;
    }
    let is_tls13 = hello.cipher.0 >> 8 == 0x13;
    handshake.version = Some(match hello.version {
        _ if is_tls13 => "1.3",
        TlsVersion::Tls10 => "1.0",
        TlsVersion::Tls11 => "1.1",
        _ => "1.2",
    });
    if content.len() == length {
        if is_tls13 {
            handshake.resumed = Some(extensions(hello.ext).any(|it| matches!(it, TlsExtension::PreSharedKey(_))));
        } else {
            let chosen =
                |extension| if let TlsExtension::ALPN(ids) = extension { protocol_id(ids.first()?) } else { None };
            handshake.alpn = extensions(hello.ext).find_map(chosen);
            handshake.offers_http2 = Some(handshake.alpn.as_deref() == Some("h2"));
        }
    }
    let cipher = hello.cipher.get_ciphersuite().map_or("", |suite| suite.name);
    handshake.uses_sha256 = cipher.ends_with("SHA256");
    Some(match (is_tls13, cipher.contains("CHACHA")) {
        (true, _) => TLS13_OVERHEAD,
        (false, true) => CHACHA_OVERHEAD,
        (false, false) => GCM_OVERHEAD,
    })
}

pub fn overhead_of(version: Option<&str>) -> usize {
    if version.is_none_or(|version| version == "1.3") { TLS13_OVERHEAD } else { GCM_OVERHEAD }
}

/// As the RFCs write it, such as `protocol_version`. The number, where it has no name.
pub fn alert_name(description: u8) -> String {
    let name = TlsAlertDescription(description).to_string();
    if name.contains('(') {
        return description.to_string();
    }
    let words = name.chars().enumerate().flat_map(|(index, letter)| {
        (letter.is_uppercase() && index > 0).then_some('_').into_iter().chain([letter.to_ascii_lowercase()])
    });
    words.collect()
}
