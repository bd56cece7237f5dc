use super::*;

fn command(words: &str) -> String {
    let strings: Vec<_> = words.split(' ').map(|word| format!("${}\r\n{word}\r\n", word.len())).collect();
    format!("*{}\r\n{}", strings.len(), strings.concat())
}

#[test]
fn redis_replies_of_every_shape() {
    let writes = [
        client(command("hello 3")),
        server("%1\r\n+modules\r\n*0\r\n"),
        client([command("get k"), command("hgetall h"), command("incr h"), "PING\r\n".into()].concat()),
        server(">2\r\n$10\r\ninvalidate\r\n*1\r\n$1\r\nk\r\n"),
        server("$7\r\n+OK\r\n:1\r\n"),
        server("|1\r\n+ttl\r\n:3\r\n%1\r\n$1\r\na\r\n_\r\n"),
        server("-WRONGTYPE Operation against a secret\r\n+PONG\r\n"),
        client(command("quit")),
        server("+OK\r\n"),
    ];
    let expected = [
        "HELLO answered 1ms",
        "GET answered 2ms",
        "HGETALL answered 3ms",
        "INCR WRONGTYPE failed 4ms",
        "PING answered 4ms",
    ];
    assert_read(&writes, &expected);
}

#[test]
fn redis_blocks_and_subscribes_on_purpose() {
    let confirmation = |channel| format!("*3\r\n$9\r\nsubscribe\r\n$1\r\n{channel}\r\n:1\r\n");
    let writes = [
        client(command("xread streams s 0")),
        server("*-1\r\n"),
        client(command("xread block 0 streams s $")),
        server("*-1\r\n").after(5000),
        client(command("subscribe a b") + &command("ping")),
        server(confirmation("a") + &confirmation("b") + &command("message a hello")),
        server(command("pong x")),
    ];
    let expected = [
        "XREAD answered 1ms",
        "XREAD answered 5000ms on purpose",
        "SUBSCRIBE answered 1ms on purpose",
        "PING answered 2ms",
    ];
    assert_read(&writes, &expected);
}

#[test]
fn redis_commands_without_replies_do_not_shift_the_later_ones() {
    let commands = ["client reply skip", "set a 1", "replconf ack 7", "get a"].map(command);
    assert_read(&[client(commands.concat()), server("$-1\r\n")], &["GET answered 1ms"]);
}

fn messages(messages: &[(char, &str)]) -> Vec<u8> {
    let message = |&(kind, body): &(char, &str)| {
        [&[kind as u8][..], &(body.len() as u32 + 4).to_be_bytes(), body.as_bytes()].concat()
    };
    messages.iter().flat_map(message).collect()
}

#[test]
fn postgres_names_a_prepared_statement_by_its_sql() {
    let ready = server(messages(&[('C', "OK\0"), ('Z', "I")]));
    let writes = [
        client(b"\0\0\0\x08\x04\xd2\x16\x2f"),
        server("N"),
        client(b"\0\0\0\x0e\0\x03\0\0user\0\0"),
        server(messages(&[('R', "\0\0\0\x05salt")])),
        client(messages(&[('p', "secret\0")])),
        server(messages(&[('R', "\0\0\0\0"), ('Z', "I")])),
        client(messages(&[('P', "s1\0/* why */ (Update t)\0\0\0"), ('S', "")])),
        ready.clone(),
        client(messages(&[('P', "\0begin\0"), ('B', "\0\0"), ('E', "\0"), ('B', "\0s1\0"), ('E', "\0"), ('S', "")])),
        ready.after(700),
        client(messages(&[('Q', "secret 1\0")])),
        server(messages(&[('E', "SERROR\0C42601\0Msecret\0\0"), ('Z', "I")])),
        server(messages(&[('A', "\0\0\0\0channel\0\0")])).after(9000),
        client(messages(&[('X', "")])),
    ];
    assert_read(
        &writes,
        &["login answered 3ms", "PREPARE answered 1ms", "UPDATE answered 700ms", "request 42601 failed 1ms"],
    );
}

#[test]
fn with_a_short_snap_length_a_stalled_result_is_one_answer_and_a_notification_is_none() {
    let rows = server(messages(&[('D', &"x".repeat(100)), ('D', "x")]));
    let notification = server(messages(&[('A', "\0\0\0\0channel\0\0")]));
    let writes = [client(messages(&[('Q', "select 1\0")])), rows.clone(), rows.after(3000), notification.after(9000)];
    assert_eq!(read(&writes, Capture { from_start: false, ..SHORT }), ["SELECT answered 3001ms"]);
}

#[test]
fn postgres_can_be_asked_for_results_with_a_flush() {
    let select = [('P', "\0select 1\0"), ('B', "\0\0"), ('E', "\0"), ('H', "")];
    let writes = [
        client(messages(&select)),
        server(messages(&[('1', ""), ('2', ""), ('D', "x"), ('s', "")])),
        client(messages(&[('E', "\0"), ('H', "")])).after(2000),
        server(messages(&[('D', "x"), ('C', "SELECT 1\0")])).after(700),
        // The server skips the second of these.
        client([messages(&select), messages(&select), messages(&[('S', "")])].concat()).after(2000),
        server(messages(&[('E', "SERROR\0C42601\0\0"), ('Z', "I")])),
    ];
    let expected = ["SELECT answered 1ms", "SELECT answered 700ms", "SELECT 42601 failed 1ms", "request answered 1ms"];
    assert_read(&writes, &expected);
}

#[test]
fn a_flush_that_the_snap_length_hides_does_not_shift_the_later_answers() {
    let name = "a_long_name_that_a_driver_gives_to_its_statement\0";
    let writes = [
        client(b"\0\0\0\x0e\0\x03\0\0user\0\0"),
        server(messages(&[('R', "\0\0\0\0"), ('Z', "I")])),
        client(messages(&[('P', &format!("{name}listen a\0")), ('D', name), ('H', "")])),
        server(messages(&[('1', ""), ('n', "")])),
        client(messages(&[('B', "\0\0"), ('E', "\0"), ('S', "")])),
        server(messages(&[('2', ""), ('C', "LISTEN\0"), ('Z', "I")])),
    ];
    assert_eq!(read(&writes, SHORT), ["login answered 1ms", "PREPARE answered 1ms", "request answered 1ms"]);
}

#[test]
fn a_standbys_report_is_no_request() {
    let report = client(messages(&[('d', &format!("r{}", "\0".repeat(33)))]));
    let changes = server(messages(&[('d', &"w".repeat(200))])).after(3000);
    assert_eq!(read(&[report.clone(), changes.clone(), report, changes], LATE), [""; 0]);
}

#[test]
fn a_replicas_report_that_is_cut_off_is_no_request() {
    let writes = [client(command("replconf ack 1234")), server(command("set a 1")).after(700)];
    assert_eq!(read(&writes, Capture { snap_bytes: 30, ..WHOLE }), [""; 0]);
}

#[test]
fn a_ping_is_of_redis_only_as_the_first_data() {
    let protocol = |writes: &[Write]| converse(writes, WHOLE).learned.protocol.map(<&str>::from);
    assert_eq!(protocol(&[client("PING\r\n")]), Some("redis"));
    assert_eq!(protocol(&[server("INFO {}\r\n"), client("PING\r\n")]), None);
}

fn packets(first_number: u8, payloads: &[&[u8]]) -> Vec<u8> {
    let packet =
        |(payload, number): (&&[u8], u8)| [&(payload.len() as u32).to_le_bytes()[..3], &[number], payload].concat();
    payloads.iter().zip(first_number..).flat_map(packet).collect()
}

const OK: &[u8] = b"\0\0\0\x02\0\0\0";
const EOF: &[u8] = b"\xfe\0\0\x02\0";
const COLUMN: &[u8] = b"\x03def";

#[test]
fn mysql_results_with_and_without_eof_packets() {
    let query = client(packets(0, &[b"\x03select 1"]));
    let writes = [
        server(packets(0, &[b"\x0a8.4.0\0"])).after(2000),
        client(packets(1, &[&[0; 40]])),
        server(packets(2, &[b"\x01\x03", OK])),
        query.clone(),
        server(packets(1, &[b"\x01", COLUMN, EOF])),
        server(packets(4, &[b"\0", EOF])),
        client(packets(0, &[b"\x03\0\x01call p()"])),
        server(packets(1, &[b"\x01", COLUMN, b"\xfe\0\0\x0a\0\0\0"])),
        server(packets(4, &[OK])),
        query,
        server(packets(1, &[b"\xff\x7a\x04#42S02secret"])),
        client(packets(0, &[b"\x01"])),
    ];
    assert_read(
        &writes,
        &["login answered 2002ms", "SELECT answered 2ms", "CALL answered 2ms", "SELECT 1146 failed 1ms"],
    );
}

#[test]
fn mysql_names_a_prepared_statement_by_its_sql() {
    let execute = |id: u8| client(packets(0, &[&[0x17, id, 0, 0, 0, 0, 1, 0, 0, 0]]));
    let writes = [
        client(packets(0, &[b"\x16insert into t values (?)"])),
        server(packets(1, &[b"\0\x07\0\0\0\0\0\x01\0\0\0\0", COLUMN, EOF])),
        execute(7),
        server(packets(1, &[OK])),
        client(packets(0, &[b"\x19\x07\0\0\0"])),
        execute(8),
        server(packets(1, &[OK])),
    ];
    assert_read(&writes, &["PREPARE answered 1ms", "INSERT answered 1ms", "request answered 1ms"]);
}

#[test]
fn mysql_can_refuse_in_place_of_its_greeting() {
    assert_read(&[server(packets(0, &[b"\xff\x10\x04Too many connections"]))], &["login 1040 failed 1ms"]);
}
