//! `adopt`.

use std::{fmt::Write, process::ExitCode};

use anyhow::Result;
use serde_json::{Value, json};

use super::args::AdoptArgs;
use super::progress::Progress;
use super::{fix, print_json, print_text};
use crate::app::adopt::{self, Adopted, Adoption, Rest};
use crate::app::workspace::{Project, RunOptions};
use crate::domain::text::count;
use crate::infra::store::Store;

const MAX_ROWS: usize = 25;

pub async fn run(run_options: RunOptions, args: AdoptArgs, json: bool) -> Result<ExitCode> {
    let project = Project::find(run_options).await?;
    let progress = Progress::start();
    let events = &progress.events;
    let rules: Vec<String> = args
        .rules
        .iter()
        .map(|rule| rule.trim().to_owned())
        .collect();
    if args.dry_run {
        let adoptions = adopt::propose(project, &rules, false, events).await?;
        drop(progress);
        if json {
            return print_json(&with_adoptions(json!({}), &adoptions));
        }
        let mut text = adoptions_text(&adoptions);
        for candidate in adoptions.iter().flat_map(|adoption| &adoption.edits) {
            text += &candidate.diff(3)?;
        }
        return print_text(&text);
    }

    let _lock = Store::open(&project.repo.common_dir)?.lock("decide", "fixdeck adopt")?;
    let adoptions = adopt::propose(project.clone(), &rules, true, events).await?;
    let rest = match (args.suppress_rest, args.baseline_rest) {
        (true, _) => Rest::Suppress,
        (_, true) => Rest::Baseline,
        _ => Rest::Leave,
    };
    let policy = args.approve.policy();
    let Adopted {
        workspace,
        backlog,
        fixed,
        open,
    } = adopt::settle(project, &adoptions, (policy, !args.no_llm, rest), events).await?;
    if open > 0 && policy.is_some() && adoptions.iter().any(|adoption| !adoption.edits.is_empty()) {
        events.warn(format!(
            "{} left, which would fail the check once the rule is on; decide on them with \
             `fixdeck`, or run this again with --suppress-rest or --baseline-rest",
            count(open, "finding")
        ));
    }
    if rest == Rest::Suppress && adoptions.iter().any(|adoption| adoption.by_hand.is_some()) {
        events.warn("commit the config first: until then the tool may object to comments for a rule that is off");
    }
    drop(progress);
    if json {
        print_json(&with_adoptions(
            fix::fixed_json(&workspace, &backlog, &fixed)?,
            &adoptions,
        ))?;
    } else {
        let edits = fix::edits_text(&backlog, &fixed);
        let summary = fix::summary(&backlog, &fixed, workspace.usage());
        print_text(&format!("{edits}\n{}{summary}", adoptions_text(&adoptions)))?;
    }
    fix::status(&fixed)
}

fn with_adoptions(mut all: Value, adoptions: &[Adoption]) -> Value {
    all["rules"] = json!(Vec::from_iter(
        adoptions.iter().flat_map(|adoption| &adoption.rules)
    ));
    all["by_hand"] = json!(Vec::from_iter(
        adoptions.iter().flat_map(|adoption| &adoption.by_hand)
    ));
    all
}

fn adoptions_text(adoptions: &[Adoption]) -> String {
    let mut out = String::new();
    for adoption in adoptions {
        let _ = writeln!(out, "{}", adoption.summary());
        if !adoption.rules.is_empty() {
            let _ = writeln!(out, "  findings  files  safe fix  unsafe fix  rule");
        }
        for rule in adoption.rules.iter().take(MAX_ROWS) {
            let _ = writeln!(
                out,
                "  {:8}  {:5}  {:8}  {:10}  {} {}",
                rule.findings, rule.files, rule.safe_fixes, rule.unsafe_fixes, rule.rule, rule.name
            );
        }
        if adoption.rules.len() > MAX_ROWS {
            let _ = writeln!(
                out,
                "  and {}",
                count(adoption.rules.len() - MAX_ROWS, "more rule")
            );
        }
        if let Some(by_hand) = &adoption.by_hand {
            let _ = writeln!(out, "{by_hand}");
        }
        out.push('\n');
    }
    out
}
