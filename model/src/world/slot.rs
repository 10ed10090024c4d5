//! How the world keeps its nodes: owned, or shared with their transitions remembered.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Deref;

use super::device::DeviceNode;
use super::server::ServerNode;
use crate::Pure;
use crate::fingerprint::{Shared, fingerprint};
use crate::judge::Judge;
use crate::platform::Platform;

/// A part of the world whose next state and output follow from its state and one input.
pub(crate) trait Node {
    type Input;
    type Output;

    fn apply(&mut self, input: &Self::Input) -> Self::Output;
}

pub(crate) trait Slot<T: Node>: Deref<Target = T> {
    fn new(node: T) -> Self;
    fn apply(&mut self, input: &T::Input) -> Shared<T::Output>;
}

/// A platform, and a kind of slot for each of its nodes.
pub(crate) trait Nodes {
    type Platform: Platform;
    type Device: Slot<DeviceNode<<Self::Platform as Platform>::Process>>;
    type Server: Slot<ServerNode<<Self::Platform as Platform>::Service>>;
    type Judge: Slot<Judge>;
}

/// Each node is changed in place. For replays, and as the yardstick for [`Memoised`].
#[derive(Clone, Hash)]
pub(crate) struct Owned<P>(PhantomData<P>);

impl<P: Platform> Nodes for Owned<P> {
    type Platform = P;
    type Device = Plain<DeviceNode<P::Process>>;
    type Server = Plain<ServerNode<P::Service>>;
    type Judge = Plain<Judge>;
}

/// A search meets each node's state in many worlds, so it runs each transition about once.
#[derive(Clone, Hash)]
pub(crate) struct Memoised;

impl Nodes for Memoised {
    type Platform = Pure;
    type Device = Shared<DeviceNode<<Pure as Platform>::Process>>;
    type Server = Shared<ServerNode<<Pure as Platform>::Service>>;
    type Judge = Shared<Judge>;
}

#[derive(Clone)]
pub(crate) struct Plain<T>(T);

impl<T> Deref for Plain<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// As [`Shared`] hashes, so that the two kinds of world can be compared state by state.
impl<T: Hash> Hash for Plain<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u128(fingerprint(&self.0));
    }
}

impl<T: Node> Slot<T> for Plain<T> {
    fn new(node: T) -> Self {
        Self(node)
    }

    fn apply(&mut self, input: &T::Input) -> Shared<T::Output> {
        Shared::new(self.0.apply(input))
    }
}

/// A newer entry replaces an older one in its place, which bounds the memory of any search.
const MEMO_SIZE: usize = 1 << 14;

type Remembered = Option<(u128, Box<dyn Any>)>;

thread_local! {
    static MEMO: RefCell<Vec<Remembered>> = RefCell::new((0..MEMO_SIZE).map(|_| None).collect());
}

impl<T> Slot<T> for Shared<T>
where
    T: Node<Input: Hash> + Clone + Hash + 'static,
{
    fn new(node: T) -> Self {
        Self::new(node)
    }

    fn apply(&mut self, input: &T::Input) -> Shared<T::Output> {
        let key = fingerprint(&(TypeId::of::<T>(), &*self, input));
        MEMO.with_borrow_mut(|memo| {
            let place = &mut memo[key as usize % MEMO_SIZE];
            let known = place.as_ref().filter(|(known, _)| *known == key);
            let known =
                known.and_then(|(_, result)| result.downcast_ref::<(Self, Shared<T::Output>)>());
            let (next, output) = known.cloned().unwrap_or_else(|| {
                let mut node = T::clone(self);
                let output = Shared::new(node.apply(input));
                let result = (Self::new(node), output);
                *place = Some((key, Box::new(result.clone())));
                result
            });
            *self = next;
            output
        })
    }
}
