use std::sync::atomic::Ordering;

use bytes::Bytes;
use serde_json::json;
use warpbook_jupyter::MAX_TEXT_BYTES;
use zeromq::SocketRecv;

use crate::client::{Client, receive, request, send};

#[tokio::test]
async fn a_cell_needs_only_its_code() {
    let mut client = Client::start().await;
    let reply = client.ask("execute_request", r#"{"code": "print one two"}"#).await;
    assert_eq!(reply, json!({"status": "ok", "execution_count": 1, "user_expressions": {}, "payload": []}));
    let published = client.published().await;
    assert_eq!(published[0].content, json!({"code": "print one two", "execution_count": 1}));
    let text: String = published[1..].iter().map(|message| message.content["text"].as_str().unwrap()).collect();
    assert_eq!(text, "one two");
}

#[tokio::test]
async fn requests_may_leave_out_their_defaults() {
    let mut client = Client::start().await;
    for (kind, content) in [
        ("history_request", r#"{"hist_access_type": "search"}"#),
        ("inspect_request", r#"{"code": ""}"#),
        ("comm_info_request", "{}"),
        ("execute_request", r#"{"code": "print", "silent": null, "unknown": 1}"#),
    ] {
        assert_eq!(client.ask(kind, content).await["status"], "ok", "{kind}");
    }
}

#[tokio::test]
async fn cursors_count_code_points_and_lone_surrogates() {
    let mut client = Client::start().await;
    let reply = client.ask("complete_request", r#"{"code": "😀\ud800 éb c", "cursor_pos": 5}"#).await;
    assert_eq!(
        [&reply["matches"], &reply["cursor_start"], &reply["cursor_end"]],
        [&json!(["ÉB"]), &json!(3), &json!(5)]
    );
    assert_eq!(client.ask("complete_request", r#"{"code": "a", "cursor_pos": 9}"#).await["cursor_end"], 1);
}

#[tokio::test]
async fn comms_pass_through_byte_for_byte() {
    let mut client = Client::start().await;
    let content = r#"{"z": 12345678901234567890123, "comm_id": "c", "a": 1.50}"#;
    let mut frames = request("comm_open", content);
    frames.push(Bytes::from_static(b"\0\xff"));
    send(&mut client.shell, frames.clone()).await;
    let echo = &client.published().await[0];
    assert_eq!((echo.kind.as_str(), &echo.frames[3], &echo.frames[5..]), ("comm_open", &frames[2], &frames[5..]));
}

#[tokio::test]
async fn heartbeat_and_control_answer_while_a_cell_waits_for_input() {
    let mut client = Client::start().await;
    send(&mut client.shell, request("execute_request", r#"{"code": "ask Name?", "allow_stdin": true}"#)).await;
    assert_eq!(receive(&mut client.stdin).await.content, json!({"prompt": "Name?", "password": false}));
    let ping = vec![Bytes::new(), Bytes::from_static(b"any ping")];
    send(&mut client.heartbeat, ping.clone()).await;
    assert_eq!(client.heartbeat.recv().await.unwrap().into_vec(), ping);
    send(&mut client.control, request("kernel_info_request", "{}")).await;
    assert_eq!(receive(&mut client.control).await.content["protocol_version"], "5.3");
    send(&mut client.stdin, request("input_reply", r#"{"value": "Ada"}"#)).await;
    assert_eq!(receive(&mut client.shell).await.content["status"], "ok");
}

#[tokio::test]
async fn a_failure_aborts_only_the_cells_already_sent() {
    let mut client = Client::start().await;
    send(&mut client.shell, request("execute_request", r#"{"code": "ask", "allow_stdin": true}"#)).await;
    send(&mut client.shell, request("execute_request", r#"{"code": "print"}"#)).await;
    receive(&mut client.stdin).await;
    send(&mut client.control, request("interrupt_request", "{}")).await;
    assert_eq!(receive(&mut client.shell).await.content["evalue"], "interrupted");
    assert_eq!(receive(&mut client.shell).await.content["status"], "aborted");
    assert_eq!(client.ask("execute_request", r#"{"code": "print"}"#).await["execution_count"], 2);
}

#[tokio::test]
async fn a_flood_is_capped_with_a_note() {
    let mut client = Client::start().await;
    client.ask("execute_request", &json!({"code": format!("flood {}", (MAX_TEXT_BYTES >> 20) + 2)}).to_string()).await;
    let published = client.published().await;
    let (note, text) = published[1..].split_last().unwrap();
    assert_eq!(
        text.iter().map(|message| message.content["text"].as_str().unwrap().len()).sum::<usize>(),
        MAX_TEXT_BYTES
    );
    assert_eq!(note.content["text"], "\n[This cell has printed 64 MiB. The rest is dropped.]\n");
}

#[tokio::test]
async fn shutdown_replies_before_the_sockets_close() {
    let mut client = Client::start().await;
    send(&mut client.control, request("shutdown_request", r#"{"restart": true}"#)).await;
    assert_eq!(receive(&mut client.control).await.content, json!({"status": "ok", "restart": true}));
    let socket = client.shell_path();
    client.kernel.join().unwrap();
    assert!(!socket.exists());
}

#[tokio::test]
async fn an_orphan_stops() {
    let client = Client::start().await;
    client.notes.orphaned.store(true, Ordering::SeqCst);
    client.kernel.join().unwrap();
    assert!(client.notes.log.lock()[0].contains("has gone"));
}
