//! A scenario's own checks.

use syncproof_core::Name;
use syncproof_core::message::{Reply, Request};
use syncproof_core::server::{self, Caller, Key};

use super::Player;
use crate::platform::Structural;
use crate::world::{Nodes, head, lens};
use crate::{Expectation, Marks, Subject, Tab};

impl<N: Nodes> Player<N> {
    /// What is the case instead, if the expectation is not met.
    pub(super) fn unmet(&mut self, expectation: &Expectation) -> Option<String> {
        match expectation {
            Expectation::Is(name, status) => {
                let tab = self.tab(name);
                let Some(screen) = self.world.judge.screen(tab) else {
                    return Some(format!("{name} should be {status}, but is not open"));
                };
                let shown: Vec<_> =
                    [screen.local, screen.cloud].into_iter().chain(screen.access).collect();
                let words: Vec<_> = shown.iter().map(ToString::to_string).collect();
                (!shown.contains(status))
                    .then(|| format!("{name} should be {status}, but is {}", words.join(", ")))
            }
            Expectation::Shows(name, marks) => {
                let (tab, marks) = (self.tab(name), self.marks(marks));
                match self.world.judge.screen(tab) {
                    Some(screen) => {
                        self.differs(&format!("{name} should show"), &marks, "shows", &screen.marks)
                    }
                    None => Some(format!(
                        "{name} should show {}, but is not open",
                        self.names().marks(&marks)
                    )),
                }
            }
            Expectation::Keeps(name, marks) => {
                let (device, marks) = (self.device(name), self.marks(marks));
                let kept = self.world.site(device).node.ledger.kept();
                let is_met =
                    if marks.is_empty() { kept.is_empty() } else { marks.minus(&kept).is_empty() };
                self.differs(&format!("{name} should keep"), &marks, "keeps", &kept)
                    .filter(|_| !is_met)
            }
            Expectation::ServerHas(marks, name) => {
                let marks = self.marks(marks);
                self.differs(
                    &format!("the server's {name} should have"),
                    &marks,
                    "has",
                    &self.server_head(name),
                )
            }
            Expectation::Owns(name, path) => {
                let tab = name.as_ref().map(|name| self.tab(name));
                let owner = self.owner(path);
                let is_met = owner
                    == tab.map(|tab| self.world.site(tab.device).node.account.clone())
                    && tab.is_none_or(|tab| !self.sibling_owns(tab, path));
                let wanted = name.as_ref().map_or("nobody".to_owned(), ToString::to_string);
                let actual = owner.map_or("nobody does".to_owned(), |user| {
                    format!("a tab of the user {user} does")
                });
                (!is_met).then(|| format!("{wanted} should own {path}, but {actual}"))
            }
        }
    }

    fn marks(&mut self, names: &[Name]) -> Marks {
        names.iter().map(|name| self.mark(name)).collect()
    }

    fn differs(&self, claim: &str, wanted: &Marks, verb: &str, actual: &Marks) -> Option<String> {
        let names = self.names();
        (wanted != actual)
            .then(|| format!("{claim} {}, but {verb} {}", names.marks(wanted), names.marks(actual)))
    }

    /// A name means the asset if the scenario has locked that file, and else the document.
    fn server_head(&self, name: &Name) -> Marks {
        let file = Subject::file(name);
        let subject =
            if self.names().spellings.contains_key(&file) { file } else { Subject::document(name) };
        let rows = &self.world.server.rows;
        let head = rows.keys().find_map(|key| match key {
            Key::Head(doc) if lens::subject(doc) == subject => head(rows, doc),
            _ => None,
        });
        head.map(|head| lens::marks(&head.revision.content)).unwrap_or_default()
    }

    /// Who the server's records say owns the file. Asking changes nothing.
    fn owner(&self, path: &Name) -> Option<Name> {
        let config = server::Config { safeguards: self.config.safeguards, ..Default::default() };
        let caller = Caller { user: Name::default(), team: None, admin: false };
        let query = Request::Query(path.clone());
        let (rows, wall) = (&*self.world.server.rows, self.world.server_wall());
        match server::decide(&config, rows, &caller, &query, wall, &mut Structural { salt: 0 })
            .reply
        {
            Reply::Holder(holder) => holder.map(|holder| holder.user),
            _ => None,
        }
    }

    /// The server's record names only the user, so the tabs' own claims tell them apart.
    fn sibling_owns(&self, tab: Tab, path: &Name) -> bool {
        let mut screens = self.world.site(tab.device).node.screens.iter();
        let file = Subject::file(path);
        screens.any(|(number, screen)| {
            *number != tab.number && screen.subject == file && screen.is_owner()
        })
    }
}
