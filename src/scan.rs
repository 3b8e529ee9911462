//! Fills a deck: from a run of the repository's tools, or from saved reports.

use std::{
    collections::{BTreeMap, HashSet},
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, bail};

use crate::{
    events::{Event, Events, ToolState},
    ledger::Deck,
    report::{self, Format, Report, paths::Resolver},
    scratch::Overlay,
    signal::{Findings, Signal},
    text::{RepoPath, count, regex, some_of},
    tool::{self, Aim, Tool},
    verdict::matching,
    workspace::{ExtraRules, Outdated, Project, Workspace},
};

const MOST_REPORT_BYTES: u64 = 1 << 30;

/// A saved report's bytes, under the name that the user knows it by.
pub struct Saved {
    name: String,
    bytes: Vec<u8>,
}

struct Imported {
    name: String,
    tool: &'static str,
    format: Format,
    report: Report,
}

pub struct Scanned {
    pub workspace: Workspace,
    pub deck: Deck,
    pub outdated: Outdated,
}

/// Reads the named files, and stdin for `-`.
pub fn read_reports(folder: &Path, paths: &[PathBuf]) -> Result<Vec<Saved>> {
    let read = |path: &PathBuf| {
        let name = if path == Path::new("-") {
            "stdin".to_owned()
        } else {
            path.display().to_string()
        };
        let mut bytes = Vec::new();
        let read = match name.as_str() {
            "stdin" => std::io::stdin()
                .take(MOST_REPORT_BYTES + 1)
                .read_to_end(&mut bytes),
            _ => std::fs::File::open(folder.join(path))
                .or_else(|_| std::fs::File::open(path))
                .and_then(|file| file.take(MOST_REPORT_BYTES + 1).read_to_end(&mut bytes)),
        };
        read.with_context(|| format!("{name}: cannot read this report (check the path; `fixdeck --help` lists the commands)"))?;
        if bytes.len() as u64 > MOST_REPORT_BYTES {
            bail!("{name}: the report is larger than 1 GiB; narrow the tool's rules or paths");
        }
        Ok(Saved { name, bytes })
    };
    paths.iter().map(read).collect()
}

/// `None` for a report that says that all is well.
fn parse(saved: Saved) -> Result<Option<Imported>> {
    let Saved { name, bytes } = saved;
    let bytes = report::decode(&bytes);
    if report::is_clean(&bytes) {
        return Ok(None);
    }
    let (format, tool) = Format::detect(&bytes).ok_or_else(|| {
        anyhow!("{name}: not a report that fixdeck knows, or a cut-off one; save ruff, mypy, bandit or clippy as JSON, or the output of pydocstyle, `ruff format --diff` or `cargo fmt --check`")
    })?;
    let report = format.parse(&bytes, "").map_err(|cause| anyhow!("{name}: cannot read this {tool} report: {cause}; run {tool} again and save all of its output"))?;
    Ok(Some(Imported {
        name,
        tool,
        format,
        report,
    }))
}

/// With no reports, runs the tools.
pub async fn scan(project: Project, reports: Vec<Saved>, events: &Events) -> Result<Scanned> {
    let from_reports = !reports.is_empty();
    let imported: Vec<Imported> = reports
        .into_iter()
        .filter_map(|saved| parse(saved).transpose())
        .collect::<Result<_>>()?;
    let mut extra_rules = ExtraRules::new();
    for import in &imported {
        let rules = import
            .report
            .findings
            .iter()
            .filter(|f| !f.blocker && regex!(r"^[A-Z]+\d+$").is_match(&f.rule));
        extra_rules
            .entry(import.tool.to_owned())
            .or_default()
            .extend(rules.map(|finding| finding.rule.clone()));
    }
    let workspace = project.open(&extra_rules, events).await?;
    let (mut signals, mut tools_run) = (Vec::new(), Vec::new());
    if from_reports {
        events.phase("Reading reports", None);
        for import in imported {
            signals.extend(locate(&workspace, import, events).await?);
        }
    } else {
        for (tool, findings) in run_tools(&workspace, events).await? {
            signals.extend(findings.signals().cloned());
            tools_run.push(tool);
        }
    }
    let mut by_file: BTreeMap<RepoPath, Vec<Arc<Signal>>> = BTreeMap::new();
    let mut seen = HashSet::new();
    for signal in signals.into_iter().filter(|signal| seen.insert(signal.id)) {
        by_file.entry(signal.path.clone()).or_default().push(signal);
    }
    let mut deck = workspace.empty_deck()?;
    for (path, signals) in &by_file {
        deck.add_file(path, &workspace.checker.checkout.base(path)?, signals);
    }
    let outdated = workspace.restore(&mut deck, &tools_run)?;
    // Edits that wait from an earlier session bring their signals along, unless reports say what to work on.
    let queued = deck
        .base_signals()
        .filter(|signal| !from_reports || seen.contains(&signal.id));
    deck.groups = workspace
        .selection
        .queue(queued.cloned(), workspace.config.plan.group_size.get())
        .into();
    Ok(Scanned {
        workspace,
        deck,
        outdated,
    })
}

async fn run_tools(workspace: &Workspace, events: &Events) -> Result<Vec<(String, Arc<Findings>)>> {
    let fitting = workspace
        .checker
        .tools
        .iter()
        .filter(|tool| !tool.evidence_only);
    let (tools, missing): (Vec<&Tool>, Vec<&Tool>) =
        fitting.partition(|tool| tool.program.is_some());
    let names = |tools: &[&Tool]| some_of(tools.iter().map(|tool| &tool.name), 9);
    if tools.is_empty() && missing.is_empty() {
        bail!(
            "no enabled tool has files to check in {}; fixdeck knows Python and Cargo projects, and takes saved reports as arguments",
            workspace.repo.root.display()
        );
    }
    if tools.is_empty() {
        bail!(
            "none of the tools that fit is installed ({}); install one in .venv or on the PATH, or pass a saved report",
            names(&missing)
        );
    }
    if !missing.is_empty() {
        events.warn(format!("not installed, so not run: {}", names(&missing)));
    }
    events.phase("Running tools", Some(tools.len()));
    tools
        .iter()
        .for_each(|tool| events.send(Event::Tool(tool.name.clone(), ToolState::Running)));
    missing
        .iter()
        .for_each(|tool| events.send(Event::Tool(tool.name.clone(), ToolState::Missing)));
    let done = |tool: &Tool, outcome: &crate::check::Outcome| {
        let state = outcome.as_ref().map_or(ToolState::Failed, |findings| {
            ToolState::Found(findings.signals().count())
        });
        events.send(Event::Tool(tool.name.clone(), state));
        events.send(Event::Advance(1));
    };
    let outcomes = workspace
        .checker
        .check_whole(&tools, &Overlay::new(), &done)
        .await?;
    let (mut found, mut failures) = (Vec::new(), Vec::new());
    for (tool, outcome) in tools.iter().zip(outcomes) {
        match outcome {
            Ok(findings) => {
                tell_of_gaps(&tool.name, &findings, events);
                let blocker = findings
                    .signals()
                    .find(|signal| signal.blocker)
                    .filter(|_| !tool.checks_files_alone());
                blocker.inspect(|b| {
                    events.warn(format!(
                        "{} stops at an error in {}, and may have more to say once that is fixed",
                        tool.name,
                        b.place()
                    ))
                });
                found.push((tool.name.clone(), findings));
            }
            Err(cause) => failures.push(format!("{} {cause}", tool.name)),
        }
    }
    if found.is_empty() {
        bail!(
            "{}; mend that, or choose other tools with --tool",
            failures.join("; ")
        );
    }
    failures
        .into_iter()
        .for_each(|failure| events.warn(failure));
    Ok(found)
}

fn tell_of_gaps(source: &str, findings: &Findings, events: &Events) {
    findings
        .notes
        .iter()
        .for_each(|note| events.warn(format!("{source}: {note}")));
    let unread: Vec<String> = findings
        .files
        .iter()
        .filter_map(|(path, file)| Some(format!("{path} ({})", file.unread.as_ref()?)))
        .collect();
    if !unread.is_empty() {
        events.warn(format!("{source}: could not read {}", some_of(unread, 3)));
    }
}

async fn locate(
    workspace: &Workspace,
    import: Imported,
    events: &Events,
) -> Result<Vec<Arc<Signal>>> {
    let Imported {
        name,
        tool,
        format,
        report,
    } = import;
    let checkout = &workspace.checker.checkout;
    let roots = vec![workspace.repo.root.to_string_lossy().replace('\\', "/")];
    let resolver = Resolver {
        files: &checkout.files,
        roots,
        folder: &workspace.repo.folder,
        foreign: true,
    };
    let reported = report.findings.len();
    let findings = tool::signals_of(tool, report, &resolver, checkout, &Overlay::new());
    if reported > 0 && findings.signals().next().is_none() {
        bail!(
            "{name}: {}; run fixdeck in the repository that the report is about, with --worktree for uncommitted files",
            findings.notes.join("; ")
        );
    }
    tell_of_gaps(&name, &findings, events);
    // The other formats quote the source that their fixes apply to. Ruff's does not.
    let fresh = match workspace
        .checker
        .tool(tool)
        .filter(|tool| format == Format::Ruff && tool.program.is_some())
    {
        Some(tool) => {
            let (paths, base): (Vec<_>, _) =
                (findings.files.keys().cloned().collect(), Overlay::new());
            let fresh = tool
                .run(
                    checkout,
                    &checkout.lay(&base).await?,
                    &base,
                    Aim::Confirm(&paths),
                )
                .await;
            fresh
                .inspect_err(|cause| {
                    events.warn(format!(
                        "{name} could not be confirmed: {} {cause}",
                        tool.name
                    ))
                })
                .ok()
        }
        None => None,
    };
    let mut signals = Vec::new();
    for (path, file) in &findings.files {
        let moved_on = file.signals.iter().any(|signal| signal.stale);
        let mut unclaimed = fresh.as_ref().map(|fresh| fresh.in_file(path).to_vec());
        for signal in &file.signals {
            let stale = || {
                Arc::new(Signal {
                    stale: true,
                    fix: None,
                    ..Signal::clone(signal)
                })
            };
            signals.push(match &mut unclaimed {
                Some(fresh) => matching::find(signal, fresh)
                    .filter(|_| !signal.stale)
                    .map_or_else(stale, |index| fresh.remove(index)),
                None if moved_on && signal.fix.is_some() => stale(),
                None => signal.clone(),
            });
        }
    }
    if let stale @ 1.. = signals.iter().filter(|signal| signal.stale).count() {
        events.warn(format!(
            "{name}: {} stale, no longer matching the files; run {tool} again",
            count(stale, "finding")
        ));
    }
    Ok(signals)
}
