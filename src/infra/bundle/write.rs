//! Writes a bundle. It appears whole or not at all.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{ATTEMPTS, FINAL_FILES, METADATA, Manifest, ORIGINALS, TOOL_OUTPUT};
use crate::domain::escalation::{Run, Stage};
use crate::domain::text::diff::unified;
use crate::domain::text::{RepoPath, Text};
use crate::infra::fs::write_file;

/// Starts the name of a folder that is still being written.
pub const UNFINISHED: &str = ".writing-";

/// Writes the run below `parent`, unless it is there already, and returns its folder.
pub fn write(parent: &Path, run: &Run) -> Result<PathBuf> {
    let name = RepoPath::new(&run.name().replace(['/', '\\'], "-")).map_err(anyhow::Error::msg)?;
    let folder = name.under(parent);
    let unfinished = parent.join(format!("{UNFINISHED}{name}"));
    let all = || -> Result<()> {
        if !folder.exists() {
            let _ = std::fs::remove_dir_all(&unfinished);
            std::fs::create_dir_all(&unfinished)?;
            Writer(&unfinished).run(run)?;
            std::fs::rename(&unfinished, &folder)?;
        }
        Ok(())
    };
    all().with_context(|| {
        format!(
            "cannot write the bundle {}; check escalate.quarantine_dir",
            folder.display()
        )
    })?;
    Ok(folder)
}

struct Writer<'a>(&'a Path);

impl Writer<'_> {
    fn file(&self, name: &str, text: &Text) -> Result<()> {
        write_file(
            self.0,
            &RepoPath::new(name).map_err(anyhow::Error::msg)?,
            text,
        )
    }

    fn json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.file(
            name,
            &Text::new(serde_json::to_string_pretty(value)? + "\n"),
        )
    }

    fn run(&self, run: &Run) -> Result<()> {
        // A bundle inside the repository must not become part of the next run's files.
        self.file(".gitignore", &Text::new("*\n"))?;
        self.json(METADATA, &run.metadata)?;
        self.json(ATTEMPTS, &run.attempts().collect::<Vec<_>>())?;
        std::fs::create_dir_all(self.0.join(FINAL_FILES))?;
        std::fs::create_dir_all(self.0.join(ORIGINALS))?;
        for (path, original) in &run.originals {
            self.file(&format!("{ORIGINALS}/{path}"), original)?;
            self.file(
                &format!("{FINAL_FILES}/{path}"),
                &run.best()
                    .map_or(original.clone(), |best| run.text(best, path)),
            )?;
        }
        run.stages
            .iter()
            .try_for_each(|stage| self.stage(run, stage))
    }

    fn stage(&self, run: &Run, stage: &Stage) -> Result<()> {
        self.json(
            &format!("error_report_attempt_{}.json", stage.label),
            &stage.report,
        )?;
        for (tool, printed) in &stage.tool_output {
            // A tool's name comes from the settings, and may be any text.
            let tool = tool.replace(['/', '\\', ':', '\0'], "-");
            let name = format!("{TOOL_OUTPUT}/{}/{tool}.txt", stage.label);
            self.file(&name, &Text::new(printed.as_str()))?;
        }
        let Some(before) = run.before(stage) else {
            return Ok(());
        };
        let folder = format!("attempts/{}", stage.label);
        let mut manifest = Manifest {
            attempt: stage.attempt.clone(),
            executable: stage.files.executable.clone(),
            ..Manifest::default()
        };
        for (path, text) in &stage.files.texts {
            self.file(&format!("{folder}/files/{path}"), text)?;
            if text.exists() {
                &mut manifest.written
            } else {
                &mut manifest.deleted
            }
            .push(path.clone());
        }
        self.json(&format!("{folder}/stage.json"), &manifest)?;
        let patch: String = run
            .changes(before, stage)
            .iter()
            .map(|(path, old, new)| unified(path, old, new, 3))
            .collect();
        let mut texts = vec![("changes.patch", &patch), ("log.txt", &stage.log)];
        if !stage.is_mechanical() {
            texts.push(("prompt.md", &stage.prompt));
        }
        texts.into_iter().try_for_each(|(name, content)| {
            self.file(&format!("{folder}/{name}"), &Text::new(content.as_str()))
        })
    }
}
