//! The server's records in redb.

use std::cell::Cell;
use std::collections::BTreeMap;

use redb::{ReadableDatabase, ReadableTable};
use syncproof_core::Name;
use syncproof_core::message::{Reply, Request};
use syncproof_core::server::{Decision, Key, Records, Value};

use super::{Call, Decided};
use crate::storage::chunks::{self, CHUNKS};
use crate::storage::{Fault, Format, ROWS, Storage, decode, encode};
use crate::{Disk, StoreError};

pub(super) const SERVER_FORMAT: Format = Format { kind: "server", version: 1 };

/// The embedded store. Its methods block; [`GroupCommit`](super::GroupCommit) serves from it.
pub struct RedbStore {
    pub(super) storage: Storage,
}

impl RedbStore {
    /// Opens the store, or creates it on a blank disk. A newer format is refused.
    pub fn open(disk: impl Disk) -> Result<Self, StoreError> {
        Ok(Self { storage: Storage::open(disk, SERVER_FORMAT)? })
    }

    /// Decides one call, durably.
    pub fn decide(&self, call: &Call) -> Result<Decided, StoreError> {
        if !call.is_read_only() {
            return self.decide_together(std::slice::from_ref(call))?.remove(0);
        }
        self.storage.with(|database| {
            let read = database.begin_read()?;
            let decision = decide_on(&read.open_table(ROWS)?, call)?;
            assert!(decision.writes.is_empty(), "a read-only call decided to write");
            let file = match (&call.request.message, &decision.reply) {
                (Request::Download(media), Reply::Media(true)) => {
                    let table = read.open_table(CHUNKS)?;
                    let file = chunks::get(&table, &call.identity.workspace, &media.hash)?;
                    Some(file.ok_or_else(|| Fault::Damaged("a file has no bytes".into()))?)
                }
                _ => None,
            };
            Ok(Decided { decision, file })
        })
    }

    /// Decides calls in order, in one commit. A damaged row fails only the call that read it.
    pub(super) fn decide_together(
        &self,
        calls: &[Call],
    ) -> Result<Vec<Result<Decided, StoreError>>, StoreError> {
        self.storage.with(|database| {
            let write = database.begin_write()?;
            let mut rows = write.open_table(ROWS)?;
            let mut results = Vec::with_capacity(calls.len());
            let mut has_writes = false;
            for call in calls {
                let decision = match decide_on(&rows, call) {
                    Err(fault @ Fault::Damaged(_)) => {
                        results.push(Err(self.storage.error(&fault)));
                        continue;
                    }
                    decision => decision?,
                };
                let workspace = &call.identity.workspace;
                for (key, value) in &decision.writes {
                    rows.insert(&*row_key(workspace, key), &*encode(value))?;
                    if let (Key::Media(hash), Some(file)) = (key, &call.request.file) {
                        chunks::put(&write, workspace, hash, file)?;
                    }
                    has_writes = true;
                }
                results.push(Ok(Decided { decision, file: None }));
            }
            drop(rows);
            if has_writes {
                write.commit()?;
            }
            Ok(results)
        })
    }

    /// All of one workspace's records, for inspection. It reads the whole store.
    pub fn records(&self, workspace: &str) -> Result<BTreeMap<Key, Value>, StoreError> {
        self.storage.with(|database| {
            let mut records = BTreeMap::new();
            for row in database.begin_read()?.open_table(ROWS)?.range(..)? {
                let (key, value) = row?;
                let (owner, key): (Option<Name>, Key) = decode(key.value())?;
                if owner.is_none_or(|owner| owner == workspace) {
                    records.insert(key, decode(value.value())?);
                }
            }
            Ok(records)
        })
    }

    /// Puts or deletes records with no decision behind them: for repairs, and to inject faults.
    pub fn overwrite(
        &self,
        workspace: &str,
        records: &[(Key, Option<Value>)],
    ) -> Result<(), StoreError> {
        self.storage.with(|database| {
            let write = database.begin_write()?;
            let mut rows = write.open_table(ROWS)?;
            for (key, value) in records {
                let key = row_key(workspace, key);
                match value {
                    Some(value) => rows.insert(&*key, &*encode(value))?,
                    None => rows.remove(&*key)?,
                };
            }
            drop(rows);
            Ok(write.commit()?)
        })
    }
}

/// The epoch belongs to no workspace: a restore must also void the leases of a workspace that the
/// backup has never heard of.
pub(super) fn row_key(workspace: &str, key: &Key) -> Vec<u8> {
    encode(&((*key != Key::Epoch).then_some(workspace), key))
}

pub(super) fn read_row(
    rows: &impl ReadableTable<&'static [u8], &'static [u8]>,
    workspace: &str,
    key: &Key,
) -> Result<Option<Value>, Fault> {
    rows.get(&*row_key(workspace, key))?.map(|row| decode(row.value())).transpose()
}

/// A decision that rests on a failed read is thrown away.
fn decide_on(
    rows: &impl ReadableTable<&'static [u8], &'static [u8]>,
    call: &Call,
) -> Result<Decision, Fault> {
    let reader = Reader { rows, workspace: &call.identity.workspace, fault: Cell::new(None) };
    let decision = call.decide(&reader);
    reader.fault.take().map_or(Ok(decision), Err)
}

struct Reader<'a, T> {
    rows: &'a T,
    workspace: &'a str,
    fault: Cell<Option<Fault>>,
}

impl<T: ReadableTable<&'static [u8], &'static [u8]>> Records for Reader<'_, T> {
    fn get(&self, key: &Key) -> Option<Value> {
        let row = read_row(self.rows, self.workspace, key);
        row.map_err(|fault| self.fault.set(Some(fault))).ok()?
    }
}
