//! Locates a report's findings in the checkout, a part at a time.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use rayon::prelude::*;

use crate::domain::report::paths::Resolver;
use crate::domain::report::{RawFinding, Report, locate};
use crate::domain::signal::{Build, FileFindings, Findings, Signal, fingerprint};
use crate::domain::text::{RepoPath, count, list_some};
use crate::infra::scratch::{Checkout, Overlay};

pub struct Locator<'a> {
    resolver: Resolver<'a>,
    checkout: &'a Checkout,
    overlay: &'a Overlay,
    /// The tool that we ran. A saved report's findings name their own.
    tool: Option<&'a str>,
    /// The files that a finding on a package may land in.
    pub requirements: Option<Vec<RepoPath>>,
    names: locate::Names,
    paths: HashMap<String, Result<RepoPath, String>>,
    files: BTreeMap<RepoPath, LocatedFile>,
    /// How many findings have no place, by the cause.
    left_out: BTreeMap<String, usize>,
    skipped: usize,
    notes: Vec<String>,
    failure: Option<String>,
    builds: BTreeSet<Build>,
}

struct LocatedFile {
    file: locate::ReportedFile,
    signals: Vec<Signal>,
    unread: Option<String>,
}

impl<'a> Locator<'a> {
    pub fn new(
        tool: Option<&'a str>,
        resolver: Resolver<'a>,
        checkout: &'a Checkout,
        overlay: &'a Overlay,
    ) -> Self {
        Self {
            resolver,
            checkout,
            overlay,
            tool,
            requirements: None,
            names: Default::default(),
            paths: HashMap::new(),
            files: BTreeMap::new(),
            left_out: BTreeMap::new(),
            skipped: 0,
            notes: Vec::new(),
            failure: None,
            builds: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, mut report: Report) {
        if self.paths.is_empty() {
            self.resolver
                .learn(report.findings.iter().map(|finding| finding.path.as_str()));
        }
        if !report.advisories.is_empty() {
            self.add_advisories(&report.advisories);
        }
        for finding in report.findings {
            match self.resolve(&finding.path) {
                Ok(path) => self.add_finding(&path, finding),
                Err(_) if self.is_untracked(&finding.path) && !finding.blocker => {}
                Err(cause) => *self.left_out.entry(cause).or_default() += 1,
            }
        }
        for (printed, cause) in report.unread {
            if self.is_untracked(&printed) {
                continue;
            }
            match self.resolve(&printed).map(|path| self.files.get_mut(&path)) {
                Ok(Some(file)) => file.unread = Some(cause),
                _ => self
                    .notes
                    .push(format!("could not read {printed} ({cause})")),
            }
        }
        for mut build in report.builds {
            if let Some(manifest) = self.resolver.below_root(&build.manifest) {
                build.manifest = manifest.to_string();
                self.builds.insert(build);
            }
        }
        self.failure = self.failure.take().or(report.failure);
        if self.tool.is_none() {
            self.failure = self.failure.take().or(report.unchecked);
        }
        self.skipped += report.skipped;
        self.notes.append(&mut report.notes);
    }

    /// Whether a tool that we ran speaks of a file in the checkout that is none of the project's
    /// sources, such as our copy of an installed package.
    fn is_untracked(&self, printed: &str) -> bool {
        let Some(path) = self.resolver.below_root(printed) else {
            return false;
        };
        self.tool.is_some()
            && !self.resolver.is_foreign()
            && !self.checkout.files.contains(&path)
            && !self.overlay.contains_key(&path)
            && path
                .under(&self.checkout.root)
                .symlink_metadata()
                .is_ok_and(|meta| meta.is_file())
    }

    fn add_advisories(&mut self, advisories: &[crate::domain::report::advisory::Advisory]) {
        let listing = self
            .checkout
            .files
            .iter()
            .filter(|path| crate::domain::report::advisory::lists_requirements(path));
        let mut paths = self
            .requirements
            .clone()
            .unwrap_or_else(|| listing.cloned().collect());
        paths.sort_by_key(|path| (path.extension() != "txt", path.as_str().len()));
        let files: Vec<_> = paths
            .iter()
            .filter_map(|path| Some((path.clone(), self.open(path).ok()?.file.text.clone())))
            .collect();
        for finding in advisories
            .iter()
            .flat_map(|advisory| advisory.findings(&files))
        {
            match RepoPath::new(&finding.path) {
                Ok(path) => self.add_finding(&path, finding),
                Err(_) => {
                    *self
                        .left_out
                        .entry("no file lists the requirements".into())
                        .or_default() += 1
                }
            }
        }
    }

    fn add_finding(&mut self, path: &RepoPath, mut finding: RawFinding) {
        let own = finding.tool.clone();
        if let Some(file) = self.files.get_mut(path) {
            finding.message.shrink_to_fit();
            let signal = file
                .file
                .signal(self.tool.unwrap_or(&own), finding, &mut self.names);
            file.signals.push(signal);
        }
    }

    /// The file that a printed path means, which is then open.
    fn resolve(&mut self, printed: &str) -> Result<RepoPath, String> {
        if let Some(known) = self.paths.get(printed) {
            return known.clone();
        }
        let path = self.resolver.resolve(printed);
        let path = path.and_then(|path| {
            self.open(&path)?;
            Ok(path)
        });
        self.paths.insert(printed.to_owned(), path.clone());
        path
    }

    fn open(&mut self, path: &RepoPath) -> Result<&LocatedFile, String> {
        let text = self
            .checkout
            .text(self.overlay, path)
            .map_err(|error| format!("{error:#}"))?;
        let fresh = !self.resolver.is_foreign();
        Ok(self
            .files
            .entry(path.clone())
            .or_insert_with(|| LocatedFile {
                file: locate::ReportedFile::new(path, &text, fresh),
                signals: Vec::new(),
                unread: None,
            }))
    }

    /// What could not be located is counted in the notes.
    pub fn finish(self) -> Findings {
        let mut findings = Findings {
            notes: self.notes,
            failure: self.failure,
            builds: self.builds,
            ..Findings::default()
        };
        let mut files = Vec::from_iter(self.files);
        files.retain(|(_, file)| !file.signals.is_empty() || file.unread.is_some());
        files
            .par_iter_mut()
            .with_min_len(32)
            .for_each(|(_, located)| fingerprint::assign(&located.file.text, &mut located.signals));
        // On this thread, each file reuses the memory that the one before it has freed.
        for (path, located) in files {
            let mut signals = Vec::with_capacity(located.signals.len());
            signals.extend(located.signals.into_iter().map(Arc::new));
            let unread = located.unread;
            let file = Arc::new(FileFindings { signals, unread });
            findings.files.insert(path, file);
        }
        findings.left_out = self.left_out.values().sum();
        if findings.left_out > 0 {
            let total = count(findings.left_out, "finding");
            let causes = list_some(self.left_out.keys(), 2);
            findings
                .notes
                .insert(0, format!("{total} left out: {causes}"));
        }
        if self.skipped > 0 {
            let lines = count(self.skipped, "line");
            findings
                .notes
                .push(format!("{lines} skipped, not being part of the report"));
        }
        findings
    }
}
