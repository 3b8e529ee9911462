//! One run of one tool, from its roots and files to located signals.

use std::{collections::BTreeSet, sync::Arc};

use super::command::{FILES, unreadable};
use super::coverage::Measurement;
use super::roots::Root;
use super::{Locator, Tool, batches, generated, parallel};
use crate::domain::report::paths::Resolver;
use crate::domain::report::{Format, RawEdits, RawFinding, Report, locate};
use crate::domain::signal::{FileFindings, Findings, NO_RULE, Severity};
use crate::domain::text::{RepoPath, Text};
use crate::infra::scratch::{Checkout, Overlay, OverlayGuard};

#[derive(Clone, Copy)]
pub enum RunScope<'a> {
    Whole,
    Files(&'a [RepoPath]),
    /// These files, even if the project excludes them.
    Confirm(&'a [RepoPath]),
}

/// The checkout as a run sees it.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    pub checkout: &'a Checkout,
    overlay: &'a Overlay,
    /// With those that the overlay creates.
    files: &'a BTreeSet<RepoPath>,
}

impl Tree<'_> {
    pub fn is_base(&self) -> bool {
        let mut files = self.overlay.iter();
        files.all(|(path, text)| self.checkout.base(path).is_ok_and(|base| base == *text))
    }
}

impl Tool {
    /// Runs on the checkout, which holds `overlay`. The error reads on from the tool's name.
    pub async fn run(
        &self,
        checkout: &Checkout,
        _laid: &OverlayGuard<'_>,
        overlay: &Overlay,
        scope: RunScope<'_>,
    ) -> Result<Findings, String> {
        self.program.as_ref().ok_or("is not installed")?;
        let creates = overlay.keys().any(|path| !checkout.files.contains(path));
        let with_created = if creates {
            Some(
                checkout
                    .files
                    .iter()
                    .chain(overlay.keys())
                    .cloned()
                    .collect(),
            )
        } else {
            None
        };
        let tree = Tree {
            checkout,
            overlay,
            files: with_created.as_ref().unwrap_or(&checkout.files),
        };
        // What a failed run has left there is not this one's.
        self.transcript.take();
        let mut findings = if self.runs_tests() && !self.spec.links.is_empty() {
            self.run_tests(tree, scope).await?
        } else {
            self.run_everywhere(tree, scope).await?
        };
        findings.outputs = self.transcript.take();
        Ok(findings)
    }

    pub(super) async fn run_everywhere(
        &self,
        tree: Tree<'_>,
        scope: RunScope<'_>,
    ) -> Result<Findings, String> {
        let checkout = tree.checkout;
        let mut findings = Findings::default();
        let began = std::time::Instant::now();
        let words = [&self.spec.command[..], &self.spec.args].concat();
        let measurement = Measurement::begin(&self.test_run, &words, checkout);
        let mut failures = Vec::new();
        let mut any_ran = false;
        for root in self.roots.iter().filter(|root| root.active) {
            match self.run_in(root, tree, scope, &mut findings).await {
                Ok(ran) => any_ran |= ran,
                Err(cause) => failures.push((root, cause)),
            }
        }
        if let Some((root, cause)) = failures.first()
            && !any_ran
        {
            return Err(match root.folder.as_str() {
                "" => cause.clone(),
                folder => format!("{cause} (in {folder})"),
            });
        }
        // The other projects go on, and silence about this one's files must not pass for clean.
        for (root, cause) in failures {
            let unread = Arc::new(FileFindings {
                signals: Vec::new(),
                unread: Some(format!("in {}/ it {cause}", root.folder)),
            });
            let files = self.files_of(root, tree, scope).into_iter();
            findings
                .files
                .extend(files.map(|path| (path, unread.clone())));
        }
        let folders: Vec<&str> = self.roots.iter().map(|root| root.folder.as_str()).collect();
        Ok(Findings {
            coverage: measurement.map(|measurement| measurement.end(&findings, &folders, checkout)),
            seconds: began.elapsed().as_secs_f64(),
            ..findings
        })
    }

    fn passes_over(&self, path: &RepoPath, checkout: &Checkout) -> bool {
        self.skipped.contains(path)
            || self.is_formatter()
                && checkout
                    .base(path)
                    .is_ok_and(|text| generated::says_so(&text))
    }

    fn owns(&self, root: &Root, path: &RepoPath) -> bool {
        self.root_of(path)
            .is_none_or(|nearest| nearest.folder == root.folder)
    }

    fn files_of(&self, root: &Root, tree: Tree, scope: RunScope) -> Vec<RepoPath> {
        let files: Vec<&RepoPath> = match scope {
            RunScope::Whole => tree
                .files
                .iter()
                .filter(|path| self.applies_to(path))
                .collect(),
            RunScope::Files(files) | RunScope::Confirm(files) => files.iter().collect(),
        };
        let own = |path: &&RepoPath| {
            path.is_in(&root.folder)
                && self.owns(root, path)
                && tree.overlay.get(path).is_none_or(Text::exists)
        };
        files.into_iter().filter(own).cloned().collect()
    }

    /// Whether there was anything to run on.
    async fn run_in(
        &self,
        root: &Root,
        tree: Tree<'_>,
        scope: RunScope<'_>,
        findings: &mut Findings,
    ) -> Result<bool, String> {
        let (mut args, whole) = self.arguments(root, tree.checkout);
        args.extend(self.cache_args(root, tree.checkout, &whole).await?);
        if matches!(scope, RunScope::Confirm(_)) {
            args.extend(self.spec.confirm_args.iter().cloned());
        }
        let lists_files = self.takes_one_file()
            || whole
                .iter()
                .chain(&self.spec.command)
                .any(|word| word == FILES);
        let files = if lists_files || !matches!(scope, RunScope::Whole) {
            Some(self.files_of(root, tree, scope))
        } else {
            None
        };
        let chunks: Vec<Option<&[RepoPath]>> = match &files {
            Some(files) if self.takes_one_file() => files.chunks(1).map(Some).collect(),
            Some(files) => batches::split(files, &args).into_iter().map(Some).collect(),
            None => vec![None],
        };
        let top = tree.checkout.root.to_string_lossy();
        let resolver = Resolver::exact(tree.files, &top, &root.folder);
        let mut locator = Locator::new(Some(&self.name), resolver, tree.checkout, tree.overlay);
        if root.feature_sets.is_empty() {
            for chunk in &chunks {
                let targets = chunk.map_or(whole.clone(), |files| {
                    files.iter().map(|file| below(root, file)).collect()
                });
                locator.requirements = chunk.map(<[RepoPath]>::to_vec);
                self.run_once(
                    root,
                    tree.checkout,
                    (&args, &targets),
                    &mut locator,
                    findings,
                )
                .await?;
            }
        } else {
            let built =
                self.build_each_set(root, tree.checkout, tree.is_base(), &args, &mut locator);
            findings.failed |= built.await?;
        }
        let mut placed = locator.finish();
        placed.files.retain(|path, file| {
            // What stops a project tool explains its silence on the other files.
            let stops_it = !self.checks_files_alone() && file.blocker().is_some();
            let is_wanted = matches!(scope, RunScope::Confirm(_))
                || stops_it
                || !self.passes_over(path, tree.checkout);
            self.owns(root, path) && is_wanted
        });
        findings.files.append(&mut placed.files);
        findings.notes.append(&mut placed.notes);
        findings.builds.append(&mut placed.builds);
        findings.left_out += placed.left_out;
        Ok(!chunks.is_empty())
    }

    /// Gives one run's findings to `locator`, and all else that it shows to `findings`.
    async fn run_once(
        &self,
        root: &Root,
        checkout: &Checkout,
        (args, targets): (&[String], &[String]),
        locator: &mut Locator<'_>,
        findings: &mut Findings,
    ) -> Result<(), String> {
        let command = self.command_for(self.program_in(root)?, checkout).await;
        let (reading, ended) = self
            .report((command, self.format), root, checkout, (args, targets))
            .await?;
        let mut explained = false;
        let mut has_errors = false;
        let mut has_tests = false;
        let mut failure = None;
        let mut skipped = 0;
        let mut in_notebooks = Vec::new();
        for part in parallel::ahead(reading) {
            let mut part = part.map_err(|cause| unreadable(&ended, &cause))?;
            explained = explained || part.explains_failure();
            failure = failure.or(part.failure.take());
            skipped += part.skipped;
            if let Some(summary) = part.test_summary.take() {
                findings.test_summary = Some(summary);
            }
            has_tests |= !part.tests.is_empty();
            for (name, outcome) in std::mem::take(&mut part.tests) {
                let name = format!("{}/{name}", root.folder);
                findings
                    .tests
                    .insert(name.trim_start_matches('/').to_owned(), outcome);
            }
            for finding in &mut part.findings {
                self.classify(finding);
                // Under a command of the user's own, a denied lint ends the build.
                let is_denied = self.format == Format::Clippy
                    && finding.severity == Severity::High
                    && (self.spec.compiler_args.is_empty() || self.has_own_command());
                has_errors |= finding.blocker || is_denied;
            }
            if self.format == Format::Ruff {
                in_notebooks.extend(
                    part.findings
                        .extract_if(.., |finding| finding.cell.is_some()),
                );
            }
            locator.add(part);
        }
        findings.failed |= !ended.succeeded();
        if has_tests && !explained && !ended.succeeded() {
            // Every test passed, and a plugin failed the run, as one for coverage may.
            findings
                .tests
                .insert(format!("`{}`", self.name), ended.as_test());
        } else if let Some(cause) = failure
            && !has_errors
        {
            return Err(ended.crash(&format!("did not finish ({cause})")));
        } else if !explained {
            self.check_empty_report(&ended, skipped)?;
        }
        self.place_edits_in_cells(root, checkout, args, &mut in_notebooks)
            .await;
        locator.add(Report {
            findings: in_notebooks,
            ..Report::default()
        });
        Ok(())
    }

    /// Gives a finding the rule and the type that the settings name.
    fn classify(&self, finding: &mut RawFinding) {
        finding.kind = self.spec.r#type.unwrap_or(finding.kind);
        if let Some(rule) = self.spec.rule.as_ref()
            && finding.rule == NO_RULE
        {
            finding.rule.clone_from(rule);
        }
    }

    /// Ruff's JSON does not say which cell each edit of a fix is in, and an import may go to
    /// another than the finding's. Its rdjson counts rows through the notebook, so that is asked
    /// for too. Where it cannot be had, only fixes that are surely in their own cell are kept.
    async fn place_edits_in_cells(
        &self,
        root: &Root,
        checkout: &Checkout,
        args: &[String],
        findings: &mut [RawFinding],
    ) {
        let fixable = findings.iter().filter(|finding| finding.fix.is_some());
        let notebooks = Vec::from_iter(BTreeSet::from_iter(
            fixable.map(|finding| finding.path.clone()),
        ));
        let as_rdjson = |word: &String| {
            if word.starts_with("--output-format=") {
                "--output-format=rdjson".to_owned()
            } else {
                word.clone()
            }
        };
        let command: Vec<String> = self.spec.command.iter().map(as_rdjson).collect();
        for chunk in batches::split(&notebooks, args) {
            let run = self
                .report((&command, Format::Rdjson), root, checkout, (args, chunk))
                .await;
            let mut joined: Vec<RawFinding> = run
                .into_iter()
                .flat_map(|(reading, _)| reading)
                .flatten()
                .flat_map(|part| part.findings)
                .collect();
            for finding in findings.iter_mut() {
                let is_it = |other: &RawFinding| {
                    (&other.path, &other.rule, &other.message)
                        == (&finding.path, &finding.rule, &finding.message)
                };
                let Some(other) = joined.iter().position(is_it).map(|at| joined.remove(at)) else {
                    continue;
                };
                if let (Some(fix), Some(in_rows)) = (&mut finding.fix, other.fix) {
                    fix.edits = in_rows.edits;
                    finding.start = other.start;
                    finding.end = other.end;
                    finding.quotes = other.quotes;
                }
            }
        }
    }

    /// Lets a tool that has no report rewrite the checkout, and takes the difference for one.
    /// It cannot share the checkout with other tools, so it lays the overlay itself.
    pub async fn rewrite(
        &self,
        checkout: &Checkout,
        overlay: &Overlay,
        scope: RunScope<'_>,
    ) -> anyhow::Result<Result<Findings, String>> {
        let files: BTreeSet<&RepoPath> = match scope {
            RunScope::Whole => checkout.files.iter().chain(overlay.keys()).collect(),
            RunScope::Files(files) | RunScope::Confirm(files) => files.iter().collect(),
        };
        // A run in an outer folder may rewrite the files of a project that is not its own.
        let at_risk = |path: &&RepoPath| {
            (self.globs.is_empty() || self.globs.is_match(path.as_str()))
                && overlay.get(path).is_none_or(Text::exists)
        };
        let files: Vec<RepoPath> = files.into_iter().filter(at_risk).cloned().collect();
        let mut applied = checkout.apply_overlay(overlay).await?;
        applied.give_up(&files)?;
        // It would also get there first, so with several projects each is given its own files.
        let own: Vec<RepoPath> = files
            .iter()
            .filter(|path| self.applies_to(path))
            .cloned()
            .collect();
        let nested =
            self.roots.len() > 1 && self.roots[0].active && self.roots[0].folder.is_empty();
        let scope = if nested && matches!(scope, RunScope::Whole) {
            RunScope::Files(&own)
        } else {
            scope
        };
        let mut findings = match self.run(checkout, &applied, overlay, scope).await {
            Ok(findings) => findings,
            Err(cause) => return Ok(Err(cause)),
        };
        let mut names = locate::Names::default();
        for path in files {
            let before = checkout.text(overlay, &path)?;
            let after = applied.read_back(&path)?;
            if before == after || !self.applies_to(&path) || self.passes_over(&path, checkout) {
                continue;
            }
            let mut finding = RawFinding::unformatted(String::new(), Some(RawEdits::Whole(after)));
            if let Some(rule) = &self.spec.rule {
                finding = finding.rewritten_by(&self.name, rule);
            }
            self.classify(&mut finding);
            let signals = locate::signals(&self.name, &path, &before, vec![finding], &mut names);
            let file = FileFindings {
                signals: signals.into_iter().map(Arc::new).collect(),
                unread: None,
            };
            findings.files.insert(path, Arc::new(file));
        }
        Ok(Ok(findings))
    }
}

/// `./` keeps a file that is named like an option a file.
fn below(root: &Root, file: &RepoPath) -> String {
    format!(
        "./{}",
        file.as_str()[root.folder.len()..].trim_start_matches('/')
    )
}
