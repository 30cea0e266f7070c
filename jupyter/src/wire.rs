//! Messages as signed ZeroMQ frames.

use std::collections::{HashSet, VecDeque};

use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use jupyter_protocol::Header;
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use uuid::Uuid;
use warpbook_shell::Json;

pub const PROTOCOL_VERSION: &str = "5.3";
const DELIMITER: &[u8] = b"<IDS|MSG>";
const EMPTY_OBJECT: Bytes = Bytes::from_static(b"{}");
/// How many signatures are remembered, to tell a replayed message.
const REMEMBERED_SIGNATURES: usize = 1 << 14;

/// A verified message. Its content is parsed later, so that a bad one can still get a reply.
#[derive(Debug)]
pub struct Incoming {
    pub origin: Origin,
    pub kind: String,
    pub metadata: Json,
    pub content: Json,
    pub buffers: Vec<Bytes>,
}

/// Who sent a message, and the header that answers to it must quote.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    pub identities: Vec<Bytes>,
    pub header: Option<Bytes>,
}

#[derive(Debug)]
pub struct Outgoing {
    pub origin: Origin,
    pub kind: String,
    pub metadata: Bytes,
    pub content: Bytes,
    pub buffers: Vec<Bytes>,
}

impl Outgoing {
    pub fn new(origin: &Origin, kind: impl Into<String>, content: &impl Serialize) -> Self {
        Self {
            origin: origin.clone(),
            kind: kind.into(),
            metadata: EMPTY_OBJECT,
            content: to_bytes(content),
            buffers: Vec::new(),
        }
    }
}

pub fn to_bytes(value: &impl Serialize) -> Bytes {
    serde_json::to_vec(value).expect("messages have only string keys").into()
}

/// Why a message was dropped.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("it has no <IDS|MSG> delimiter")]
    NoDelimiter,
    #[error("it has too few frames")]
    TooFewFrames,
    #[error("its signature is wrong")]
    Signature,
    #[error("it repeats an earlier message")]
    Replay,
    #[error("its {0} is not a JSON object")]
    NotAnObject(&'static str),
    #[error("its header is malformed: {0}")]
    Header(serde_json::Error),
}

pub struct Codec {
    /// An empty key turns signing off.
    key: Option<Hmac<Sha256>>,
    session: String,
    seen: HashSet<Vec<u8>>,
    seen_in_order: VecDeque<Vec<u8>>,
}

impl Codec {
    pub fn new(key: &str) -> Self {
        let key = (!key.is_empty()).then(|| Hmac::new_from_slice(key.as_bytes()).expect("HMAC takes any key"));
        Self { key, session: Uuid::new_v4().to_string(), seen: HashSet::new(), seen_in_order: VecDeque::new() }
    }

    pub fn decode(&mut self, frames: &[Bytes]) -> Result<Incoming, Rejection> {
        #[derive(Deserialize)]
        struct Kind {
            msg_type: String,
        }

        let delimiter = frames.iter().position(|frame| frame == DELIMITER).ok_or(Rejection::NoDelimiter)?;
        let [signature, header, parent, metadata, content, buffers @ ..] = &frames[delimiter + 1..] else {
            return Err(Rejection::TooFewFrames);
        };
        if let Some(mac) = self.mac([header, parent, metadata, content]) {
            let signature = hex::decode(signature).map_err(|_| Rejection::Signature)?;
            mac.verify_slice(&signature).map_err(|_| Rejection::Signature)?;
            self.remember(signature)?;
        }
        let kind: Kind = serde_json::from_str(object(header, "header")?.get()).map_err(Rejection::Header)?;
        object(parent, "parent header")?;
        // Copied, because an origin may outlive its request, and a frame holds on to the socket's whole buffer.
        let identities = frames[..delimiter].iter().map(|frame| Bytes::copy_from_slice(frame)).collect();
        Ok(Incoming {
            origin: Origin { identities, header: Some(Bytes::copy_from_slice(header)) },
            kind: kind.msg_type,
            metadata: object(metadata, "metadata")?,
            content: object(content, "content")?,
            buffers: buffers.to_vec(),
        })
    }

    pub fn encode(&self, message: Outgoing) -> Vec<Bytes> {
        let header = to_bytes(&Header {
            msg_id: Uuid::new_v4().to_string(),
            username: "kernel".into(),
            session: self.session.clone(),
            date: chrono::SubsecRound::trunc_subsecs(chrono::Utc::now(), 6),
            msg_type: message.kind,
            version: PROTOCOL_VERSION.into(),
        });
        let parts = [header, message.origin.header.unwrap_or(EMPTY_OBJECT), message.metadata, message.content];
        let signature = self.mac(parts.each_ref()).map(|mac| hex::encode(mac.finalize().into_bytes()));
        let mut frames = message.origin.identities;
        frames.extend([Bytes::from_static(DELIMITER), signature.unwrap_or_default().into()]);
        frames.extend(parts);
        frames.extend(message.buffers);
        frames
    }

    fn mac(&self, parts: [&Bytes; 4]) -> Option<Hmac<Sha256>> {
        self.key.clone().map(|mac| parts.into_iter().fold(mac, Mac::chain_update))
    }

    fn remember(&mut self, signature: Vec<u8>) -> Result<(), Rejection> {
        if !self.seen.insert(signature.clone()) {
            return Err(Rejection::Replay);
        }
        if self.seen_in_order.len() == REMEMBERED_SIGNATURES
            && let Some(oldest) = self.seen_in_order.pop_front()
        {
            self.seen.remove(&oldest);
        }
        self.seen_in_order.push_back(signature);
        Ok(())
    }
}

fn object(frame: &[u8], name: &'static str) -> Result<Json, Rejection> {
    serde_json::from_slice::<Json>(frame)
        .ok()
        .filter(|json| json.get().starts_with('{'))
        .ok_or(Rejection::NotAnObject(name))
}
