use crate::segment::{ACK, FIN, IcmpKind, Omission, Record, Segment};
use crate::text::packets::{read_all, read_segments as read};

const ROWS: [[&str; 7]; 7] = [
    [
        "1",
        "0.000000",
        "192.0.2.1",
        "192.0.2.2",
        "TCP",
        "74",
        "40000 → 443 [SYN] Seq=0 Win=64240 Len=0 MSS=1460 SACK_PERM TSval=100 TSecr=0 WS=128",
    ],
    [
        "2",
        "0.020000",
        "192.0.2.2",
        "192.0.2.1",
        "TCP",
        "74",
        "443 → 40000 [SYN, ACK] Seq=0 Ack=1 Win=65160 Len=0 MSS=1460 SACK_PERM TSval=700 TSecr=100 WS=128",
    ],
    [
        "3",
        "0.020100",
        "192.0.2.1",
        "192.0.2.2",
        "TCP",
        "66",
        "40000 → 443 [ACK] Seq=1 Ack=1 Win=64256 Len=0 TSval=120 TSecr=700",
    ],
    ["4", "0.020500", "192.0.2.1", "192.0.2.2", "TLSv1.3", "583", "Client Hello"],
    [
        "5",
        "0.250500",
        "192.0.2.1",
        "192.0.2.2",
        "TCP",
        "583",
        "[TCP Retransmission] 40000 → 443 [PSH, ACK] Seq=1 Ack=1 Win=64256 Len=517 TSval=350 TSecr=700",
    ],
    [
        "6",
        "0.271000",
        "192.0.2.2",
        "192.0.2.1",
        "TLSv1.3",
        "1066",
        "Server Hello, Change Cipher Spec, Application Data",
    ],
    [
        "7",
        "0.271100",
        "192.0.2.1",
        "192.0.2.2",
        "TCP",
        "66",
        "40000 → 443 [ACK] Seq=518 Ack=1001 Win=131072 Len=0 TSval=371 TSecr=951",
    ],
];

fn list(row: impl Fn([&str; 7]) -> String) -> String {
    ROWS.map(|cells| row(cells) + "\n").concat()
}

/// All but the line numbers, with times from the first.
fn essence(text: &str) -> (Vec<Segment>, Vec<String>) {
    let (mut segments, summary) = read(text);
    let first_ns = segments.first().map_or(0, |segment| segment.place.stamp_ns);
    for segment in &mut segments {
        (segment.place.frame, segment.place.stamp_ns) = (0, segment.place.stamp_ns - first_ns);
    }
    (segments, summary.warnings)
}

/// Each segment's sender's port, sequence number and payload.
fn placed(rows: &[&str]) -> Vec<(u16, u32, u32)> {
    let row = |(index, row): (usize, &&str)| {
        let hosts = if row.starts_with('>') { "192.0.2.1 192.0.2.2" } else { "192.0.2.2 192.0.2.1" };
        format!("{} 0.{index:06} {hosts} {}\n", index + 1, &row[2..])
    };
    let text: String = rows.iter().enumerate().map(row).collect();
    read(&text).0.iter().map(|segment| (segment.from.port, segment.seq.0, segment.payload_bytes)).collect()
}

#[test]
fn dissected_rows_get_their_numbers_and_windows_their_fields() {
    let (segments, warnings) = essence(&list(|cells| cells.join("\t")));
    let numbers: Vec<_> = segments.iter().map(|s| (s.seq.0, s.ack.0, s.payload_bytes, s.window)).collect();
    assert_eq!(numbers[3..], [(1, 1, 517, 502), (1, 1, 517, 502), (1, 518, 1000, 509), (518, 1001, 0, 1024)]);
    assert_eq!(warnings, [""; 0]);
}

#[test]
fn every_layout_gives_the_same_segments() {
    let titles = ["No.", "Time", "Source", "Destination", "Protocol", "Length", "Info"];
    let quoted = |cells: [&str; 7]| cells.map(|cell| format!("\"{cell}\"")).join(",");
    let with_time =
        |time: &dyn Fn(&str) -> String| list(|cells| cells.join("  ").replacen(cells[1], &time(&cells[1][2..]), 1));
    let with_ports = |[number, time, from, to, protocol, length, info]: [&str; 7]| {
        let ports = if from.ends_with('1') { ["40000", "443"] } else { ["443", "40000"] };
        format!("{number} {time} {from} {} {to} {} {protocol} 7 {length} {info}", ports[0], ports[1])
    };
    let from_spreadsheet = |[number, time, from, to, protocol, length, info]: [&str; 7]| {
        let (time, info) = (time.parse::<f64>().unwrap(), info.replace(" → ", "  >  "));
        let info = if info.contains(',') { format!("\"{info}\"") } else { info };
        format!("{number}.0,{time:E},{from},{to},{protocol},{length}.0,{info}")
    };
    let reversed = |mut cells: [&str; 7]| {
        cells.reverse();
        quoted(cells)
    };
    let clean = essence(&list(|cells| cells.join("\t")));
    for text in [
        format!("{}\n{}", titles.join(","), list(from_spreadsheet)),
        format!("{}\n{}", reversed(titles), list(reversed)),
        list(|cells| cells.join(" ")),
        list(|cells| cells[1..].join(" ")),
        list(|cells| format!("> {} → {}", cells[..3].join(" "), cells[3..].join(" ")).replace('→', "->")),
        list(|cells| format!("| {} |", cells.join(" | ").replace(" → ", "→"))),
        list(|cells| cells.join(" ").replace('→', "\\342\\206\\222")),
        list(|cells| cells.join(" ").replace("443", "https(443)")),
        list(|cells| format!("{}\n{}\n", titles.join("   "), cells.join("  "))),
        list(|cells| cells.join(" ")).replace('\n', " "),
        list(quoted),
        format!("{}\n{}", quoted(titles), list(quoted)),
        format!("{}\n{}", titles.join(";"), list(|cells| cells.join(";").replacen('.', ",", 1))),
        format!("{}\n{}", titles.join(","), list(|cells| cells.join(","))),
        format!("{}\n{}", titles.join("\t"), list(|cells| cells.join(" "))),
        list(with_ports),
        with_time(&|fraction| format!("0,{fraction}")),
        with_time(&|fraction| format!("10:20:00.{fraction}")),
        with_time(&|fraction| format!("2026-07-14 10:20:00,{fraction}")),
        with_time(&|fraction| format!("2026/195 10:20:00.{fraction}")),
        with_time(&|fraction| format!("2026-07-14T10:20:00.{fraction}Z")),
        with_time(&|fraction| format!("Jul 14, 2026 10:20:00.{fraction}000 CEST")),
        with_time(&|fraction| format!("1784024400.{fraction}")),
        with_time(&|fraction| format!("0.000001 55.{fraction}")),
    ] {
        assert_eq!(essence(&text), clean, "{text}");
    }
}

#[test]
fn a_row_whose_time_is_no_number_is_reported() {
    let rows = list(|mut cells| {
        if cells[0] == "3" {
            cells[1] = "#VALUE!";
        }
        cells.join("\t")
    });
    let (segments, warnings) = essence(&format!("No.\tTime\tSource\tDestination\tProtocol\tLength\tInfo\n{rows}"));
    assert_eq!(segments.len(), ROWS.len() - 1);
    assert!(warnings[0].contains("at line 4: a cell has a value"), "{warnings:?}");
}

#[test]
fn tcp_rows_without_info_are_not_guessed_at() {
    let (segments, warnings) = essence(&list(|cells| cells[..if cells[0] == "3" { 6 } else { 7 }].join("\t")));
    assert_eq!(segments.len(), ROWS.len() - 1);
    assert!(warnings[0].contains("Copy the Info column"), "{warnings:?}");
}

#[test]
fn a_wrap_inside_the_info_changes_nothing() {
    let line = ROWS[4].join(" ").replace('→', ">");
    let whole = essence(&line);
    let info = line.find("[TCP").unwrap();
    for at in info..line.len() {
        let is_inside_prefix = (info + 1..line.find("40000").unwrap() - 1).contains(&at);
        let wrapped = format!("{}\n{}", line[..at].trim_end(), line[at..].trim_start());
        assert!(is_inside_prefix || essence(&wrapped) == whole, "{wrapped}");
    }
}

#[test]
fn times_since_the_packet_before_add_up() {
    let intervals = ["0.000000", "0.020000", "0.000100", "0.000400", "0.230000", "0.020500", "0.000100"];
    let text = list(|cells| cells.join(" ").replacen(cells[1], intervals[cells[0].parse::<usize>().unwrap() - 1], 1));
    assert_eq!(essence(&text), essence(&list(|cells| cells.join(" "))));
}

#[test]
fn a_row_goes_to_the_connection_whose_numbers_advance_by_its_size() {
    let rows = [
        "> TCP 54 40001 > 80 [ACK] Seq=1 Ack=1 Win=9 Len=0",
        "> TCP 54 40002 > 80 [ACK] Seq=1 Ack=1 Win=9 Len=0",
        "> HTTP 154 GET /a HTTP/1.1",
        "> HTTP 254 GET /b HTTP/1.1",
        "> DNS 80 Standard query 0x1234 A example.org",
        "< TCP 60 80 > 40002 [ACK] Seq=1 Ack=201 Win=9 Len=0",
        "< TCP 60 80 > 40001 [ACK] Seq=1 Ack=101 Win=9 Len=0",
    ];
    assert_eq!(placed(&rows)[2..5], [(40001, 1, 100), (40002, 1, 200), (80, 1, 0)]);
}

#[test]
fn a_list_can_begin_with_a_dissected_row_and_lack_the_lengths() {
    let rows = [
        "> HTTP GET / HTTP/1.1",
        "< TCP 80 > 40001 [ACK] Seq=500 Ack=301 Win=9 Len=0",
        "< HTTP HTTP/1.1 200 OK",
        "> TCP 40001 > 80 [ACK] Seq=301 Ack=750 Win=9 Len=0",
    ];
    assert_eq!(placed(&rows), [(40001, 201, 100), (80, 500, 0), (80, 500, 250), (40001, 301, 0)]);
}

#[test]
fn a_dissected_row_can_carry_a_fin() {
    let text = "1 0.1 192.0.2.1 192.0.2.2 TCP 54 40001 > 80 [ACK] Seq=1 Ack=1 Win=9 Len=0\n\
                2 0.2 192.0.2.2 192.0.2.1 HTTP 154 HTTP/1.1 200 OK\n\
                3 0.3 192.0.2.1 192.0.2.2 TCP 54 40001 > 80 [ACK] Seq=1 Ack=102 Win=9 Len=0";
    let segment = read(text).0[1];
    assert_eq!((segment.payload_bytes, segment.flags & (ACK | FIN)), (100, ACK | FIN));
}

#[test]
fn a_new_connection_on_the_same_ports_gets_other_numbers_and_a_repeated_syn_does_not() {
    let syn = "40001 > 80 [SYN] Seq=0 Win=9 Len=0";
    let rows = [
        format!("> TCP 54 {syn}"),
        format!("> TCP 54 [TCP Retransmission] [TCP Port numbers reused] {syn}"),
        format!("> TCP 54 [TCP Port numbers reused] {syn}"),
    ];
    let seqs: Vec<u32> = placed(&rows.each_ref().map(String::as_str)).iter().map(|(_, seq, _)| *seq).collect();
    assert!(seqs[0] == seqs[1] && seqs[1] != seqs[2], "{seqs:?}");
}

#[test]
fn an_icmp_error_is_about_tcp_unless_a_datagram_came_just_before() {
    let syn = "1 0.1 192.0.2.1 192.0.2.2 TCP 54 40001 > 80 [SYN] Seq=0 Win=9 Len=0\n";
    let error = "3 0.3 192.0.2.9 192.0.2.1 ICMP 82 Destination unreachable (Communication administratively filtered)";
    let is_read = |text: String| matches!(read_all(&text).0[..], [_, Record::Icmp(error)] if error.kind == IcmpKind::Prohibited && error.to.port == 80);
    assert!(is_read(format!("{syn}{error}")));
    assert!(!is_read(format!("{syn}2 0.2 192.0.2.1 192.0.2.3 UDP 60 5000 > 5000 Len=9\n{error}")));
}

#[test]
fn prose_is_no_row_and_skipped_numbers_are_a_possible_omission() {
    let text = format!("{}\n2 0.5 seconds later TCP resends it:\n{}", ROWS[0].join(" "), ROWS[4].join(" "));
    let (segments, summary) = read(&text);
    assert_eq!((summary.frames, segments[1].printed.omission), (2, Omission::Possible));
}

#[test]
fn a_cut_at_any_byte_does_not_panic() {
    let text = list(|cells| cells.join(" "));
    for at in (0..text.len()).filter(|&at| text.is_char_boundary(at)) {
        assert!(read(&text[..at]).0.len() + read(&text[at..]).0.len() <= ROWS.len() + 1);
    }
}

#[test]
fn a_mail_can_wrap_between_the_columns_and_escape_the_signs() {
    let [number, time, from, to, protocol, length, info] = ROWS[4];
    let escaped = info.replace('=', "=3D").replace('→', "=E2=86=92");
    let mail = format!("> {number} {time} {from} {to} {protocol}\n>   {length} {}", escaped.replace(" Len", "\n> Len"));
    assert_eq!(essence(&mail), essence(&ROWS[4].join(" ")));
}

#[test]
fn a_row_that_is_cut_before_its_length_takes_it_from_its_frame() {
    let (segments, summary) = read(&list(|cells| cells.join(" ").split(" Win=").next().unwrap().into()));
    assert_eq!(segments.iter().map(|segment| segment.payload_bytes).collect::<Vec<_>>()[..3], [0, 0, 0]);
    assert_eq!(segments[3].payload_bytes, segments[4].payload_bytes);
    assert!(summary.warnings[0].contains("cut off before its length"));
}

#[test]
fn a_window_shift_beyond_fourteen_counts_as_fourteen() {
    let list = |shift: u8| {
        let heading = "frame.time_relative,ip.src,ip.dst,tcp.srcport,tcp.dstport,tcp.flags,tcp.seq,tcp.ack,tcp.len,\
                       tcp.window_size,tcp.options.wscale.shift";
        format!(
            "{heading}\n0.0,192.0.2.1,192.0.2.2,40000,443,0x0002,0,0,0,64240,{shift}\n\
             0.1,192.0.2.2,192.0.2.1,443,40000,0x0012,0,1,0,65160,7\n\
             0.2,192.0.2.1,192.0.2.2,40000,443,0x0010,1,1,0,1048576,\n"
        )
    };
    for shift in [14, 15, 32, 255] {
        let ack = read(&list(shift)).0[2];
        assert_eq!((ack.window, ack.printed.window_shift), (64, Some(14)), "{shift}");
    }
}
