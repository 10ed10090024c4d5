//! Media bytes, in pieces small enough for redb to place without waste.

use std::ops::RangeInclusive;

use bytes::Bytes;
use redb::{ReadableTable, TableDefinition, WriteTransaction};
use syncproof_core::MediaHash;

use super::Fault;

/// The workspace, the file and the piece's number.
type ChunkKey<'a> = (&'a str, &'a MediaHash, u32);

pub(crate) const CHUNKS: TableDefinition<ChunkKey, &[u8]> = TableDefinition::new("chunks");

/// redb rounds a value's space up to a power of two, so this leaves room for the key.
const CHUNK_BYTES: usize = (256 - 4) << 10;

fn pieces<'a>(workspace: &'a str, hash: &'a MediaHash) -> RangeInclusive<ChunkKey<'a>> {
    (workspace, hash, 0)..=(workspace, hash, u32::MAX)
}

pub(crate) fn put(
    write: &WriteTransaction,
    workspace: &str,
    hash: &MediaHash,
    bytes: &[u8],
) -> Result<(), Fault> {
    let mut table = write.open_table(CHUNKS)?;
    // An empty file has one empty piece, which tells it from a missing one.
    let chunks = bytes.chunks(CHUNK_BYTES).chain(bytes.is_empty().then_some(bytes));
    for (number, chunk) in (0..).zip(chunks) {
        table.insert((workspace, hash, number), chunk)?;
    }
    Ok(())
}

pub(crate) fn get(
    table: &impl ReadableTable<ChunkKey<'static>, &'static [u8]>,
    workspace: &str,
    hash: &MediaHash,
) -> Result<Option<Bytes>, Fault> {
    let mut file: Option<Vec<u8>> = None;
    for chunk in table.range(pieces(workspace, hash))? {
        file.get_or_insert_default().extend_from_slice(chunk?.1.value());
    }
    Ok(file.map(Bytes::from))
}

pub(crate) fn remove(
    write: &WriteTransaction,
    workspace: &str,
    hash: &MediaHash,
) -> Result<(), Fault> {
    Ok(write.open_table(CHUNKS)?.retain_in(pieces(workspace, hash), |_, _| false)?)
}
