use super::*;

const CHANGE_CIPHER_SPEC: &[u8] = b"\x14\x03\x03\0\x01\x01";

fn with_length(width: usize, bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes()[4 - width..], bytes].concat()
}

fn record(kind: u8, content: &[u8]) -> Vec<u8> {
    [&[kind, 3, 3], &with_length(2, content)[..]].concat()
}

/// A record of TLS 1.3 with this much plaintext.
fn encrypted(bytes: usize) -> Vec<u8> {
    record(23, &vec![0xaa; bytes + 17])
}

fn hello(kind: u8, fields: &[u8], extensions: &[u8]) -> Vec<u8> {
    let body = [&[3, 3], &[1; 32][..], &with_length(1, &[2; 32]), fields, &with_length(2, extensions)].concat();
    record(22, &[&[kind], &with_length(3, &body)[..]].concat())
}

fn client_hello(protocols: &[u8]) -> Write {
    let name = with_length(2, &[&[0], &with_length(2, b"shop.example")[..]].concat());
    let extensions = [&[0, 0], &with_length(2, &name)[..], &[0, 16], &with_length(2, &with_length(2, protocols))];
    client(hello(1, b"\0\x02\x13\x01\x01\0", &extensions.concat()))
}

fn handshake(protocols: &[u8]) -> Vec<Write> {
    vec![
        client_hello(protocols),
        server([hello(2, b"\x13\x01\0", &[]), CHANGE_CIPHER_SPEC.to_vec(), encrypted(900)].concat()).after(20),
        client([CHANGE_CIPHER_SPEC, &encrypted(36)].concat()),
    ]
}

const HANDSHAKE: &str = "tls-handshake answered 21ms";
const HTTP1: &[u8] = b"\x08http/1.1";
const EITHER: &[u8] = b"\x02h2\x08http/1.1";

#[track_caller]
fn assert_read_at_any_snap_length(protocols: &[u8], writes: &[Write], expected: &[&str]) {
    let (writes, expected) = ([&handshake(protocols), writes].concat(), [&[HANDSHAKE], expected].concat());
    assert_read(&writes, &expected);
    assert_eq!(read(&writes, SHORT), expected);
}

#[test]
fn tickets_and_closing_alerts_are_neither_answers_nor_requests() {
    let tickets = server([encrypted(265), encrypted(265)].concat());
    let writes = [client(encrypted(90)), tickets, server(encrypted(700)).after(4000), client(encrypted(2)).after(500)];
    assert_read_at_any_snap_length(HTTP1, &writes, &["request answered 4001ms"]);
    assert_read_at_any_snap_length(HTTP1, &writes[..2], &["request open 1ms"]);

    let conversation = converse(&[handshake(HTTP1), writes.to_vec()].concat(), WHOLE);
    let (learned, answer) = (&conversation.learned, conversation.learned.requests.finished[1].first_answer.unwrap());
    assert_eq!(answer.time, 4024 * MILLISECOND);
    assert_eq!(learned.server_name.as_deref(), Some("shop.example"));
    assert_eq!(
        learned.tls.as_ref().map(|tls| (tls.version, tls.alpn.as_deref())),
        Some((Some("1.3"), Some("http/1.1")))
    );
}

#[test]
fn the_housekeeping_of_http2_is_no_request() {
    let writes = [
        client(encrypted(64)),
        server(encrypted(27)).after(20),
        client(encrypted(9)),
        client(encrypted(120)).after(3000),
        server(encrypted(13)).after(20),
        server(encrypted(17)),
        client(encrypted(17)),
        server(encrypted(700)).after(2000),
        client(encrypted(26)),
    ];
    assert_read_at_any_snap_length(EITHER, &writes, &["request answered 2022ms"]);
}

#[test]
fn a_websockets_pings_are_no_requests() {
    let upgrade = [client(encrypted(200)), server(encrypted(150))];
    let pings = [
        server(encrypted(6)).after(4000),
        client(encrypted(10)),
        client(encrypted(14)).after(4000),
        server(encrypted(10)),
    ];
    assert_read_at_any_snap_length(HTTP1, &[&upgrade[..], &pings].concat(), &["request answered 1ms"]);
}

#[test]
fn a_clients_certificate_belongs_to_the_handshake() {
    let mut writes = handshake(HTTP1);
    writes[2] = client([CHANGE_CIPHER_SPEC, &encrypted(800), &encrypted(260), &encrypted(36)].concat());
    writes.extend([client(encrypted(90)), server(encrypted(5000)).after(300)]);
    assert_eq!([read(&writes, WHOLE), read(&writes, SHORT)], [[HANDSHAKE, "request answered 300ms"]; 2]);
}

#[test]
fn the_handshake_of_tls12_ends_with_the_servers_finished() {
    let finished = [CHANGE_CIPHER_SPEC, &record(22, &[0xaa; 40])].concat();
    let writes = [
        client_hello(HTTP1),
        server([hello(2, b"\xc0\x2f\0", &[]), record(22, &[11; 900])].concat()).after(20),
        client([record(22, &[16; 70]), finished.clone()].concat()),
        server([record(22, &[4; 200]), finished].concat()).after(20),
        client(record(23, &[0xaa; 200])),
        server(record(23, &[0xaa; 500])).after(30),
        client(record(21, &[0xaa; 26])).after(500),
    ];
    let expected = ["tls-handshake answered 41ms", "request answered 30ms"];
    assert_read(&writes, &expected);
    assert_eq!(read(&writes, SHORT), expected);
    assert_eq!(read(&writes[4..], LATE), expected[1..]);
}

#[test]
fn a_fatal_alert_fails_the_handshake() {
    assert_read(&[client_hello(HTTP1), server(record(21, &[2, 70]))], &["tls-handshake protocol_version failed 1ms"]);
}

#[test]
fn tls_can_begin_inside_another_protocol() {
    let asking = [client(b"\0\0\0\x08\x04\xd2\x16\x2f"), server("S")];
    let tunnel = [client("CONNECT shop.example:443 HTTP/1.1\r\n\r\n"), server("HTTP/1.1 200 OK\r\n\r\n")];
    assert_eq!(read(&[&asking[..], &handshake(HTTP1)].concat(), WHOLE), [HANDSHAKE]);
    assert_eq!(
        read(&[&tunnel[..], &handshake(HTTP1)].concat(), WHOLE),
        ["CONNECT shop.example:443 200 answered 1ms", HANDSHAKE]
    );
}

#[test]
fn a_request_of_http2_can_be_as_short_as_a_window_update() {
    let opening = [client(encrypted(64)), client(encrypted(9)), client(encrypted(120)), server(encrypted(3000))];
    let answer = server(encrypted(300)).after(20);
    let short = [client(encrypted(26)), answer.clone(), client(encrypted(26)).after(900), answer.after(2000)];
    let expected = ["request answered 1ms", "request answered 20ms", "request answered 2000ms"];
    assert_read_at_any_snap_length(EITHER, &[&opening[..], &short].concat(), &expected);
}

#[test]
fn answers_of_one_size_are_no_tickets() {
    let exchange = [client(encrypted(90)), server(encrypted(400)).after(20)];
    assert_read_at_any_snap_length(HTTP1, &[exchange.clone(), exchange].concat(), &["request answered 20ms"; 2]);
}

/// A preface, settings, and an exchange in which each side measures the path.
fn opening_of_grpc() -> Vec<Write> {
    let sizes = [(CLIENT, 33), (SERVER, 15), (CLIENT, 9), (CLIENT, 120), (SERVER, 30), (CLIENT, 17), (SERVER, 270)];
    let writes = sizes.into_iter().chain([(CLIENT, 30), (SERVER, 17)]);
    writes.map(|(dir, bytes)| Write(dir, 1, encrypted(bytes))).collect()
}

#[track_caller]
fn assert_read_in_grpc(writes: &[Write], expected: &[&str]) {
    let expected = [&["request answered 3ms"], expected].concat();
    assert_read_at_any_snap_length(b"\x02h2", &[&opening_of_grpc(), writes].concat(), &expected);
}

#[test]
fn a_ping_with_the_ack_of_another_is_no_request() {
    let exchange = [client(encrypted(43)).after(500), server(encrypted(272)), client(encrypted(47))];
    let next = [client(encrypted(43)), server(encrypted(47)), server(encrypted(240)).after(2000)];
    assert_read_in_grpc(&[exchange, next].concat(), &["request answered 1ms", "request answered 2001ms"]);
}

#[test]
fn a_request_of_an_updates_size_follows_the_clients_ping() {
    let exchange =
        [client(encrypted(43)).after(70), server(encrypted(272)), client(encrypted(47)), server(encrypted(17))];
    let writes: Vec<_> = exchange.iter().cycle().take(4 * 40).cloned().collect();
    assert_read_in_grpc(&writes, &["request answered 1ms"; 40]);
}

#[test]
fn the_reset_of_a_stream_ends_the_wait_for_its_answer() {
    let request = client(encrypted(50)).after(500);
    let next = [request.clone(), server(encrypted(240))];
    for reset in [
        &[client(encrypted(13)).after(4000)][..],
        &[server(encrypted(13)).after(3999), client(encrypted(13))],
        &[client(encrypted(30)).after(4000), server(encrypted(17))],
    ] {
        let writes = [std::slice::from_ref(&request), reset, &next].concat();
        assert_read_in_grpc(&writes, &["request unanswered 4000ms", "request answered 1ms"]);
    }
}

#[test]
fn the_end_of_a_clients_stream_belongs_to_its_request() {
    let writes = [client(encrypted(170)).after(500), client(encrypted(9)).after(900), server(encrypted(240))];
    let requests = converse(&[&handshake(b"\x02h2")[..], &opening_of_grpc(), &writes].concat(), WHOLE).learned.requests;
    let request = requests.finished.back().unwrap();
    assert_eq!(request.first_answer.unwrap().time - request.sent.time, MILLISECOND);
}

#[test]
fn in_mid_connection_a_ping_and_its_ack_show_http2() {
    let ping = [server(encrypted(17)).after(2000), client(encrypted(17))];
    let writes = [&[client(encrypted(60))][..], &ping, &ping, &[server(encrypted(240)).after(500)]].concat();
    let learned = converse(&writes, LATE).learned;
    assert!(learned.tls.is_some_and(|tls| tls.carries_http2));
    assert_eq!(learned.requests.finished[0].first_answer.unwrap().time, 4503 * MILLISECOND);
}

#[test]
fn a_window_update_among_the_servers_settings_is_no_answer() {
    let sizes = [(CLIENT, 70), (CLIENT, 57), (SERVER, 39), (SERVER, 13), (SERVER, 9), (CLIENT, 9)];
    let opening = sizes.map(|(dir, bytes)| Write(dir, 1, encrypted(bytes)));
    let writes = [&handshake(EITHER)[..], &opening, &[server(encrypted(367)).after(2500)]].concat();
    assert_eq!(converse(&writes, SHORT).learned.requests.finished[1].pauses, 0);
}

#[test]
fn amqp_is_known_by_the_size_of_its_first_record() {
    let begins_with = |bytes| takes_turns(&[handshake(b"\x01x"), vec![client(encrypted(bytes))]].concat());
    assert_eq!([8, 14].map(begins_with), [false, true]);
}

#[test]
fn the_first_request_is_found_although_the_capture_missed_a_flight_of_the_handshake() {
    let tickets = server([encrypted(265), encrypted(265)].concat());
    let writes = [handshake(HTTP1), vec![client(encrypted(90)), tickets, server(encrypted(5000)).after(300)]].concat();
    for flight in 0..3 {
        let requests = converse(&writes, Capture { missed: Some(flight), ..WHOLE }).learned.requests.finished;
        let request = requests.back().unwrap();
        assert_eq!(request.first_answer.unwrap().time - request.start.time, 301 * MILLISECOND, "flight {flight}");
    }
}

#[test]
fn javas_padding_shows_in_its_finished() {
    let padded = |bytes: usize| client(encrypted(bytes + 16));
    let mut writes = handshake(EITHER);
    writes[2] = client([CHANGE_CIPHER_SPEC, &encrypted(36 + 16)].concat());
    writes.extend([padded(133), server(encrypted(28)), server(encrypted(400)), padded(9), padded(2).after(500)]);
    assert_read(&writes, &[HANDSHAKE, "request answered 2ms"]);
}

#[test]
fn a_preface_with_the_first_request_can_have_the_size_of_a_bare_one() {
    let opening = [client(encrypted(70)), server(encrypted(49)), client(encrypted(9))];
    let answered = [&opening[..], &[server(encrypted(360)).after(2000)]].concat();
    assert_read_at_any_snap_length(EITHER, &answered, &["request answered 2002ms"]);
    assert_read_at_any_snap_length(EITHER, &opening, &[]);
}

#[test]
fn records_of_a_pings_size_show_http2_only_after_what_may_be_its_preface() {
    let shows_http2 = |first_bytes| {
        let writes = [client(encrypted(first_bytes)), server(encrypted(17)), client(encrypted(17))];
        converse(&[&handshake(EITHER)[..], &writes].concat(), SHORT).learned.tls.unwrap().carries_http2
    };
    assert_eq!([24, 11].map(shows_http2), [true, false]);
}
