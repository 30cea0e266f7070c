use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use bytes::Bytes;
use warpbook_jupyter::{MAX_MESSAGE_BYTES, MAX_MESSAGE_FRAMES};

use crate::client::{Client, header, receive, request, send, signed};

const CELL: &str = r#"{"code": "print"}"#;

#[tokio::test]
async fn bad_messages_are_dropped_with_their_reason() {
    let mut client = Client::start().await;
    let good = request("execute_request", CELL);
    send(&mut client.shell, good.clone()).await;
    receive(&mut client.shell).await;
    let with = |index: usize, frame: &'static str| {
        let mut frames = request("execute_request", CELL);
        frames[index] = frame.into();
        frames
    };
    let execute = header("execute_request");
    let deep = "[".repeat(100_000);
    let cases = [
        (with(0, "?"), "it has no <IDS|MSG> delimiter"),
        (good[..5].to_vec(), "it has too few frames"),
        (with(1, ""), "its signature is wrong"),
        (with(5, "{}"), "its signature is wrong"),
        (good, "it repeats an earlier message"),
        (signed([b"{}", b"{}", b"{}", b"{}"]), "its header is malformed"),
        (signed([b"\xff", b"{}", b"{}", b"{}"]), "its header is not a JSON object"),
        (signed([execute.as_bytes(), b"{}", b"{}", b"[]"]), "its content is not a JSON object"),
        (signed([execute.as_bytes(), b"{}", deep.as_bytes(), b"{}"]), "its metadata is not a JSON object"),
    ];
    for (count, (frames, reason)) in (2..).zip(cases) {
        send(&mut client.shell, frames).await;
        assert_eq!(client.ask("execute_request", CELL).await["execution_count"], count);
        let line = client.notes.log.lock().pop().unwrap();
        assert!(line.starts_with(&format!("dropped a message on shell: {reason}")), "{line}");
    }
}

#[tokio::test]
async fn a_signed_request_that_makes_no_sense_is_refused() {
    let mut client = Client::start().await;
    assert_eq!(client.ask("execute_request", r#"{"code": 1}"#).await["ename"], "ValueError");
    assert_eq!(client.ask("complete_request", r#"{"code": "", "cursor_pos": -1}"#).await["ename"], "ValueError");
    assert_eq!(client.ask("debug_request", "{}").await["ename"], "NotImplementedError");
    assert_eq!(client.notes.log.lock().len(), 3);
}

#[tokio::test]
async fn damaged_requests_never_cost_the_kernel() {
    let mut client = Client::start().await;
    let kinds = ["execute_request", "complete_request", "inspect_request", "history_request", "comm_msg"];
    let content = r#"{"code": "print é😀\ud83d", "cursor_pos": 8, "hist_access_type": "tail", "n": 1, "comm_id": "c"}"#;
    let mut seed = 1u64;
    let mut random = |bound: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % bound
    };
    for _ in 0..1000 {
        let mut parts = [header(kinds[random(kinds.len())]), "{}".into(), "{}".into(), content.into()].map(Vec::from);
        let part = &mut parts[[0, 3, 3, 3][random(4)]];
        let position = random(part.len());
        part[position] = b"\"\\{}[]-09eu ,\xff"[random(14)];
        send(&mut client.shell, signed(parts.each_ref().map(Vec::as_slice))).await;
    }
    send(&mut client.shell, request("is_complete_request", CELL)).await;
    while receive(&mut client.shell).await.kind != "is_complete_reply" {}
    assert_eq!(client.ask("execute_request", CELL).await["status"], "ok");
}

#[tokio::test]
async fn a_message_past_a_limit_is_refused_at_its_header() {
    let mut client = Client::start().await;
    let greeting = [&b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL"[..], &[0; 48]].concat();
    let ready = b"\x04\x1c\x05READY\x0bSocket-Type\0\0\0\x06DEALER";
    let opened = |rest: &[u8]| [&greeting[..], ready, rest].concat();
    let frame_of = |length: u64| [&[2][..], &length.to_be_bytes()].concat();
    for (bytes, reason) in [
        (opened(&frame_of(MAX_MESSAGE_BYTES + 1)), "over the limit of 256 MiB"),
        (opened(&frame_of(1 << 60)), "over the limit of 256 MiB"),
        (opened(&[1, 0].repeat(MAX_MESSAGE_FRAMES as usize + 1)), "over the limit of 10000 frames"),
        (b"GET / HTTP/1.1\r\n\r\n".to_vec(), "it does not speak ZeroMQ"),
    ] {
        let mut connection = UnixStream::connect(client.shell_path()).unwrap();
        connection.write_all(&bytes).unwrap();
        // It ends, cleanly or not, when the kernel hangs up.
        let _ = connection.read_to_end(&mut Vec::new());
        assert_eq!(client.ask("execute_request", CELL).await["status"], "ok");
        assert!(client.notes.log.lock().pop().unwrap().ends_with(reason));
    }
}

#[tokio::test]
async fn a_large_message_within_the_limits_arrives() {
    let mut client = Client::start().await;
    let mut frames = request("comm_msg", r#"{"comm_id": "c"}"#);
    frames.push(Bytes::from(vec![7; 20 << 20]));
    send(&mut client.shell, frames.clone()).await;
    assert!(client.published().await[0].frames[6] == frames[6]);
}
