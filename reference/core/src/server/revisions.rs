//! Appending to and reading a document's chain.

use super::{BadName, Key, Turn, Value};
use crate::message::{News, Pushed, Refusal, Reply, Token};
use crate::{Doc, Head, MediaRef, Position, Revision, Safeguard, Stamp};

impl Turn<'_> {
    pub(super) fn push(&mut self, doc: &Doc, token: Option<Token>, chain: &[Revision]) -> Reply {
        let epoch = self.epoch().number;
        let may_write =
            !doc.is_asset() || !self.has(Safeguard::FenceWrites) || self.is_live_lease(doc, token);
        let mut head = self.head(doc);
        let number_before = head.as_ref().map(|head| head.position.number);
        let mut pushed = Pushed { epoch, acked: None, refused: None };
        for revision in chain {
            match self.append(doc, &mut head, revision, may_write, epoch) {
                Ok(position) => pushed.acked = Some((revision.id, position)),
                Err(refusal) => {
                    pushed.refused = Some((revision.id, refusal));
                    break;
                }
            }
        }
        if let Some(head) = head.filter(|head| Some(head.position.number) != number_before) {
            self.writes.insert(Key::Head(doc.clone()), Value::Number(head.position.number));
            self.tell(doc, News::NewHead(head.position.stamp()));
        }
        Reply::Pushed(pushed)
    }

    fn append(
        &mut self,
        doc: &Doc,
        head: &mut Option<Head>,
        revision: &Revision,
        may_write: bool,
        epoch: u64,
    ) -> Result<Position, Refusal> {
        let is_stale = revision.parent != head.as_ref().map(|head| head.revision.id)
            && self.has(Safeguard::ParentCheck);
        // A retry's parent is no longer the head and its lease may be over, so this comes first.
        if (self.has(Safeguard::DuplicateBeforeParent) || !is_stale)
            && let Some(Value::Place(known_doc, number)) = self.get(&Key::RevisionId(revision.id))
        {
            return self
                .revision(&known_doc, number)
                .filter(|known| known_doc == *doc && known.revision.content == revision.content)
                .map(|known| known.position)
                .ok_or(Refusal::IdReused);
        }
        if !may_write {
            return Err(Refusal::NoLease);
        }
        if is_stale {
            return Err(Refusal::Conflict(head.clone().map(Box::new)));
        }
        let media = revision.content.media.iter();
        let missing: Vec<_> = media.filter(|m| !self.has_media(m)).map(|m| m.hash).collect();
        if !missing.is_empty() && self.has(Safeguard::MediaFirst) {
            return Err(Refusal::MissingMedia(missing));
        }

        let position = head.take().map(|head| head.position).unwrap_or_default().next(epoch);
        let accepted = Head {
            revision: revision.clone(),
            position: position.clone(),
            author: self.caller.user.clone(),
            accepted_at: self.wall,
        };
        *head = Some(accepted.clone());
        self.writes.insert(Key::Revision(doc.clone(), position.number), Value::Revision(accepted));
        self.writes
            .insert(Key::RevisionId(revision.id), Value::Place(doc.clone(), position.number));
        Ok(position)
    }

    pub(super) fn heads(&self, known: &[(Doc, Option<Stamp>)]) -> Result<Reply, BadName> {
        let mut changed = Vec::new();
        for (doc, stamp) in known {
            let head = self.head(&self.canonical(doc)?);
            if head.as_ref().map(|head| head.position.stamp()) != *stamp {
                changed.push((doc.clone(), head));
            }
        }
        Ok(Reply::Heads { epoch: self.epoch().number, changed })
    }

    pub(super) fn head(&self, doc: &Doc) -> Option<Head> {
        self.revision(doc, self.number(&Key::Head(doc.clone()))?)
    }

    pub(super) fn revision(&self, doc: &Doc, number: u64) -> Option<Head> {
        match self.get(&Key::Revision(doc.clone(), number))? {
            Value::Revision(revision) => Some(revision),
            _ => None,
        }
    }

    pub(super) fn has_media(&self, media: &MediaRef) -> bool {
        self.get(&Key::Media(media.hash)).is_some()
    }
}
