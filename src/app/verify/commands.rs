//! Tries the user's commands on the base, so that one which can show nothing is known at once.

use anyhow::Result;
use regex::regex;

use crate::app::checker::Checker;
use crate::domain::text::list_some;
use crate::domain::verdict::test_results;
use crate::infra::scratch::Overlay;
use crate::infra::tools::Role;

/// What is wrong with the test command and with `verify.ci_commands`. The latter are slow, so only
/// their programs are looked for.
pub async fn problems(checker: &Checker) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    for tool in checker
        .tools
        .iter()
        .filter(|tool| tool.role == Role::TestCommand)
    {
        let label = tool.label();
        let measured = checker.with_coverage(tool).await?;
        let mut on_base = checker.check_one(measured, &Overlay::new()).await?;
        if on_base.as_ref().is_ok_and(|findings| findings.failed) {
            // It may be the tracer that they cannot bear.
            on_base = checker.check_one(tool, &Overlay::new()).await?;
        }
        match on_base {
            Err(cause) => problems.push(format!(
                "the tests cannot run, so nothing can be delivered until verify.test_command is \
                 mended: {label} {cause}"
            )),
            Ok(findings) => {
                let failures = test_results::failures(&findings);
                if let Some((_, message)) = failures.first_key_value() {
                    let names = list_some(failures.keys(), 2);
                    let message = message.lines().next().unwrap_or_default();
                    let problem = format!(
                        "the tests already fail on the base, and those that fail prove nothing: \
                         {names}: {message}"
                    );
                    problems.push(problem.trim_end_matches([':', ' ']).to_owned());
                } else if test_results::passed(&findings) == Some(0) {
                    problems.push(format!(
                        "{label} runs no test, so it proves nothing; check verify.test_command"
                    ));
                }
            }
        }
    }
    let built_in = regex!(r"^(cd|export|source|set|exit|exec|command|unset|if|for|while|case)$");
    for line in &checker.finder.config.verify.ci_commands {
        if let Some(found) = regex!(r"^\s*([A-Za-z][\w-]*)(\s|$)").captures(line)
            && !built_in.is_match(&found[1])
            && checker.finder.programs.which(&found[1], "").is_none()
        {
            problems.push(format!(
                "`{line}` cannot run, so nothing can be delivered until verify.ci_commands is \
                 mended: {} is not installed",
                &found[1]
            ));
        }
    }
    Ok(problems)
}
