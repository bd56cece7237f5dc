//! The Info column: `[TCP Retransmission] 443 → 50000 [PSH, ACK] Seq=1 Ack=1 Win=502 Len=64 TSval=7 TSecr=5`.

use super::message::Message;
use super::row::{Analysis, Header, Row};
use crate::segment::{ACK, CWR, ECE, FIN, IcmpKind, MAX_PAYLOAD_BYTES, MAX_SHIFT, PSH, RST, SYN, URG};
use crate::seq::Seq;
use crate::text::words::{Words, number};

/// The arrow between two ports or hosts: as printed, as mail and old CSV exports escape it, and as Windows shows it.
const ARROWS: [&str; 7] = ["=E2=86=92", "→", "->", "\\342\\206\\222", "\\xe2\\x86\\x92", "â†’", "ΓåÆ"];

/// The text with each arrow as a word `>`.
pub fn with_plain_arrows(text: &str) -> String {
    ARROWS
        .iter()
        .fold(text.to_owned(), |text, arrow| if text.contains(arrow) { text.replace(arrow, " > ") } else { text })
}

/// TCP's own summary, cut into its parts.
pub struct Summary<'a> {
    /// The other columns, and the prefixes of Wireshark's analysis.
    pub before: &'a str,
    ports: [&'a str; 2],
    flags: u8,
    numbers: &'a str,
}

pub fn find_summary(text: &str) -> Option<Summary<'_>> {
    let at = text.find("Seq=")?;
    let (left, flags) = text[..at].trim_ascii_end().strip_suffix(']')?.rsplit_once('[')?;
    let (left, to) = last_word(left)?;
    // A wrong encoding can turn the arrow into any mark, or drop it.
    let left =
        last_word(left).filter(|(_, arrow)| !arrow.contains(char::is_alphanumeric)).map_or(left, |(left, _)| left);
    let (before, from) = last_word(left)?;
    Some(Summary { before, ports: [port(from), port(to)], flags: named_flags(flags)?, numbers: &text[at..] })
}

fn last_word(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_ascii_end();
    let start = text.rfind([' ', '\t', ']']).map_or(0, |blank| blank + 1);
    (start < text.len()).then(|| text.split_at(start))
}

/// `443` of `https(443)`.
pub fn port(word: &str) -> &str {
    word.strip_suffix(')').and_then(|word| word.rsplit_once('(')).map_or(word, |(_, number)| number)
}

/// `PSH, ACK`.
pub fn named_flags(names: &str) -> Option<u8> {
    names.split([',', ' ']).filter(|name| !name.is_empty()).try_fold(0, |flags, name| {
        let flag = match name {
            "FIN" => FIN,
            "SYN" => SYN,
            "RST" => RST,
            "PSH" => PSH,
            "ACK" => ACK,
            "URG" => URG,
            "ECE" | "ECN" => ECE,
            "CWR" => CWR,
            _ if ["NS", "AE", "Reserved", "<None>"].contains(&name) || name.starts_with("ACE=") => 0,
            _ => return None,
        };
        Some(flags | flag)
    })
}

/// Reads the Info column, or a whole line that ends with it.
pub fn read(text: &str, row: &mut Row) {
    read_analysis(text, &mut row.analysis);
    if let Some(summary) = find_summary(text) {
        row.ports = Some(summary.ports.map(str::to_owned));
        row.header.flags = Some(summary.flags);
        // The Length column came with the release that began to print the scale as a factor.
        let is_old =
            text.contains(" TSV=") || row.frame_bytes.is_none() && row.unnamed.is_empty() && !text.contains("TSval");
        read_numbers(summary.numbers, is_old, &mut row.header);
    } else if row.protocol.starts_with("ICMP") {
        row.icmp = row.icmp.or(icmp_kind(text));
    } else {
        row.message = Message::parse(&row.protocol, text);
    }
}

fn read_numbers(text: &str, is_old: bool, header: &mut Header) {
    let options = &mut header.options;
    let (mut tsval, mut sack_start) = (None, None);
    options.sack_count = 0;
    for word in Words::new(text) {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        // Quoted-printable mail has `=3D` for each `=`.
        let value = number(value.strip_prefix("3D").unwrap_or(value)).map(|(value, _)| value);
        match name {
            "Seq" => header.seq = value,
            "Ack" => header.ack = value,
            "Win" => header.window = value,
            "Len" => header.payload_bytes = value.filter(|&bytes| bytes <= MAX_PAYLOAD_BYTES),
            "MSS" => options.mss = value.and_then(|mss| mss.try_into().ok()),
            "SACK_PERM" => options.sack_permitted = true,
            "WS" => options.window_shift = value.and_then(|value| shift(value, is_old)),
            "TSval" | "TSV" => tsval = value,
            "TSecr" | "TSER" => options.timestamps = tsval.zip(value),
            "SLE" => sack_start = value,
            "SRE" => {
                let slot = options.sack_blocks.get_mut(usize::from(options.sack_count));
                if let Some((slot, (start, end))) = slot.zip(sack_start.take().zip(value)) {
                    *slot = (Seq(start), Seq(end));
                    options.sack_count += 1;
                }
            }
            _ => options.cut |= word.contains("size"), // [Packet size limited during capture]
        }
    }
}

/// `WS=128` since Wireshark 1.6, and `WS=7` before.
fn shift(printed: u32, is_old: bool) -> Option<u8> {
    let is_shift = printed <= MAX_SHIFT.into() && (is_old || !printed.is_power_of_two());
    let shift = if is_shift { printed } else { printed.checked_ilog2()? };
    Some(shift.min(MAX_SHIFT.into()) as u8)
}

fn read_analysis(text: &str, analysis: &mut Analysis) {
    for remark in text.split("[TCP ").skip(1).filter_map(|rest| rest.split(']').next()) {
        analysis.is_tcp = true;
        analysis.is_behind |= remark.contains("Retransmission") || remark == "Out-Of-Order";
        analysis.is_spurious |= remark.starts_with("Spurious");
        analysis.follows_hole |= remark.starts_with("Previous segment");
        analysis.acks_unseen |= remark.starts_with("ACKed");
        analysis.is_zero_window |= remark == "ZeroWindow";
        analysis.fills_window |= remark == "Window Full";
        analysis.is_part |= remark.contains("reassembled");
        analysis.reuses_ports |= remark == "Port numbers reused";
        analysis.has_bad_checksum |= remark == "CHECKSUM INCORRECT";
    }
}

/// The list does not show the MTU.
pub fn icmp_kind(text: &str) -> Option<IcmpKind> {
    let text = text.to_ascii_lowercase();
    let says = |words: &str| text.contains(words);
    if says("fragmentation needed") || says("too big") {
        Some(IcmpKind::TooBig { mtu: 0 })
    } else if says("administratively") || says("policy") || says("reject route") {
        Some(IcmpKind::Prohibited)
    } else if says("exceeded") {
        Some(IcmpKind::TimeExceeded)
    } else {
        says("unreachable").then_some(IcmpKind::Unreachable)
    }
}
