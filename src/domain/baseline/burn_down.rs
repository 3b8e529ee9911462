//! The baseline's size over its history.

use serde::Serialize;

use crate::domain::text::count;

#[derive(Clone, Debug, Serialize)]
pub struct Point {
    pub commit: String,
    /// As `2026-12-31`.
    pub date: String,
    pub entries: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct BurnDown {
    /// In the file as it is on disk.
    pub entries: usize,
    /// Oldest first.
    pub history: Vec<Point>,
}

impl BurnDown {
    /// "120 entries, down from 300 on 2026-12-01".
    pub fn summary(&self) -> String {
        let now = count(self.entries, "entry");
        match self.history.first() {
            None => format!("{now}, not committed yet"),
            Some(first) if first.entries == self.entries => format!("{now}, as on {}", first.date),
            Some(Point { entries, date, .. }) => {
                let way = if *entries > self.entries {
                    "down"
                } else {
                    "up"
                };
                format!("{now}, {way} from {entries} on {date}")
            }
        }
    }

    pub fn most(&self) -> usize {
        let sizes = self.history.iter().map(|point| point.entries);
        sizes.max().unwrap_or(0).max(self.entries)
    }

    /// At most this many of its points, evenly spread.
    pub fn some(&self, most: usize) -> Vec<&Point> {
        Self::spread(&self.history, most)
    }

    /// At most `most` items, with the first and the last among them.
    pub fn spread<T>(all: &[T], most: usize) -> Vec<&T> {
        if all.len() <= most {
            return all.iter().collect();
        }
        let steps = most.saturating_sub(1).max(1);
        (0..most)
            .map(|nth| &all[nth * (all.len() - 1) / steps])
            .collect()
    }
}
