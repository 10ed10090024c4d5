//! The device's store: staged files, and a disk that fails.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use redb::backends::FileBackend;
use redb::{BackendError, Database, StorageBackend};
use syncproof_core::device::Change;
use syncproof_runtime::Disk;
use syncproof_runtime::client::RedbStore;

#[test]
fn a_file_lives_while_it_is_recorded_or_freshly_staged() {
    let folder = tempfile::tempdir().unwrap();
    let open = || RedbStore::open(folder.path().join("device.redb")).unwrap().0;
    let has = |store: &RedbStore, n| store.read_file(&[n; 32]).unwrap().is_some();
    let store = open();
    (1..=4).for_each(|n| store.stage_file([n; 32], b"bytes").unwrap());
    store.write(&[1, 2, 4].map(|n| Change::Media([n; 32], true))).unwrap();
    store.stage_file([2; 32], b"bytes").unwrap();
    store.write(&[1, 2].map(|n| Change::Media([n; 32], false))).unwrap();
    assert_eq!([1, 2, 3, 4].map(|n| has(&store, n)), [false, true, true, true]);

    drop(store);
    let store = open();
    assert_eq!([1, 2, 3, 4].map(|n| has(&store, n)), [false, false, false, true]);
}

/// A file whose next sync can be made to report failure, though its writes have landed.
struct Flaky(PathBuf, Arc<AtomicBool>);

#[derive(Debug)]
struct FlakyFile(FileBackend, Arc<AtomicBool>);

impl Disk for Flaky {
    fn open(&self) -> Result<Database, redb::Error> {
        let mut options = std::fs::File::options();
        let file = options.read(true).write(true).create(true).truncate(false).open(&self.0)?;
        let file = FlakyFile(FileBackend::new(file), self.1.clone());
        Ok(Database::builder().create_with_backend(file)?)
    }

    fn is_blank(&self) -> bool {
        self.0.is_blank()
    }

    fn place(&self) -> String {
        self.0.place()
    }
}

impl StorageBackend for FlakyFile {
    fn len(&self) -> Result<u64, BackendError> {
        self.0.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.0.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.0.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        if self.1.swap(false, Ordering::Relaxed) {
            return Err(std::io::Error::other("the disk is full").into());
        }
        self.0.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.0.write(offset, data)
    }
}

#[test]
fn after_a_failed_commit_the_store_reopens_and_holds_what_the_device_was_told() {
    let (folder, fail) = (tempfile::tempdir().unwrap(), Arc::new(AtomicBool::new(false)));
    let (store, _) = RedbStore::open(Flaky(folder.path().join("d"), fail.clone())).unwrap();
    store.write(&[Change::Media([1; 32], true)]).unwrap();

    fail.store(true, Ordering::Relaxed);
    let failed = store.write(&[Change::Media([1; 32], false), Change::Media([2; 32], true)]);
    assert!(failed.unwrap_err().cause.contains("the disk is full"));
    store.write(&[Change::Media([3; 32], true)]).unwrap();
    assert_eq!(store.load().unwrap().media, [[1; 32], [3; 32]].into());
}
