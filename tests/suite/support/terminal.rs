//! The binary in a pseudo-terminal.

use std::{
    io::{Read, Write},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::Repo;

/// Only a hung test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Terminal {
    parser: Arc<Mutex<vt100::Parser>>,
    /// Every byte that the program has written.
    pub written: Arc<Mutex<Vec<u8>>>,
    keyboard: Box<dyn Write + Send>,
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
}

#[track_caller]
pub fn eventually(what: impl Fn() -> String, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting: {}", what());
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn is_spinner(c: char) -> bool {
    ('\u{2800}'..='\u{28ff}').contains(&c)
}

fn cells(count: u16) -> std::num::NonZeroU16 {
    count.max(2).try_into().unwrap()
}

impl Terminal {
    pub fn open(repo: &Repo, args: &str) -> Self {
        // On a busy machine any tool may end late, and the cursor would start elsewhere.
        let mut args = args.to_owned();
        if !args.contains("ui.wait_for_tools_ms") {
            args += " --set ui.wait_for_tools_ms=600000";
        }
        Self::running(repo, env!("CARGO_BIN_EXE_fixdeck"), &args)
    }

    pub fn running(repo: &Repo, program: &str, args: &str) -> Self {
        let pair = native_pty_system()
            .openpty(PtySize {
                rows: 24,
                cols: 80,
                ..PtySize::default()
            })
            .unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(shlex::split(args).unwrap());
        command.cwd(&repo.root);
        command.env_clear();
        for (name, value) in &repo.env {
            command.env(name, value);
        }
        command.env("TERM", "xterm-256color");
        let child = pair.slave.spawn_command(command).unwrap();
        let parser = Arc::new(Mutex::new(vt100::Parser::new(cells(24), cells(80), 0)));
        let mut reader = pair.master.try_clone_reader().unwrap();
        let shared = parser.clone();
        let written = Arc::new(Mutex::new(Vec::new()));
        let copy = written.clone();
        std::thread::spawn(move || {
            let mut bytes = vec![0; 1 << 16];
            while let Ok(read @ 1..) = reader.read(&mut bytes) {
                copy.lock().unwrap().extend(&bytes[..read]);
                shared.lock().unwrap().process(&bytes[..read]);
            }
        });
        Self {
            parser,
            written,
            keyboard: pair.master.take_writer().unwrap(),
            master: pair.master,
            child,
        }
    }

    pub fn screen(&self) -> vt100::Screen {
        self.parser.lock().unwrap().screen().clone()
    }

    pub fn text(&self) -> String {
        let screen = self.screen();
        screen
            .rows(0, screen.size().1.get())
            .map(|row| row.trim_end().to_owned() + "\n")
            .collect()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub fn sees(&mut self, words: &str) -> &mut Self {
        eventually(
            || format!("{words:?} on\n{}", self.text()),
            || {
                let text = self.text();
                // A decision that is seen is then on disk too.
                let is_saving = text
                    .lines()
                    .next()
                    .is_some_and(|it| it.contains(" saving "));
                text.contains(words) && (!is_saving || words.contains("database"))
            },
        );
        self
    }

    /// The screen, once no spinner turns and it has stopped changing.
    #[track_caller]
    pub fn at_rest(&mut self) -> String {
        self.settled(|text| Some(text).filter(|text| !text.contains(is_spinner)))
    }

    /// The screen with `*` for each spinner, once nothing else changes.
    #[track_caller]
    pub fn still(&mut self) -> String {
        self.settled(|text| Some(text.replace(is_spinner, "*")))
    }

    #[track_caller]
    fn settled(&self, seen: impl Fn(String) -> Option<String>) -> String {
        let mut last = None;
        let mut same = 0;
        let rests = || {
            let now = seen(self.text());
            same = if now.is_some() && now == last {
                same + 1
            } else {
                0
            };
            last = now;
            same > 20
        };
        eventually(|| self.text(), rests);
        last.unwrap()
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.parser
            .lock()
            .unwrap()
            .screen_mut()
            .set_size(cells(rows), cells(cols));
        self.master
            .resize(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .unwrap();
        self
    }

    pub fn signal(&mut self, name: &str) -> &mut Self {
        let line = format!("kill -{name} {}", self.child.process_id().unwrap());
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &line])
                .status()
                .unwrap()
                .success()
        );
        self
    }

    #[track_caller]
    pub fn ends(&mut self) -> u32 {
        let parser = self.parser.clone();
        eventually(
            || parser.lock().unwrap().screen().contents(),
            || self.child.try_wait().unwrap().is_some(),
        );
        self.child.wait().unwrap().exit_code()
    }

    /// Waits until the terminal is as the shell expects it.
    #[track_caller]
    pub fn is_restored(&self) {
        let restored = |screen: vt100::Screen| {
            !screen.alternate_screen()
                && !screen.hide_cursor()
                && !screen.bracketed_paste()
                && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
        };
        eventually(|| "the terminal's modes".into(), || restored(self.screen()));
        assert!(format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON"));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
