//! Which files hold which words, so that thousands of searches do not each read every file.

use std::hash::{DefaultHasher, Hasher};

use crate::domain::text::Text;

/// A word's hash and a file's number, sorted. Words that share a hash only add candidates.
pub struct WordIndex(Vec<(u32, u32)>);

pub fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn words(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let parts = bytes.split(|byte| !is_in_word(*byte));
    parts.filter(|word| !word.is_empty())
}

fn hash(word: &[u8]) -> u32 {
    let mut hasher = DefaultHasher::new();
    hasher.write(word);
    hasher.finish() as u32
}

impl WordIndex {
    pub fn new(texts: &[&Text]) -> Self {
        let of_file = |(number, text): (usize, &&Text)| {
            let mut hashes: Vec<u32> = words(text.bytes()).map(hash).collect();
            hashes.sort_unstable();
            hashes.dedup();
            hashes.into_iter().map(move |hash| (hash, number as u32))
        };
        let mut pairs: Vec<_> = texts.iter().enumerate().flat_map(of_file).collect();
        pairs.sort_unstable();
        Self(pairs)
    }

    /// The numbers of the files that hold the rarest word in these phrases, in order. `None` if
    /// the phrases hold no word.
    pub fn candidates(&self, phrases: &[&str]) -> Option<impl Iterator<Item = usize> + use<'_>> {
        let holders = |word: &[u8]| {
            let wanted = hash(word);
            let start = self.0.partition_point(|(hash, _)| *hash < wanted);
            let end = self.0.partition_point(|(hash, _)| *hash <= wanted);
            &self.0[start..end]
        };
        let all = phrases.iter().flat_map(|phrase| words(phrase.as_bytes()));
        let rarest = all.map(holders).min_by_key(|pairs| pairs.len())?;
        Some(rarest.iter().map(|(_, number)| *number as usize))
    }
}
