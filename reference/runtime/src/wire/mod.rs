//! The core's requests and replies as HTTP and JSON. Both ends use this one mapping.
//!
//! Times are milliseconds since the Unix epoch, and `expiresIn` is seconds.

mod documents;
mod locks;
mod replies;
mod requests;

use bytes::Bytes;
use hyper::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use replies::{decode_reply, encode_reply};
pub(crate) use requests::{decode_request, encode_request};

use crate::MEDIA_BYTES_MAX;

/// The largest body of a call about revisions, and so the limit on one snapshot.
pub const REVISIONS_BYTES_MAX: usize = 64 << 20;

/// The largest body of a call about a lock.
pub const LOCK_BYTES_MAX: usize = 16 << 10;

const JSON: &str = "application/json";
const BINARY: &str = "application/octet-stream";

/// A request or a reply, with the bytes of the media file that travels with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parcel<T> {
    /// The core's message.
    pub message: T,
    /// The file of an upload, or of the answer to a download.
    pub file: Option<Bytes>,
}

impl<T> From<T> for Parcel<T> {
    fn from(message: T) -> Self {
        Self { message, file: None }
    }
}

/// One for each kind of request.
#[derive(Clone, Copy, Debug, strum::EnumIter)]
pub(crate) enum Route {
    Push,
    Heads,
    Revision,
    Upload,
    Download,
    Acquire,
    Renew,
    Release,
    Query,
    ForceUnlock,
    History,
}

impl Route {
    pub(crate) fn endpoint(self) -> (Method, &'static str) {
        match self {
            Self::Push => (Method::POST, "/api/v1/revisions/push"),
            Self::Heads => (Method::POST, "/api/v1/revisions/heads"),
            Self::Revision => (Method::GET, "/api/v1/revisions"),
            Self::Upload => (Method::PUT, "/api/v1/media"),
            Self::Download => (Method::GET, "/api/v1/media"),
            Self::Acquire => (Method::POST, "/api/v1/locks/acquire"),
            Self::Renew => (Method::POST, "/api/v1/locks/heartbeat"),
            Self::Release => (Method::POST, "/api/v1/locks/release"),
            Self::Query => (Method::GET, "/api/v1/locks/query"),
            Self::ForceUnlock => (Method::POST, "/api/v1/locks/force-unlock"),
            Self::History => (Method::GET, "/api/v1/locks/history"),
        }
    }

    pub(crate) fn too_large(self) -> String {
        format!("the body is over this call's limit of {} bytes", self.body_bytes_max())
    }

    pub(crate) fn body_bytes_max(self) -> usize {
        match self {
            Self::Push | Self::Heads => REVISIONS_BYTES_MAX,
            Self::Upload => MEDIA_BYTES_MAX,
            _ => LOCK_BYTES_MAX,
        }
    }
}

fn to_json(body: &impl Serialize) -> Bytes {
    serde_json::to_vec(body).expect("bodies hold only what JSON can").into()
}

/// The error names the field at fault.
fn from_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, String> {
    serde_json::from_slice(body).map_err(|error| {
        // Tracking the path is slow, so only a body that is known to be bad pays for it.
        let reader = &mut serde_json::Deserializer::from_slice(body);
        let placed = serde_path_to_error::deserialize::<_, T>(reader).err();
        format!("invalid body: {}", placed.map_or(error.to_string(), |placed| placed.to_string()))
    })
}
