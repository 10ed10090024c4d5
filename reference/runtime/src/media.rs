//! Naming a media file by its bytes.

use sha2::{Digest, Sha256};
use syncproof_core::{MediaRef, Name};

/// The largest media file. A file is held in memory while it is stored or sent.
pub const MEDIA_BYTES_MAX: usize = 256 << 20;

pub(crate) fn describe(bytes: &[u8], mime: Name) -> MediaRef {
    MediaRef { hash: Sha256::digest(bytes).into(), mime, size: bytes.len() as u64 }
}

pub(crate) fn matches(media: &MediaRef, bytes: &[u8]) -> bool {
    describe(bytes, media.mime.clone()) == *media
}
