//! The final check: the exact tree that is about to be pushed, against the one that it builds on.

use std::sync::Arc;

use anyhow::Result;

use crate::{
    check::Checker,
    context::syntax::Syntax,
    edit::Composed,
    scratch::Overlay,
    signal::{Severity, Signal},
    text::{count, some_of},
    tool::Tool,
    verdict::{
        hiding::is_tool_config,
        judge::{self, FileTrial},
    },
};

#[derive(Clone, Debug, Default)]
pub struct FinalCheck {
    /// Each tool that ran, with its number of findings before and after.
    pub counts: Vec<(String, usize, usize)>,
    pub unchecked: Vec<String>,
    pub tests: Option<String>,
    pub new: Vec<Arc<Signal>>,
    /// Files that no longer parse, compile or import, and tests that no longer pass.
    pub broken: Vec<String>,
}

impl FinalCheck {
    /// Why the tree should not be pushed. `accepted` says that the user has approved a regression
    /// with open eyes, so that only a broken tree stands in the way.
    pub fn objection(&self, accepted: bool) -> Option<String> {
        let grave = self
            .new
            .iter()
            .find(|signal| signal.severity <= Severity::High)
            .filter(|_| !accepted);
        self.broken.first().cloned().or_else(|| {
            Some(format!(
                "together the edits bring a new finding: {}",
                grave?.words()
            ))
        })
    }

    pub fn summary(&self) -> String {
        let tools = some_of(self.counts.iter().map(|(tool, ..)| tool), 9);
        let result = match (self.broken.is_empty(), self.new.len()) {
            _ if self.counts.is_empty() => "no tool could be run".to_owned(),
            (false, _) => format!("{tools}: failed"),
            (true, 0) => format!("{tools}: nothing new"),
            (true, new) => format!("{tools}: {}", count(new, "new finding")),
        };
        let tests = self
            .tests
            .clone()
            .unwrap_or_else(|| "tests not run".to_owned());
        [result]
            .into_iter()
            .chain(self.unchecked.iter().cloned())
            .chain([tests])
            .collect::<Vec<_>>()
            .join("; ")
    }
}

pub async fn final_check(checker: &Checker, overlay: &Overlay) -> Result<FinalCheck> {
    let mut check = FinalCheck::default();
    let (mut trials, mut bases) = (Vec::new(), Overlay::new());
    for (path, text) in overlay {
        let base = checker.checkout.base(path)?;
        let [before, after] = Composed::rewriting(path, &base, text);
        trials.push(FileTrial {
            before,
            after,
            edits: Vec::new(),
        });
        bases.insert(path.clone(), base);
    }
    // A file tool's findings in untouched files can change only with its configuration.
    let everywhere = overlay.keys().any(is_tool_config);
    let concerned = |tool: &&Tool| everywhere || overlay.keys().any(|path| tool.applies_to(path));
    let tools: Vec<&Tool> = checker.tools.iter().filter(concerned).collect();
    let run = async |overlay: &Overlay| match everywhere {
        true => checker.check_whole(&tools, overlay, &|_, _| {}).await,
        false => checker.check(&tools, overlay).await,
    };
    let (before, after) = (run(&bases).await?, run(overlay).await?);
    let mut parsed = std::collections::HashSet::new();
    for ((tool, before), after) in tools.iter().zip(before).zip(after) {
        match (before, after) {
            (Err(_), _) if tool.program.is_none() => {
                check.unchecked.push(format!("{} not installed", tool.name))
            }
            (Err(_), _) => check
                .unchecked
                .push(format!("{} already fails on the base", tool.name)),
            (Ok(_), Err(cause)) => check.broken.push(format!("{} {cause}", tool.name)),
            (Ok(before), Ok(after)) if tool.runs_tests() => {
                match judge::judge_tests(&before.tests, &after.tests, &[]) {
                    Ok(shown) => check.tests = Some(shown),
                    Err((_, cause)) => {
                        check.tests = Some("tests fail".to_owned());
                        check.broken.push(cause);
                    }
                }
            }
            (Ok(before), Ok(after)) => {
                let own: Vec<&FileTrial> = trials
                    .iter()
                    .filter(|trial| tool.applies_to(&trial.after.path))
                    .collect();
                let judgement = judge::judge(
                    &tool.name,
                    &own,
                    &before,
                    &after,
                    everywhere || !tool.checks_files_alone(),
                );
                check.broken.extend(
                    judgement
                        .new
                        .iter()
                        .filter(|signal| signal.blocker)
                        .map(|signal| signal.words()),
                );
                let unread = after.files.iter().filter(|(path, _)| {
                    before
                        .files
                        .get(path)
                        .is_none_or(|file| file.unread.is_none())
                });
                check.broken.extend(unread.filter_map(|(path, file)| {
                    Some(format!(
                        "{} can no longer read {path}: {}",
                        tool.name,
                        file.unread.as_ref()?
                    ))
                }));
                check
                    .new
                    .extend(judgement.new.into_iter().chain(judgement.follow_ups));
                match after
                    .signals()
                    .find(|signal| signal.blocker)
                    .filter(|_| !tool.checks_files_alone() && check.broken.is_empty())
                {
                    Some(blocker) => check.unchecked.push(format!(
                        "{} stops at an earlier error in {}",
                        tool.name,
                        blocker.place()
                    )),
                    None => check.counts.push((
                        tool.name.clone(),
                        before.signals().count(),
                        after.signals().count(),
                    )),
                }
                parsed.extend(own.into_iter().map(|trial| &trial.after.path));
            }
        }
    }
    for trial in trials
        .iter()
        .filter(|trial| !parsed.contains(&trial.after.path))
    {
        let fails = |file: &Composed| {
            Syntax::parse(&file.path, &file.text).is_some_and(|syntax| syntax.has_error())
        };
        check.broken.extend(
            (fails(&trial.after) && !fails(&trial.before))
                .then(|| format!("{} no longer parses", trial.after.path)),
        );
    }
    check
        .broken
        .extend(super::imports::lost(&checker.checkout, overlay)?);
    Ok(check)
}
