//! The files and the findings that a run is about.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;
use tokio::sync::OnceCell;

use crate::app::scan::since::Inherited;
use crate::domain::escalation::narrowing::Narrowing;
use crate::domain::escalation::{Metadata, Shard};
use crate::domain::signal::{Findings, Kind, SignalId};
use crate::domain::text::RepoPath;
use crate::domain::verdict::delta::FileDelta;
use crate::domain::verdict::test_results;
use crate::infra::scratch::{Checkout, Overlay};

#[derive(Clone, Debug, Default)]
pub struct Targets {
    paths: Vec<String>,
    pub(super) shard: Option<Shard>,
    pub(super) narrowing: Narrowing,
    /// What `--since` leaves aside. Finding that out takes a run of every tool, so copies share it.
    pub(super) inherited: Arc<OnceCell<Inherited>>,
}

impl Targets {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            paths: metadata.targets.clone(),
            shard: metadata.shard,
            narrowing: metadata.narrowing.clone(),
            inherited: Arc::default(),
        }
    }

    /// Those that were named one by one, and not by a folder.
    pub fn files(&self, checkout: &Checkout) -> impl Iterator<Item = RepoPath> {
        let paths = self
            .paths
            .iter()
            .filter_map(|path| RepoPath::new(path).ok());
        paths.filter(|path| checkout.files.contains(path))
    }

    pub(super) fn named(&self, path: &RepoPath) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|target| path.is_at_or_in(target))
    }
}

/// What one tool says of some files that it said of the earlier revision too.
#[derive(Default)]
pub(super) struct Old<'a> {
    pub signals: HashSet<SignalId>,
    pub unread: HashSet<&'a RepoPath>,
    pub tests: HashSet<&'a str>,
}

impl<'a> Old<'a> {
    /// Follows the base's inherited findings through the overlay's changes.
    pub fn among(
        inherited: &Inherited,
        tool: &str,
        (on_base, now): (&Findings, &'a Findings),
        (checkout, overlay): (&Checkout, &Overlay),
    ) -> Result<Self> {
        let mut old = Self::default();
        for (path, file) in &now.files {
            let Some(text) = overlay.get(path) else {
                let ids = file.signals.iter().map(|signal| signal.id);
                old.signals
                    .extend(ids.filter(|id| inherited.signals.contains(id)));
                if inherited.unread.contains(path) {
                    old.unread.insert(path);
                }
                continue;
            };
            let base = checkout.base(path)?;
            let delta =
                FileDelta::between(path, (&base, on_base.in_file(path)), (text, &file.signals));
            for (was, is) in delta.old_findings() {
                if let Some(is) = is.filter(|is| !is.blocker && inherited.signals.contains(&was.id))
                {
                    old.signals.insert(is.id);
                }
            }
        }
        let Some(failed_then) = inherited.failed_tests.get(tool) else {
            return Ok(old);
        };
        // A command fails as a whole, and that is old only if each test that it names is.
        let mut named = test_results::failures(now).into_keys();
        let all_are_old = named.all(|name| failed_then.contains(name));
        for (name, _) in now.failed_tests() {
            if all_are_old || failed_then.contains(name) {
                old.tests.insert(name);
            }
        }
        for signal in now.signals().filter(|signal| signal.kind == Kind::Test) {
            if old
                .tests
                .iter()
                .any(|name| test_results::is_target(name, &[signal]))
            {
                old.signals.insert(signal.id);
            }
        }
        Ok(old)
    }
}
