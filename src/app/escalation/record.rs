//! A run's settings and its tools' output, as a bundle keeps them: with no secret in them.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::Result;
use regex::regex;
use serde_json::{Value, json};

use super::check::{Outputs, RunChecker};
use crate::domain::escalation::machine::Policy;
use crate::domain::escalation::{Files, Stage};
use crate::domain::text::RepoPath;
use crate::domain::text::secret::{Masker, names_a_secret};
use crate::infra::config::Config;

/// The settings that bear on a run, and a masker that knows the secrets which were in them.
pub fn settings<'a>(
    config: &Config,
    tools: impl Iterator<Item = &'a String>,
    policy: &Policy,
) -> Result<(Value, Masker)> {
    let mut all = json!({
        "escalate": serde_json::to_value(&config.escalate)?,
        "plan": config.plan,
        "scan": config.scan,
        "verify": config.verify,
        "tools": {},
        "agents": {},
    });
    for (name, spec) in tools.filter_map(|name| config.tools.get_key_value(name)) {
        all["tools"][name] = json!(spec);
    }
    for tier in &policy.tiers {
        if tier.name == "llm" {
            all["llm"] = json!(config.llm);
        } else if let Some(spec) = config.agents.get(&tier.name) {
            all["agents"][&tier.name] = json!(spec);
        }
    }
    let mut masker = config.masker();
    // The first pass learns a secret that stands unlabelled in an earlier setting too.
    mask(&mut all.clone(), &mut masker);
    mask(&mut all, &mut masker);
    Ok((all, masker))
}

fn mask(value: &mut Value, masker: &mut Masker) {
    match value {
        Value::String(text) => *text = masker.mask_command(text),
        Value::Array(words) => {
            let mut is_a_secret = false;
            for word in words {
                let text = word.as_str().unwrap_or_default().to_owned();
                if is_a_secret && !text.starts_with('-') {
                    *word = masker.hide(&text).into();
                } else {
                    mask(word, masker);
                }
                is_a_secret = text.starts_with('-') && names_a_secret(&text);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                match field {
                    Value::String(text) if names_a_secret(name) => *text = masker.hide(text),
                    _ => mask(field, masker),
                }
            }
        }
        _ => {}
    }
}

/// Puts on a stage what the tools printed when they checked its files.
pub fn add_outputs(stage: &mut Stage, outputs: &Outputs, checker: &RunChecker, masker: &Masker) {
    let mut masker = masker.clone();
    learn_quoted_files(&mut masker, outputs, checker, &stage.files);
    for (tool, starts) in outputs {
        let mut text = String::new();
        for start in starts {
            let _ = writeln!(text, "$ {}", masker.mask_command(&start.command));
            if !start.folder.is_empty() {
                let _ = writeln!(text, "in {}/", start.folder);
            }
            let code = start
                .exit_code
                .map_or("none".to_owned(), |code| code.to_string());
            let _ = writeln!(text, "exit code: {code}\n{}", start.printed);
        }
        stage
            .tool_output
            .insert(tool.clone(), masker.mask_output(&text));
        let codes = starts.iter().map(|start| start.exit_code).collect();
        stage.report.tool_exit_codes.insert(tool.clone(), codes);
    }
}

/// A traceback may show a secret's value without its name, so the files that it names are read.
fn learn_quoted_files(masker: &mut Masker, outputs: &Outputs, checker: &RunChecker, files: &Files) {
    let checkout = &checker.workspace.checker.checkout;
    let mut paths: BTreeSet<RepoPath> = files.texts.keys().cloned().collect();
    paths.extend(
        checkout
            .files
            .iter()
            .filter(|path| path.file_name().starts_with(".env"))
            .cloned(),
    );
    for start in outputs.values().flatten() {
        let names = regex!(r"[\w./-]+\.\w+").find_iter(&start.printed);
        for name in BTreeSet::from_iter(names.map(|name| name.as_str())) {
            for path in [name.to_owned(), format!("./{}/{name}", start.folder)] {
                paths.extend(
                    RepoPath::new(&path)
                        .ok()
                        .filter(|path| checkout.files.contains(path)),
                );
            }
        }
    }
    for path in paths {
        // One that is too large to read was too large to quote.
        if let Ok(text) = checkout.text(&files.texts, &path) {
            masker.learn_file(&path, &text);
        }
    }
}
