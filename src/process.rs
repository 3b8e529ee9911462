//! Runs a child in a process group of its own, with a timeout and capped output.

use std::{ffi::OsStr, io, path::Path, process::Stdio, time::Duration};

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
};

use crate::text::{clip, escape};

const MOST_OUTPUT: u64 = 1 << 30;

pub struct Output {
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// Its last words, for an error message.
    pub fn complaint(&self) -> String {
        let stdout =
            String::from_utf8_lossy(&self.stdout[self.stdout.len().saturating_sub(4096)..]);
        let said = escape::without_colour(if self.stderr.trim().is_empty() {
            &stdout
        } else {
            &self.stderr
        });
        let lines: Vec<&str> = said
            .lines()
            .filter(|line| !line.trim().is_empty() && !line.starts_with("hint:"))
            .collect();
        let first_error = lines
            .iter()
            .position(|line| line.starts_with("error"))
            .unwrap_or(lines.len());
        let last = &lines[first_error.min(lines.len().saturating_sub(4))..];
        clip(&escape::one_line(&last.join(" ")), 500)
    }

    pub fn status(&self) -> String {
        self.code.map_or_else(
            || "was ended by a signal".to_owned(),
            |code| format!("exited with status {code}"),
        )
    }
}

pub struct Job {
    pub command: Command,
    pub input: Option<Vec<u8>>,
    pub timeout: Duration,
    /// Stays in our process group, so that it can ask for a password on the terminal.
    pub attended: bool,
    /// Ends with us even if we are killed, as something that spends money should.
    pub tethered: bool,
    /// Takes its output as it comes, in place of the result.
    pub watch: Option<Watch>,
}

pub type Watch = std::sync::Arc<dyn Fn(&[u8]) + Send + Sync>;

/// Ends the child's whole group when the work that waits for it is cancelled.
struct Running(Box<dyn ChildWrapper>);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.start_kill();
    }
}

impl Job {
    pub fn new(program: impl AsRef<OsStr>, folder: &Path) -> Self {
        let mut command = Command::new(program);
        command.current_dir(folder);
        // Inside a git hook these would point a child at the user's index.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"] {
            command.env_remove(variable);
        }
        Self {
            command,
            input: None,
            timeout: Duration::from_secs(900),
            attended: false,
            tethered: false,
            watch: None,
        }
    }

    pub async fn run(self) -> io::Result<Output> {
        let Self {
            mut command,
            input,
            timeout,
            attended,
            tethered,
            watch,
        } = self;
        command.stdin(if input.is_some() {
            Stdio::piped()
        } else {
            Stdio::null()
        });
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let tether = if tethered {
            tether(&mut command)?
        } else {
            None
        };
        let mut command = CommandWrap::from(command);
        if !attended && tether.is_none() {
            #[cfg(unix)]
            command.wrap(process_wrap::tokio::ProcessSession);
            #[cfg(windows)]
            command.wrap(process_wrap::tokio::JobObject);
        }
        let mut child = Running(command.spawn()?);

        let (stdin, stdout, stderr) = (
            child.0.stdin().take(),
            child.0.stdout().take(),
            child.0.stderr().take(),
        );
        let feed = async {
            if let Some((mut stdin, input)) = stdin.zip(input) {
                // A child that stops reading explains itself by its status.
                let _ = stdin.write_all(&input).await;
            }
            Ok(())
        };
        let wait = async {
            let status = child.0.wait().await?;
            // What it left running would hold the pipes open.
            let _ = child.0.start_kill();
            drop(tether);
            Ok(status)
        };
        let all = async {
            tokio::try_join!(
                feed,
                drain(stdout, watch.as_ref()),
                drain(stderr, watch.as_ref()),
                wait
            )
        };
        let late = |_| {
            io::Error::new(
                io::ErrorKind::TimedOut,
                format!("timed out after {} s", timeout.as_secs()),
            )
        };
        let ((), stdout, stderr, status) =
            tokio::time::timeout(timeout, all).await.map_err(late)??;
        Ok(Output {
            code: status.code(),
            stdout,
            stderr: String::from_utf8_lossy(&stderr).into_owned(),
        })
    }
}

/// Puts the command in the group of a shell that waits on a pipe from us. When the pipe closes,
/// because we drop it or because we die, the shell kills the group.
#[cfg(unix)]
fn tether(command: &mut Command) -> io::Result<Option<tokio::process::Child>> {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", "read _; kill -KILL 0"])
        .env_clear()
        .process_group(0);
    let shell = shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    command.process_group(shell.id().map_or(0, u32::cast_signed));
    Ok(Some(shell))
}

/// A job object ends with its owner already.
#[cfg(not(unix))]
fn tether(_: &mut Command) -> io::Result<Option<tokio::process::Child>> {
    Ok(None)
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, watch: Option<&Watch>) -> io::Result<Vec<u8>> {
    let (Some(watch), mut chunk) = (watch, vec![0; 8192]) else {
        return capped(pipe).await;
    };
    if let Some(mut pipe) = pipe {
        while let read @ 1.. = pipe.read(&mut chunk).await? {
            watch(&chunk[..read]);
        }
    }
    Ok(Vec::new())
}

async fn capped(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(MOST_OUTPUT + 1).read_to_end(&mut bytes).await?;
    }
    if bytes.len() as u64 > MOST_OUTPUT {
        return Err(io::Error::other("printed more than 1 GiB"));
    }
    Ok(bytes)
}
