//! A real Gitea on loopback, with the users `bot`, `author` and `maintainer`, and `bot/sample`.

use std::{
    collections::HashMap,
    fs,
    net::{TcpListener, TcpStream},
    os::unix::{fs::MetadataExt, process::CommandExt},
    path::Path,
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};

use super::{Repo, http::request, list, terminal::eventually};

/// Gitea does not run as root.
const NOBODY: u32 = 65_534;
const SETTINGS: &str = "\
RUN_MODE = prod
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
[server]
HTTP_ADDR = 127.0.0.1
DOMAIN = 127.0.0.1
DISABLE_SSH = true
OFFLINE_MODE = true
";

pub struct Gitea {
    pub address: String,
    pub tokens: HashMap<&'static str, String>,
    server: Child,
    _data: tempfile::TempDir,
}

fn command(data: &Path, args: &str) -> Command {
    let mut gitea = Command::new(data.join("gitea"));
    let git = which::which("git").unwrap();
    gitea
        .arg("-c")
        .arg(data.join("app.ini"))
        .args(args.split(' '))
        .current_dir(data)
        .env_clear()
        .env("HOME", data)
        .env("USER", "nobody")
        .env("GITEA_WORK_DIR", data)
        .env(
            "PATH",
            format!("{}:/usr/bin:/bin", git.parent().unwrap().display()),
        )
        .stdin(Stdio::null());
    if data.metadata().unwrap().uid() == NOBODY {
        gitea.uid(NOBODY).gid(NOBODY);
    }
    gitea
}

impl Gitea {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let data = folder.path();
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let settings = format!(
            "{SETTINGS}HTTP_PORT = {}\nROOT_URL = http://{address}/\n",
            address.port()
        );
        fs::write(data.join("app.ini"), settings).unwrap();
        // Where it is installed may be closed to another user.
        let copy = Command::new("cp")
            .arg(super::tools::GITEA.as_ref().unwrap())
            .arg(data)
            .status();
        assert!(copy.unwrap().success());
        if data.metadata().unwrap().uid() == 0 {
            for path in [data, &data.join("app.ini")] {
                std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let run = |args: &str| {
            let done = command(data, args).output().unwrap();
            assert!(done.status.success(), "{args}: {done:?}");
            String::from_utf8(done.stdout).unwrap()
        };
        run("migrate");
        let mut tokens = HashMap::new();
        for user in ["bot", "author", "maintainer"] {
            run(&format!(
                "admin user create --username {user} --email {user}@example.invalid --random-password --must-change-password=false"
            ));
            let printed = run(&format!(
                "admin user generate-access-token --username {user} --scopes all --raw"
            ));
            tokens.insert(user, printed.lines().last().unwrap().to_owned());
        }
        let log = fs::File::create(data.join("web.log")).unwrap();
        let server = command(data, "web")
            .stdout(log)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually(
            || fs::read_to_string(data.join("web.log")).unwrap(),
            || TcpStream::connect(address).is_ok(),
        );
        let gitea = Self {
            address: address.to_string(),
            tokens,
            server,
            _data: folder,
        };
        gitea.api("bot", "POST /user/repos", json!({"name": "sample"}));
        for user in ["author", "maintainer"] {
            gitea.api(
                "bot",
                &format!("PUT collaborators/{user}"),
                json!({"permission": "write"}),
            );
        }
        gitea
    }

    /// A route that does not begin with `/` is the repository's.
    #[track_caller]
    pub fn api(&self, user: &str, line: &str, body: Value) -> Value {
        let (method, route) = line.split_once(' ').unwrap();
        let below = if route.starts_with('/') {
            ""
        } else {
            "/repos/bot/sample/"
        };
        let token = format!("authorization: token {}\r\n", self.tokens[user]);
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let (status, answer) = request(
            &self.address,
            &format!("{method} /api/v1{below}{route}"),
            &token,
            &body,
        );
        assert!(status < 300, "{line}: {answer}");
        serde_json::from_str(&answer).unwrap_or_default()
    }

    #[track_caller]
    pub fn get(&self, route: &str) -> Value {
        self.api("bot", &format!("GET {route}"), Value::Null)
    }

    /// Makes it the repository's `origin`, pushes `main` and `feature`, and acts as `bot`.
    pub fn hosting(&self, repo: Repo) -> Repo {
        let token = &self.tokens["bot"];
        repo.git(&format!(
            "remote set-url origin http://bot:{token}@{}/bot/sample.git",
            self.address
        ));
        repo.git("push -q origin main");
        repo.git("push -q origin feature");
        // Gitea learns of a push in the background.
        eventually(
            || self.get("branches").to_string(),
            || {
                self.get("/repos/bot/sample")["empty"] == false
                    && list(&self.get("branches")).len() == 2
            },
        );
        repo.with("GITEA_TOKEN", token)
    }

    pub fn open_pull(&self) {
        let pull =
            json!({"head": "feature", "base": "main", "title": "Add a mean", "body": "Mine."});
        self.api("author", "POST pulls", pull);
    }

    /// Of the first pull request, in the order of their reviews.
    pub fn line_comments(&self) -> Vec<Value> {
        let mut all = Vec::new();
        for review in list(&self.get("pulls/1/reviews")) {
            all.extend_from_slice(list(
                &self.get(&format!("pulls/1/reviews/{}/comments", review["id"])),
            ));
        }
        all
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
