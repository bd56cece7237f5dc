use super::*;
use crate::protocols::Protocol;

const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

fn get(target: &str) -> Write {
    client(format!("GET {target} HTTP/1.1\r\nHost: Shop.Example:8080\r\nAccept: */*\r\nUser-Agent: test\r\n\r\n"))
}

#[test]
fn pipelined_requests_with_every_kind_of_body() {
    let writes = [
        client("HEAD /a HTTP/1.1\r\n\r\nGET /b HTTP/1.1\r\n\r\nGET /c HTTP/1.1\r\n\r\nGET /d HTTP/1.0\r\n\r\n"),
        server("HTTP/1.1 200 OK\r\nContent-Length: 900\r\n\r\n"),
        server(
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, Chunked\r\n\r\ne;x=y\r\nHTTP/1.1 500 X\r\n0\r\nA: b\r\n\r\n",
        ),
        server("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 304 Not Modified\r\nContent-Length: 900\r\n\r\n"),
        server("HTTP/1.0 503 Busy\r\n\r\nuntil"),
        server(" the end"),
    ];
    let expected =
        ["HEAD /a 200 answered 1ms", "GET /b 200 answered 2ms", "GET /c 304 answered 3ms", "GET /d 503 failed 5ms"];
    assert_read(&writes, &expected);
}

#[test]
fn a_body_follows_only_if_the_server_says_continue() {
    let upload = client("PUT /a HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 500\r\n\r\n");
    let refusal = server("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n");
    let writes =
        [upload.clone(), refusal, upload, server("HTTP/1.1 100 Continue\r\n\r\n"), client([0; 500]), server(OK)];
    assert_read(&writes, &["PUT /a 413 answered 1ms", "PUT /a 200 answered 3ms"]);
}

#[test]
fn a_name_has_no_query_parameter_or_user() {
    let targets = ["/a?key=secret", "/b;jsessionid=secret", "http://user:secret@shop.example/c?d", "/\u{e9}#secret"];
    let writes: Vec<_> = targets.into_iter().flat_map(|target| [get(target), server(OK)]).collect();
    let expected = ["/a", "/b", "/c", "/%C3%A9"].map(|path| format!("GET {path} 200 answered 1ms"));
    assert_eq!(read(&writes, WHOLE), expected);
    assert_eq!(converse(&writes, WHOLE).learned.server_name.as_deref(), Some("shop.example"));
}

#[test]
fn event_streams_and_watches_wait_on_purpose() {
    let events = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";
    let writes = [get("/v1/kv?index=7&wait=5m"), server(OK).after(9000), get("/feed"), server(events)];
    assert_read(&writes, &["GET /v1/kv 200 answered 9000ms on purpose", "GET /feed 200 open 1ms on purpose"]);
}

#[test]
fn a_reader_finds_its_place_after_a_gap_a_cut_or_a_late_start() {
    let long = format!("HTTP/1.1 502 Bad Gateway\r\nServer: {}\r\nContent-Length: 4\r\n\r\n", "x".repeat(60));
    let writes = [get("/a"), server(&long), server("body").after(40), get("/b"), server(OK)];
    let [first, second] = ["GET /a 502 failed 41ms", "GET /b 200 answered 1ms"];
    assert_eq!(read(&writes, SHORT), [first, second]);
    assert_eq!(read(&writes, Capture { missed: Some(1), ..WHOLE }), ["GET /a answered 41ms", second]);
    assert_eq!(read(&writes, Capture { missed: Some(2), ..WHOLE }), [first, second]);
    assert_eq!(read(&writes, Capture { missed: Some(3), ..WHOLE }), [first, "request 200 answered 1ms"]);
    assert_eq!(read(&writes[2..], LATE), [second]);
}

#[test]
fn a_load_balancers_header_comes_first() {
    let writes = [client("PROXY TCP4 192.0.2.1 192.0.2.2 40000 80\r\n"), get("/a"), server(OK)];
    assert_eq!(read(&writes, WHOLE), ["GET /a 200 answered 1ms"]);
}

#[test]
fn a_websockets_pings_are_no_requests() {
    let writes = [
        get("/ws"),
        server("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n"),
        server(b"\x89\x01p").after(4000),
        client(b"\x8a\x81maskp"),
        client(b"\x81\x82maskhi").after(4000),
        server(b"\x81\x02ho").after(20),
    ];
    assert_read(&writes, &["GET /ws 101 answered 1ms", "request answered 20ms"]);
    assert_eq!(converse(&writes, WHOLE).learned.protocol, Some(Protocol::Websocket));
}

const PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// Literals that are added to the table.
fn block(headers: &[(&str, &str)]) -> Vec<u8> {
    let string = |text: &str| [&[text.len() as u8], text.as_bytes()].concat();
    headers.iter().flat_map(|(name, value)| [vec![0x40], string(name), string(value)].concat()).collect()
}

fn headers(stream: u32, flags: u8, fields: &[(&str, &str)]) -> Vec<u8> {
    frame(1, END_HEADERS | flags, stream, &block(fields))
}

fn call(stream: u32, path: &str) -> Write {
    let fields = [(":method", "POST"), (":path", path), ("content-type", "application/grpc")];
    client([headers(stream, 0, &fields), frame(0, END_STREAM, stream, &[0; 5])].concat())
}

#[test]
fn streams_are_answered_in_any_order() {
    let split = block(&[(":method", "GET"), (":path", "/b?q")]);
    let writes = [
        client([PREFACE.as_bytes(), &frame(4, 0, 0, &[])].concat()),
        client(headers(1, END_STREAM, &[(":method", "GET"), (":path", "/a")])),
        client([frame(1, END_STREAM, 3, &split[..9]), frame(9, END_HEADERS, 3, &split[9..])].concat()),
        client(frame(1, END_STREAM | END_HEADERS, 5, &[0x82, 0xbe])),
        server(headers(3, END_STREAM, &[(":status", "503")])),
        server(frame(6, 0, 0, &[0; 8])),
        client(frame(3, 0, 5, &[0, 0, 0, 8])).after(500),
        server([headers(1, 0, &[(":status", "200")]), frame(0, END_STREAM, 1, b"body")].concat()),
    ];
    assert_read(&writes, &["GET /a 200 answered 505ms", "GET /b 503 failed 2ms", "GET /b unanswered 502ms"]);
    assert_eq!(read(&writes[1..], LATE), read(&writes, WHOLE));
}

#[test]
fn grpc_has_its_own_statuses_and_streams() {
    let ok = |stream| headers(stream, 0, &[(":status", "200")]);
    let trailers = |stream, status| server(headers(stream, END_STREAM, &[("grpc-status", status)]));
    let message = |stream| server(frame(0, 0, stream, &[0, 0, 0, 0, 1, 7]));
    let writes = [
        client(PREFACE),
        call(1, "/a.B/Get"),
        server(ok(1)),
        message(1).after(3000),
        trailers(1, "5"),
        call(3, "/a.B/Get"),
        trailers(3, "14"),
        call(5, "/a.B/Changes"),
        server(ok(5)),
        message(5),
        message(5).after(3000),
    ];
    assert_read(
        &writes,
        &["/a.B/Get 5 answered 3002ms", "/a.B/Get 14 failed 1ms", "/a.B/Changes open 3002ms on purpose"],
    );
}

#[test]
fn a_reference_to_a_header_from_before_the_capture_gives_no_name() {
    let refers_to = |stream, index: u8| client(frame(1, END_STREAM | END_HEADERS, stream, &[0x82, 0x80 | index]));
    let writes = [client(headers(7, END_STREAM, &[(":path", "/a")])), refers_to(9, 62), refers_to(11, 63)];
    assert_eq!(read(&writes, LATE), ["/a open 2ms", "GET /a open 1ms", "request open 0ms"]);
}

#[test]
fn a_message_shows_grpc_where_its_headers_are_lost() {
    let writes =
        [client(headers(7, 0, &[(":method", "POST"), (":path", "/a.B/Put")])), client(frame(0, 0, 7, &[0; 5]))];
    assert_eq!(read(&writes, LATE), ["/a.B/Put open 1ms"]);
}

#[test]
fn a_websocket_is_recognized_in_mid_connection_by_text() {
    let protocol = |frame: &[u8]| converse(&[server(frame)], LATE).learned.protocol.map(<&str>::from);
    assert_eq!(protocol(b"\x81\x0c{\"price\":12}"), Some("websocket"));
    assert_eq!(protocol(b"\x81\x0c\x07\xf3\x91\x02\xaa\x10\x55\xfe\x03\x99\x17\xc0"), None);
}

#[test]
fn with_a_short_snap_length_the_next_request_shows_that_a_late_body_was_awaited() {
    let head = server("HTTP/1.1 200 OK\r\nDate: Thu, 01 Jan 2026 00:00:00 GMT\r\nContent-Length: 90\r\n\r\n");
    let writes = [get("/a"), head, server([b'x'; 90]).after(3000), get("/b").after(5000)];
    assert!(converse(&writes, SHORT).learned.requests.finished[0].pauses_were_waits);
}

#[test]
fn a_stream_whose_end_is_cut_off_does_not_overlap_the_next() {
    let answer = |stream| {
        [headers(stream, 0, &[(":status", "200")]), frame(0, 0, stream, &[0; 200]), frame(0, END_STREAM, stream, &[])]
    };
    let writes = [1, 3].map(|stream| {
        [client(frame(1, END_STREAM | END_HEADERS, stream, &[0x82])).after(5), server(answer(stream).concat())]
    });
    let requests = converse(&writes.concat(), SHORT).learned.requests.finished;
    assert_eq!(requests[1].think_time, Some(5 * MILLISECOND));
}

#[test]
fn bytes_that_housekeeping_hides_are_the_only_answer_that_is_due() {
    let housekeeping = [frame(8, 0, 0, &[0, 0, 0, 1]), frame(6, 0, 0, &[0; 8])].concat();
    let answer =
        [&housekeeping[..], &housekeeping, &frame(1, END_HEADERS, 1, &[0x88]), &frame(0, END_STREAM, 1, &[0; 200])];
    let writes = [client(frame(1, END_STREAM | END_HEADERS, 1, &[0x82])), server(answer.concat()).after(2000)];
    assert_eq!(read(&writes, SHORT), ["request answered 2000ms"]);
}
