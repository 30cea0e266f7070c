//! A kernel on `ipc`, and a client that frames and signs by hand.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Map, Value, json};
use sha2::Sha256;
use tempfile::TempDir;
use warpbook_jupyter::Kernel;
use zeromq::util::PeerIdentity;
use zeromq::{DealerSocket, Socket, SocketOptions, SocketRecv, SocketSend, SubSocket, ZmqMessage};

use crate::toy::{Notes, Toy};

const KEY: &str = "key";

pub struct Client {
    pub shell: DealerSocket,
    pub control: DealerSocket,
    pub stdin: DealerSocket,
    pub heartbeat: DealerSocket,
    pub iopub: SubSocket,
    pub notes: Arc<Notes>,
    pub kernel: JoinHandle<()>,
    folder: TempDir,
}

pub struct Message {
    pub kind: String,
    pub content: Value,
    pub frames: Vec<Bytes>,
}

impl Client {
    pub async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let ip = folder.path().join("k");
        let info = json!({
            "transport": "ipc", "ip": ip, "key": KEY, "signature_scheme": "hmac-sha256",
            "shell_port": 1, "control_port": 2, "stdin_port": 3, "hb_port": 4, "iopub_port": 5,
        });
        let notes = Arc::new(Notes::default());
        let mut toy = Toy { notes: notes.clone(), count: 0 };
        let kernel = thread::spawn(move || {
            let info = serde_json::from_value(info).unwrap();
            Kernel::bind(&info, Map::new(), toy.notes.clone()).unwrap().serve(&mut toy);
        });
        let endpoint = |port: u8| format!("ipc://{}-{port}", ip.display());
        while !folder.path().join("k-1").exists() && !kernel.is_finished() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        let dealer = async |port| {
            let mut options = SocketOptions::default();
            options.peer_identity(PeerIdentity::try_from(b"client".to_vec()).unwrap());
            let mut socket = DealerSocket::with_options(options);
            socket.connect(&endpoint(port)).await.unwrap();
            socket
        };
        let mut iopub = SubSocket::new();
        iopub.connect(&endpoint(5)).await.unwrap();
        iopub.subscribe("").await.unwrap();
        let (shell, control, stdin, heartbeat) = (dealer(1).await, dealer(2).await, dealer(3).await, dealer(4).await);
        Self { shell, control, stdin, heartbeat, iopub, notes, kernel, folder }
    }

    pub fn shell_path(&self) -> PathBuf {
        self.folder.path().join("k-1")
    }

    pub async fn ask(&mut self, kind: &str, content: &str) -> Value {
        send(&mut self.shell, request(kind, content)).await;
        receive(&mut self.shell).await.content
    }

    /// What is published from the next `busy` to the next `idle`, without those two.
    pub async fn published(&mut self) -> Vec<Message> {
        while receive(&mut self.iopub).await.content["execution_state"] != "busy" {}
        let mut messages = Vec::new();
        loop {
            match receive(&mut self.iopub).await {
                message if message.content["execution_state"] == "idle" => return messages,
                message => messages.push(message),
            }
        }
    }
}

fn signature<T: AsRef<[u8]>>(parts: &[T]) -> String {
    let mac = parts.iter().fold(Hmac::<Sha256>::new_from_slice(KEY.as_bytes()).unwrap(), Mac::chain_update);
    hex::encode(mac.finalize().into_bytes())
}

pub fn signed(parts: [&[u8]; 4]) -> Vec<Bytes> {
    [b"<IDS|MSG>", signature(&parts).as_bytes()].into_iter().chain(parts).map(Bytes::copy_from_slice).collect()
}

pub fn header(kind: &str) -> String {
    json!({"msg_id": uuid::Uuid::new_v4().to_string(), "msg_type": kind}).to_string()
}

pub fn request(kind: &str, content: &str) -> Vec<Bytes> {
    signed([header(kind).as_bytes(), b"{}", b"{}", content.as_bytes()])
}

pub async fn send(socket: &mut DealerSocket, frames: Vec<Bytes>) {
    socket.send(ZmqMessage::try_from(frames).unwrap()).await.unwrap();
}

pub async fn receive(socket: &mut impl SocketRecv) -> Message {
    let mut frames = tokio::time::timeout(Duration::from_secs(120), socket.recv()).await.unwrap().unwrap().into_vec();
    frames.drain(..frames.iter().position(|frame| frame == "<IDS|MSG>").unwrap());
    assert_eq!(frames[1], signature(&frames[2..6]));
    let header: Value = serde_json::from_slice(&frames[2]).unwrap();
    let content = serde_json::from_slice(&frames[5]).unwrap();
    Message { kind: header["msg_type"].as_str().unwrap().into(), content, frames }
}
