//! A position tells a revision's ancestors without any history, across restores from backup.

use std::collections::BTreeMap;
use std::iter::successors;

use proptest::prelude::*;
use proptest::sample::Index;
use syncproof_core::{Head, Position};

use crate::seeded;
use crate::store::{Server, content};

proptest! {
    #![proptest_config(seeded(256))]

    /// `None` appends a revision, and `Some` restores any earlier state of any epoch.
    #[test]
    fn includes_agrees_with_the_parent_links(
        steps in prop::collection::vec(prop::option::weighted(0.3, any::<Index>()), 0..30),
    ) {
        let (mut server, mut backups, mut heads) =
            (Server::default(), vec![BTreeMap::new()], BTreeMap::new());
        for step in steps {
            if let Some(backup) = step {
                server.restore(backup.get(&backups));
            } else {
                let head = server.append(content("text", &[]));
                heads.insert(head.revision.id, head);
            }
            backups.push(server.records.clone());
        }
        for (id, one) in &heads {
            let ancestors: Vec<_> = successors(Some(*id), |id| heads[id].revision.parent).collect();
            let empty = Position::default();
            prop_assert!(one.position.includes(&empty) && !empty.includes(&one.position));
            for (other_id, Head { position: other, .. }) in &heads {
                prop_assert_eq!(one.position.includes(other), ancestors.contains(other_id));
                prop_assert_eq!(one.position.stamp() == other.stamp(), id == other_id);
            }
        }
    }
}
