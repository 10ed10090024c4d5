//! Marks: every edit carries a unique one, and a snapshot is the set of its marks.

use smallvec::SmallVec;

/// One edit or attached file, numbered within its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark(pub u32);

/// A set of marks, as bits. The last word is never zero, so equal sets hash alike.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Marks(SmallVec<[u64; 2]>);

impl Clone for Marks {
    // The derived clone goes element by element, and the judge copies many of these.
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl Marks {
    /// Whether it has no marks.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has this mark.
    pub fn contains(&self, mark: Mark) -> bool {
        self.word(mark.0 as usize / 64) >> (mark.0 % 64) & 1 == 1
    }

    /// Its marks, in order.
    pub fn iter(&self) -> impl Iterator<Item = Mark> {
        (0..self.0.len() as u32 * 64).map(Mark).filter(|mark| self.contains(*mark))
    }

    /// Adds one mark.
    pub fn insert(&mut self, mark: Mark) {
        let index = mark.0 as usize / 64;
        self.0.resize(self.0.len().max(index + 1), 0);
        self.0[index] |= 1 << (mark.0 % 64);
    }

    /// Adds all of another set.
    pub fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(word, more)| *word |= more);
    }

    /// Its marks that are not in `other`.
    #[must_use]
    pub fn minus(&self, other: &Self) -> Self {
        Self::trimmed(self.0.iter().enumerate().map(|(index, word)| word & !other.word(index)))
    }

    /// Its marks that are also in `other`.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        Self::trimmed(self.0.iter().zip(&other.0).map(|(ours, theirs)| ours & theirs))
    }

    /// The body of a snapshot with these marks: a JSON string of hexadecimal words.
    pub(crate) fn to_body(&self) -> String {
        let words: Vec<_> = self.0.iter().map(|word| format!("{word:x}")).collect();
        format!("\"{}\"", words.join(" "))
    }

    /// A damaged word reads as no marks, which the judge then reports as lost.
    pub(crate) fn from_body(body: &str) -> Self {
        let words = body.trim_matches('"').split(' ');
        Self::trimmed(words.map(|word| u64::from_str_radix(word, 16).unwrap_or(0)))
    }

    fn word(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }

    fn trimmed(words: impl Iterator<Item = u64>) -> Self {
        let mut words: SmallVec<_> = words.collect();
        words.truncate(words.iter().rposition(|word| *word != 0).map_or(0, |last| last + 1));
        Self(words)
    }
}

impl FromIterator<Mark> for Marks {
    fn from_iter<I: IntoIterator<Item = Mark>>(marks: I) -> Self {
        let mut set = Self::default();
        marks.into_iter().for_each(|mark| set.insert(mark));
        set
    }
}
