//! What one seed's world is made of, and what tends to happen in it.

use syncproof_core::Name;
use syncproof_core::device::Channel;
use syncproof_model::{Subject, TabName};

use super::dice::Dice;
use super::faults::Fault;
use super::users::Habit;

const DEVICES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
const DOCUMENTS: [&str; 4] = ["doc", "notes", "plan", "todo"];

/// Each file's plain path, then other spellings of it.
const FILES: [&[&str]; 3] = [
    &["Art/Ship.fbx", "art/ship.fbx", "Art\\Ship.fbx", "./Art/Ship.fbx", "Art//Ship.fbx"],
    &["Maps/Cave.umap", "MAPS\\CAVE.UMAP", "Art/../Maps/Cave.umap", "Maps/./Cave.umap"],
    &["Art/Caf\u{e9}.psd", "Art/Cafe\u{301}.psd", "ART/CAF\u{c9}.PSD", "art\\cafe\u{301}.psd"],
];

/// An asset.
pub(super) struct File {
    pub(super) subject: Subject,
    pub(super) spellings: &'static [&'static str],
}

/// Drawn once for each run.
pub(super) struct Shape {
    pub(super) steps: usize,
    pub(super) channel: Channel,
    pub(super) devices: Vec<Name>,
    pub(super) tabs: Vec<TabName>,
    /// Empty in a run that is all about locks.
    pub(super) documents: &'static [&'static str],
    pub(super) files: Vec<File>,
    pub(super) habits: Vec<(Habit, u32)>,
    pub(super) faults: Vec<(Fault, u32)>,
    /// The rest are chances in a hundred, at each step.
    pub(super) fault_chance: u32,
    pub(super) wait_chance: u32,
    /// That another tab acts next.
    pub(super) switch_chance: u32,
    /// That a tab in conflict resolves it.
    pub(super) resolve_chance: u32,
    /// Devices whose wall clock never steps back. Where there are locks, only these sleep.
    pub(super) steady: Vec<Name>,
}

impl Shape {
    pub(super) fn draw(dice: &mut Dice) -> Self {
        // Most faults need two or three actors, and more only thin out their meetings.
        let crowd = dice.between(4, DEVICES.len());
        let count = dice.weighted(&[(1, 3), (2, 10), (3, 5), (crowd, 2)]);
        let devices: Vec<Name> = DEVICES[..count].iter().copied().map(Name::from).collect();
        let tabs_max = dice.pick(&[1, 1, 2, 2, 3]);
        let mut tabs = Vec::new();
        for device in &devices {
            let numbers = 1..=dice.between(1, tabs_max).max(tabs_max.min(3 / count)) as u32;
            tabs.extend(numbers.map(|number| TabName { device: device.clone(), number }));
        }

        let (has_documents, has_files) =
            dice.weighted(&[((true, false), 2), ((false, true), 2), ((true, true), 1)]);
        let documents =
            if has_documents { dice.pick(&[1, 1, 1, 2, 2, DOCUMENTS.len()]) } else { 0 };
        let files = if has_files { dice.pick(&[1, 1, 1, 2, FILES.len()]) } else { 0 };
        let respells = dice.percent(25);
        let files = FILES[..files].iter().map(|spellings| File {
            subject: Subject::file(spellings[0]),
            spellings: if respells { spellings } else { &spellings[..1] },
        });

        Self {
            steps: dice.between(40, 360),
            channel: dice.weighted(&[(Channel::Broadcast, 3), (Channel::StorageEvents, 1)]),
            tabs,
            documents: &DOCUMENTS[..documents],
            files: files.collect(),
            habits: Habit::mix(dice),
            faults: Fault::mix(dice, has_files),
            fault_chance: dice.pick(&[4, 8, 15, 25]),
            wait_chance: dice.pick(&[2, 5, 10]),
            switch_chance: dice.pick(&[15, 30, 60]),
            resolve_chance: dice.pick(&[10, 40, 80]),
            steady: devices.iter().filter(|_| dice.percent(50)).cloned().collect(),
            devices,
        }
    }
}
