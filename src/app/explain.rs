//! What a rule is about, from the best source that there is.

use crate::app::workspace::Workspace;
use crate::domain::signal::Signal;
use crate::domain::text::markdown::paragraphs;

/// The report's own help, or else the tool's, or else our hint for the rule; and its page.
pub async fn explain(workspace: &Workspace, signal: &Signal) -> String {
    let mut message = signal.help().map(String::from);
    if let Some(tool) = workspace.checker.tool(&signal.tool)
        && message.is_none()
    {
        message = tool.explain(&signal.rule).await;
    }
    let hint = || {
        Some(
            workspace
                .model()
                .ok()?
                .prompts
                .hint(&signal.tool, &signal.rule)?
                .to_owned(),
        )
    };
    let message = message.or_else(hint).unwrap_or_else(|| {
        format!(
            "{} gives no explanation of {} beyond its message:\n\n{}",
            signal.tool, signal.rule, signal.message
        )
    });
    paragraphs([
        message,
        signal.url.as_deref().unwrap_or_default().to_owned(),
    ])
}
