//! The five sockets, on the one thread that touches them.

use std::cell::RefCell;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use jupyter_protocol::ConnectionInfo;
use serde_json::json;
use tempfile::TempDir;
use tokio::sync::mpsc::{Receiver, channel};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use zeromq::{PubSocket, RouterRecvHalf, RouterSendHalf, RouterSocket, Socket, SocketRecv, SocketSend, ZmqMessage};

use crate::Error;
use crate::gate::Gate;
use crate::handlers::{Exchange, Next};
use crate::kernel::Shared;
use crate::outbox::Channel;
use crate::requests::InputReply;
use crate::wire::{Codec, Incoming, Origin, Outgoing};

/// A client's sockets connect one by one, each on its own timer. This is how long the later ones are waited for.
const CONNECT_WINDOW: Duration = Duration::from_secs(1);
/// `zeromq` has no linger, so its writers get this long to send the last messages.
const LINGER: Duration = Duration::from_millis(50);
/// How long a client that has stopped reading may hold up the others.
const SEND_TIMEOUT: Duration = Duration::from_millis(100);
const ORPHAN_POLL: Duration = Duration::from_millis(500);

pub struct Sockets {
    shell: RouterSocket,
    control: RouterSocket,
    stdin: RouterSocket,
    heartbeat: RouterSocket,
    iopub: PubSocket,
    subscriptions: Receiver<String>,
    post: Post,
    _folder: TempDir,
}

/// What the tasks that read and write the sockets share.
struct Post {
    shared: Arc<Shared>,
    codec: RefCell<Codec>,
}

struct Senders {
    shell: RouterSendHalf,
    control: RouterSendHalf,
    stdin: RouterSendHalf,
    iopub: PubSocket,
}

impl Sockets {
    pub async fn bind(info: &ConnectionInfo, shared: &Arc<Shared>) -> Result<Self, Error> {
        let folder = private_folder()?;
        let (subscribed, subscriptions) = channel(1);
        let open = async |channel, port, subscriptions| -> Result<String, Error> {
            let socket = folder.path().join(channel);
            let endpoint = format!("ipc://{}", socket.display());
            Gate { channel, socket, host: shared.host.clone(), subscriptions }.open(info, port).await?;
            Ok(endpoint)
        };
        Ok(Self {
            iopub: bound(open("iopub", info.iopub_port, Some(subscribed)).await?).await?,
            stdin: bound(open("stdin", info.stdin_port, None).await?).await?,
            control: bound(open("control", info.control_port, None).await?).await?,
            heartbeat: bound(open("heartbeat", info.hb_port, None).await?).await?,
            shell: bound(open("shell", info.shell_port, None).await?).await?,
            subscriptions,
            post: Post { shared: shared.clone(), codec: RefCell::new(Codec::new(&info.key)) },
            _folder: folder,
        })
    }

    pub async fn serve(self, answers: mpsc::Sender<String>, closed: oneshot::Receiver<()>) {
        let post = &self.post;
        let (shell, requests) = self.shell.split();
        let (control, orders) = self.control.split();
        let (stdin, replies) = self.stdin.split();
        let starting = Outgoing::new(&Origin::default(), "status", &json!({"execution_state": "starting"}));
        post.shared.outbox.send(Channel::IoPub, starting);
        let close = async {
            let _ = closed.await;
            while !post.shared.outbox.is_empty() {
                sleep(Duration::from_millis(1)).await;
            }
            sleep(LINGER).await;
        };
        tokio::select! {
            () = post.send_all(Senders { shell, control, stdin, iopub: self.iopub }, self.subscriptions) => {}
            () = post.read_shell(requests) => {}
            () = post.read_control(orders) => {}
            () = post.read_stdin(replies, answers) => {}
            () = post.watch_launcher() => {}
            () = echo(self.heartbeat) => {}
            () = close => {}
        }
    }
}

impl Post {
    async fn receive(&self, socket: &mut RouterRecvHalf, channel: Channel) -> Incoming {
        loop {
            // An error concerns one peer, which `zeromq` has already dropped.
            let Ok(frames) = socket.recv().await else {
                tokio::task::yield_now().await;
                continue;
            };
            match self.codec.borrow_mut().decode(&frames.into_vec()) {
                Ok(message) => return message,
                Err(why) => self.shared.host.log(format_args!("dropped a message on {}: {why}", channel.name())),
            }
        }
    }

    async fn read_shell(&self, mut socket: RouterRecvHalf) {
        loop {
            let request = self.receive(&mut socket, Channel::Shell).await;
            // Out of turn, its `idle` status would tell clients that a running cell had finished.
            if request.kind == "kernel_info_request" && !self.shared.is_busy() {
                self.answer(Channel::Shell, &request);
            } else {
                self.shared.enqueue(request);
            }
        }
    }

    async fn read_control(&self, mut socket: RouterRecvHalf) {
        loop {
            self.answer(Channel::Control, &self.receive(&mut socket, Channel::Control).await);
        }
    }

    async fn read_stdin(&self, mut socket: RouterRecvHalf, answers: mpsc::Sender<String>) {
        loop {
            let message = self.receive(&mut socket, Channel::Stdin).await;
            match serde_json::from_str::<InputReply>(message.content.get()) {
                Ok(reply) if message.kind == "input_reply" => drop(answers.send(reply.value.0)),
                _ => self.shared.host.log(format_args!("dropped a message on stdin: it is not an input_reply")),
            }
        }
    }

    async fn watch_launcher(&self) {
        while !self.shared.host.is_orphaned() {
            sleep(ORPHAN_POLL).await;
        }
        self.shared.host.log(format_args!("stopping, because the process that started this kernel has gone"));
        self.stop();
        std::future::pending().await
    }

    fn answer(&self, channel: Channel, request: &Incoming) {
        let exchange = Exchange::begin(&self.shared, channel, request);
        let (reply, next) = exchange.ask_kernel();
        exchange.end(reply);
        if next == Next::Stop {
            self.stop();
        }
    }

    fn stop(&self) {
        self.shared.stop();
        if self.shared.is_busy() {
            self.shared.host.interrupt();
        }
    }

    async fn send_all(&self, mut senders: Senders, mut subscriptions: Receiver<String>) {
        // Whatever is published before the first client subscribes is lost, and costs it a retry.
        let mut first = timeout(CONNECT_WINDOW, subscriptions.recv()).await.ok().flatten();
        loop {
            let (channel, message) = match first.take() {
                Some(topic) => welcome(topic).await,
                None => tokio::select! {
                    Some(topic) = subscriptions.recv() => welcome(topic).await,
                    next = self.shared.outbox.next() => next,
                },
            };
            let frames = self.codec.borrow().encode(message);
            let message = ZmqMessage::try_from(frames).expect("a message has frames");
            // A failure means that the client has left, which is its right.
            match channel {
                Channel::IoPub => drop(senders.iopub.send(message).await),
                Channel::Shell => drop(timeout(SEND_TIMEOUT, senders.shell.send(message)).await),
                Channel::Control => drop(timeout(SEND_TIMEOUT, senders.control.send(message)).await),
                Channel::Stdin => drop(tokio::spawn(timeout(CONNECT_WINDOW, insist(senders.stdin.clone(), message)))),
            }
            // PUB drops messages unless its writers get a turn, and a flood must not starve the control socket.
            tokio::task::consume_budget().await;
        }
    }
}

/// Tells a new subscriber that it will miss nothing from now on.
async fn welcome(topic: String) -> (Channel, Outgoing) {
    // `zeromq` has yet to read the subscription. On a busy machine, one timer can fire before its tasks get a turn.
    for _ in 0..2 {
        sleep(Duration::from_millis(1)).await;
    }
    let content = json!({"subscription": topic});
    let origin = Origin { identities: Vec::from_iter((!topic.is_empty()).then(|| topic.into())), header: None };
    (Channel::IoPub, Outgoing::new(&origin, "iopub_welcome", &content))
}

async fn insist(mut socket: RouterSendHalf, message: ZmqMessage) {
    while socket.send(message.clone()).await.is_err() {
        sleep(Duration::from_millis(10)).await;
    }
}

async fn echo(mut socket: RouterSocket) {
    loop {
        match socket.recv().await {
            Ok(ping) => drop(timeout(SEND_TIMEOUT, socket.send(ping)).await),
            Err(_) => tokio::task::yield_now().await,
        }
    }
}

async fn bound<S: Socket>(endpoint: String) -> Result<S, Error> {
    let mut socket = S::new();
    socket.bind(&endpoint).await?;
    Ok(socket)
}

fn private_folder() -> std::io::Result<TempDir> {
    // The path of a socket may have 107 bytes, which a batch system's TMPDIR can use up.
    let parent = Some(std::env::temp_dir()).filter(|path| path.is_absolute() && path.as_os_str().len() < 72);
    let permissions = PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().prefix("warpbook-").permissions(permissions).tempdir_in(parent.unwrap_or("/tmp".into()))
}
