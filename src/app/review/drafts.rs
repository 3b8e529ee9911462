//! Keeps a reviewer's drafts from one sitting to the next.

use anyhow::Result;

use super::Session;
use crate::domain::review::conversation::Side;
use crate::domain::review::drafts::{Drafts, Subject};
use crate::domain::text::Text;
use crate::infra::store::Store;

impl Session {
    /// The same store whether or not the change is checked out.
    pub(super) fn own_store(&self) -> Result<&Store> {
        match &self.store {
            Some(store) => Ok(store),
            None => Ok(&self.checkout()?.store),
        }
    }

    /// Each comment stands where its code is now.
    pub fn load_drafts(&self) -> Result<Drafts> {
        let stored = self.own_store()?.meta(&format!("drafts:{}", self.key()))?;
        let mut drafts: Drafts = stored.unwrap_or_default();
        for draft in &mut drafts.drafts {
            let Subject::Lines(lines) = &mut draft.subject else {
                continue;
            };
            let mut files = self.change.files.iter().chain(&self.change.gone);
            // An incremental review may not show the file at all.
            let Some(file) = files.find(|file| *file.path() == lines.path) else {
                lines.numbers = None;
                continue;
            };
            match lines.side {
                Side::New => lines.find_again(&file.text),
                Side::Old => lines.find_again(&file.before().unwrap_or_else(Text::absent)),
            }
        }
        // Two may have come to stand in one place.
        let mut joined = drafts.clone();
        joined.drafts.clear();
        for draft in &drafts.drafts {
            let both = format!("{}\n\n{}", joined.body(&draft.subject), draft.body);
            joined.set(&draft.subject, both.trim_start_matches('\n'));
        }
        Ok(joined)
    }

    pub fn save_drafts(&self, drafts: &Drafts) -> Result<()> {
        self.own_store()?
            .set_meta(&format!("drafts:{}", self.key()), drafts)
    }
}
