//! Hashing whole values, and sharing them so that each is hashed once.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::xxh3_128;

/// 128 bits that stand for a value, the same in every process.
pub(crate) fn fingerprint(value: &impl Hash) -> u128 {
    let mut gathered = Gathered { bytes: [0; GATHERED_MAX], len: 0 };
    value.hash(&mut gathered);
    gathered.digest()
}

const GATHERED_MAX: usize = 512;

/// Derived hashes make many tiny writes, which are cheaper to gather than to stream.
struct Gathered {
    bytes: [u8; GATHERED_MAX],
    len: usize,
}

impl Gathered {
    fn digest(&self) -> u128 {
        xxh3_128(&self.bytes[..self.len])
    }

    /// Makes room by replacing what is gathered, and `more`, with their digests.
    #[cold]
    fn fold(&mut self, more: &[u8]) {
        let digests = [self.digest(), xxh3_128(more)];
        self.len = 0;
        digests.into_iter().for_each(|digest| self.write_u128(digest));
    }
}

impl Hasher for Gathered {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        let end = self.len + bytes.len();
        match self.bytes.get_mut(self.len..end) {
            Some(room) => {
                room.copy_from_slice(bytes);
                self.len = end;
            }
            None => self.fold(bytes),
        }
    }

    fn finish(&self) -> u64 {
        self.digest() as u64
    }
}

/// An immutable value that is cheap to clone and to hash.
#[derive(Debug)]
pub(crate) struct Shared<T>(Arc<(OnceLock<u128>, T)>);

impl<T> Shared<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Arc::new((OnceLock::new(), value)))
    }
}

impl<T: Hash> Shared<T> {
    pub(crate) fn fingerprint(&self) -> u128 {
        *self.0.0.get_or_init(|| fingerprint(&self.0.1))
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.1
    }
}

impl<T: Hash> Hash for Shared<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u128(self.fingerprint());
    }
}

/// Data that follows from the rest of its owner, and so is left out of its hash.
#[derive(Clone, Debug, Default)]
pub(crate) struct Derived<T>(Arc<T>);

impl<T> Hash for Derived<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl<T> Deref for Derived<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone> DerefMut for Derived<T> {
    fn deref_mut(&mut self) -> &mut T {
        Arc::make_mut(&mut self.0)
    }
}

impl<T> From<T> for Derived<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value))
    }
}
