//! Revisions and media in JSON. The core's own serde form is the storage format, which must be
//! free to differ from the API.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use syncproof_core::message::{Pushed, Refusal, Token};
use syncproof_core::{
    Content, Doc, DocKind, Head, MediaHash, MediaRef, Millis, Name, Position, Revision, RevisionId,
    Stamp,
};

#[derive(Serialize, Deserialize)]
pub(super) struct Hex(#[serde(with = "hex::serde")] MediaHash);

#[derive(Serialize, Deserialize)]
pub(super) struct MediaJson {
    hash: Hex,
    mime: Name,
    size: u64,
}

impl From<MediaRef> for MediaJson {
    fn from(MediaRef { hash, mime, size }: MediaRef) -> Self {
        Self { hash: Hex(hash), mime, size }
    }
}

impl From<MediaJson> for MediaRef {
    fn from(MediaJson { hash, mime, size }: MediaJson) -> Self {
        Self { hash: hash.0, mime, size }
    }
}

pub(super) fn convert<A: Into<B>, B>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(Into::into).collect()
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RevisionJson {
    id: RevisionId,
    parent: Option<RevisionId>,
    body: Arc<str>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    media: Vec<MediaJson>,
    created_at: Millis,
}

impl From<Revision> for RevisionJson {
    fn from(Revision { id, parent, content, created_at }: Revision) -> Self {
        Self { id, parent, body: content.body, media: convert(content.media), created_at }
    }
}

impl From<RevisionJson> for Revision {
    fn from(RevisionJson { id, parent, body, media, created_at }: RevisionJson) -> Self {
        Self { id, parent, content: Content { body, media: convert(media) }, created_at }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HeadJson {
    revision: RevisionJson,
    position: Position,
    author: Name,
    accepted_at: Millis,
}

impl From<Head> for HeadJson {
    fn from(Head { revision, position, author, accepted_at }: Head) -> Self {
        Self { revision: revision.into(), position, author, accepted_at }
    }
}

impl From<HeadJson> for Head {
    fn from(HeadJson { revision, position, author, accepted_at }: HeadJson) -> Self {
        Self { revision: revision.into(), position, author, accepted_at }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PushBody {
    pub(super) doc: Doc,
    pub(super) lock_token: Option<Token>,
    pub(super) revisions: Vec<RevisionJson>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PushedBody {
    epoch: u64,
    acked: Option<Acked>,
    refused: Option<Refused>,
}

#[derive(Serialize, Deserialize)]
struct Acked {
    id: RevisionId,
    position: Position,
}

#[derive(Serialize, Deserialize)]
struct Refused {
    id: RevisionId,
    #[serde(flatten)]
    why: Why,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "code", rename_all = "kebab-case")]
enum Why {
    IdReused,
    NoLease,
    Conflict {
        // `deserialize_with` makes an optional field required, so that absence is not "no head".
        #[serde(deserialize_with = "Option::deserialize")]
        head: Option<HeadJson>,
    },
    MissingMedia {
        hashes: Vec<Hex>,
    },
}

impl From<Pushed> for PushedBody {
    fn from(Pushed { epoch, acked, refused }: Pushed) -> Self {
        let why = |refusal| match refusal {
            Refusal::IdReused => Why::IdReused,
            Refusal::NoLease => Why::NoLease,
            Refusal::Conflict(head) => Why::Conflict { head: head.map(|head| (*head).into()) },
            Refusal::MissingMedia(hashes) => {
                Why::MissingMedia { hashes: hashes.into_iter().map(Hex).collect() }
            }
        };
        Self {
            epoch,
            acked: acked.map(|(id, position)| Acked { id, position }),
            refused: refused.map(|(id, refusal)| Refused { id, why: why(refusal) }),
        }
    }
}

impl From<PushedBody> for Pushed {
    fn from(PushedBody { epoch, acked, refused }: PushedBody) -> Self {
        let refusal = |why| match why {
            Why::IdReused => Refusal::IdReused,
            Why::NoLease => Refusal::NoLease,
            Why::Conflict { head } => Refusal::Conflict(head.map(|head| Box::new(head.into()))),
            Why::MissingMedia { hashes } => {
                Refusal::MissingMedia(hashes.into_iter().map(|hash| hash.0).collect())
            }
        };
        Self {
            epoch,
            acked: acked.map(|acked| (acked.id, acked.position)),
            refused: refused.map(|refused| (refused.id, refusal(refused.why))),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct HeadsBody {
    pub(super) known: Vec<Known>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Known {
    pub(super) doc: Doc,
    pub(super) stamp: Option<Stamp>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ChangedBody {
    pub(super) epoch: u64,
    pub(super) changed: Vec<Changed>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Changed {
    pub(super) doc: Doc,
    #[serde(deserialize_with = "Option::deserialize")]
    pub(super) head: Option<HeadJson>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RevisionQuery {
    pub(super) kind: DocKind,
    pub(super) name: Name,
    pub(super) number: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct FoundBody {
    #[serde(deserialize_with = "Option::deserialize")]
    pub(super) found: Option<HeadJson>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredBody {
    pub(super) stored: bool,
}
