//! The terminal's modes. They are restored on every way out, a panic included.

use std::io::{self, Stdout};

use anyhow::{Context, Result, anyhow, bail};
use crossterm::{
    clipboard::CopyToClipboard,
    cursor::Show,
    event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture},
    execute,
    terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode},
};
use ratatui::backend::CrosstermBackend;

use crate::domain::backlog::Draft;
use crate::domain::text::Text;
use crate::infra::config;

pub struct Terminal(pub ratatui::Terminal<CrosstermBackend<io::BufWriter<Stdout>>>);

impl Terminal {
    pub fn open(mouse: bool) -> Result<Self> {
        static HOOK: std::sync::Once = std::sync::Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                restore();
                report(panic);
                // A worker's panic would leave the UI waiting for ever, on a screen that is gone.
                std::process::exit(2);
            }));
        });
        let screen = Self(ratatui::Terminal::new(CrosstermBackend::new(
            io::BufWriter::with_capacity(1 << 16, io::stdout()),
        ))?);
        enable_raw_mode()
            .context("cannot use the terminal; `fixdeck scan` and `fixdeck fix` need none")?;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        if mouse {
            execute!(io::stdout(), EnableMouseCapture)?;
        }
        Ok(screen)
    }

    /// Through the terminal, so that it works over SSH too.
    pub fn copy(&mut self, text: &str) -> Result<()> {
        Ok(execute!(
            self.0.backend_mut(),
            CopyToClipboard::to_clipboard_from(text)
        )?)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    let _ = execute!(
        io::stdout(),
        DisableMouseCapture,
        DisableBracketedPaste,
        LeaveAlternateScreen,
        Show
    );
    let _ = disable_raw_mode();
}

/// Stops our whole job, as the terminal would have, and returns when the shell lets it go on.
pub fn suspend() {
    #[cfg(unix)]
    // SAFETY: `kill` reads and writes none of our memory.
    unsafe {
        libc::kill(0, libc::SIGTSTP);
    }
}

/// Opens a copy of the draft in the user's editor, which has the terminal until it ends.
pub async fn edit_outside(draft: &Draft) -> Result<Text> {
    let line = config::variable_value("VISUAL")
        .or_else(|| config::variable_value("EDITOR"))
        .unwrap_or_else(|| "vi".into());
    let words = shlex::split(&line).unwrap_or_default();
    let (program, args) = words
        .split_first()
        .ok_or_else(|| anyhow!("$EDITOR is {line:?}, which is no command"))?;
    let folder = tempfile::tempdir()?;
    let file = folder.path().join(draft.on.path.file_name());
    tokio::fs::write(&file, draft.text.bytes()).await?;
    let mut command = tokio::process::Command::new(program);
    command.args(args).kill_on_drop(true);
    let name = std::path::Path::new(program)
        .file_stem()
        .unwrap_or_default();
    let line = draft.line + 1;
    let at_line = format!("{}:{line}", file.display());
    match name.to_str().unwrap_or_default() {
        "vi" | "vim" | "nvim" | "gvim" | "nano" | "emacs" | "emacsclient" | "micro" | "kak"
        | "joe" | "mcedit" | "gedit" => command.arg(format!("+{line}")).arg(&file),
        "code" | "codium" | "cursor" => command.args(["--goto", &at_line]),
        "hx" | "helix" | "subl" | "zed" => command.arg(at_line),
        _ => command.arg(&file),
    };
    // Our own stdin may be a report.
    #[cfg(unix)]
    if let Ok(terminal) = std::fs::File::options()
        .read(true)
        .write(true)
        .open("/dev/tty")
    {
        command.stdin(terminal);
    }
    let status = command
        .status()
        .await
        .with_context(|| format!("cannot start the editor `{program}`; set $EDITOR"))?;
    if !status.success() {
        bail!("the editor `{program}` failed ({status}), so nothing was changed");
    }
    // Editors fix line ends and add a final newline unasked, so only the lines are taken.
    let mut lines = Text::new(tokio::fs::read(&file).await?).all_lines();
    if !draft.text.line(draft.text.line_count() - 1).is_empty() {
        lines.pop_if(|last| last.is_empty());
    }
    draft
        .text
        .with_lines(&lines)
        .map_err(|cause| anyhow!("not saved: {cause}"))
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    /// Runs itself again in a pseudo-terminal, and panics there with the screen open.
    #[test]
    fn a_panic_restores_every_mode() {
        if std::env::var_os("PANIC_ON_SCREEN").is_some() {
            let _screen = super::Terminal::open(true).unwrap();
            panic!("on purpose");
        }
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_restores_every_mode"]);
        command.env_clear();
        command.env("PANIC_ON_SCREEN", "1");
        let mut child = pair.slave.spawn_command(command).unwrap();
        drop(pair.slave);
        let mut printed = Vec::new();
        let _ = pair
            .master
            .try_clone_reader()
            .unwrap()
            .read_to_end(&mut printed);
        assert_eq!(child.wait().unwrap().exit_code(), 2);
        let mut parser = vt100::Parser::default();
        parser.process(&printed);
        let screen = parser.screen();
        assert!(screen.contents().contains("on purpose"));
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert!(format!("{:?}", pair.master.get_termios().unwrap().local_flags).contains("ICANON"));
    }
}
