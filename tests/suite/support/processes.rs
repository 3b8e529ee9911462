//! Scripted agents, and processes that a test starts and then watches.

use std::process::{Child, Stdio};

use super::{Repo, terminal::eventually};

impl Repo {
    /// Sets the tiers, each a name and a shell script that gets the prompt's file as `$1`.
    pub fn tiers(self, agents: &[(&str, &str)], more: &str) -> Self {
        let table = |(name, script): &(&str, &str)| {
            format!(
                "agents.{name}.command = ['{}', '{{prompt_file}}']\n",
                self.script(&format!("../{name}"), script)
            )
        };
        let names: Vec<_> = agents.iter().map(|(name, _)| name).collect();
        self.configure(&format!(
            "escalate.tiers = {names:?}\n{more}\n{}",
            agents.iter().map(table).collect::<String>()
        ));
        self
    }

    pub fn start(&self, args: &str) -> Child {
        self.command(env!("CARGO_BIN_EXE_fixdeck"), args)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    }

    /// Waits for a script to write its process id to `~/pid`.
    pub fn waiting_process(&self) -> String {
        let read = || std::fs::read_to_string(self.root.join("../pid")).unwrap_or_default();
        eventually(|| "a script to start".into(), || read().ends_with('\n'));
        read().trim().to_owned()
    }

    pub fn waits_for_the_end_of(&self, pid: &str) {
        let is_zombie = || {
            std::fs::read_to_string(format!("/proc/{pid}/stat"))
                .is_ok_and(|stat| stat.contains(") Z "))
        };
        eventually(
            || format!("process {pid} to end"),
            || self.exec("sh", &format!("-c 'kill -0 {pid}'")).code != Some(0) || is_zombie(),
        );
    }
}
