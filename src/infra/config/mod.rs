//! Reads the layers of settings. Each is checked as it is added, so that an error names its source.

pub mod assets;
mod pr_agent;
pub mod review;
mod schema;
mod tool;
pub mod trust;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use toml::{Table, Value};

use crate::domain::id::digest;
use crate::domain::text::list_some;

pub use schema::*;
pub use tool::*;

pub use pr_agent::FILE_NAME as PR_AGENT_FILE_NAME;

pub const FILE_NAME: &str = "fixdeck.toml";
pub const WEBHOOK_SECRET: &str = "FIXDECK_WEBHOOK_SECRET";

/// What the command line adds to the settings.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub file: Option<PathBuf>,
    pub set: Vec<String>,
}

/// A repository's own settings files, as text.
#[derive(Default)]
pub struct RepoFiles {
    pub own: Option<String>,
    pub trusted: bool,
    pub pr_agent: Option<String>,
    /// Where the user's own settings for this one repository are.
    pub personal: Option<PathBuf>,
}

/// The settings, and the warnings that reading them gave.
pub fn load(root: &Path, overrides: &Overrides) -> Result<(Config, Vec<String>)> {
    let own = root.join(FILE_NAME);
    let given = overrides
        .file
        .as_ref()
        .and_then(|file| file.canonicalize().ok());
    let own = match read(&own)? {
        Some(layer) if own.canonicalize().ok() != given => Some(layer),
        _ => None,
    };
    let files = RepoFiles {
        trusted: own
            .as_ref()
            .is_some_and(|text| trust::is_trusted(root, text)),
        pr_agent: read(&root.join(pr_agent::FILE_NAME))?,
        personal: Some(personal_file(root)),
        own,
    };
    load_with(&files, overrides)
}

/// As `load`, for a repository that is not on this disk.
pub fn load_with(files: &RepoFiles, overrides: &Overrides) -> Result<(Config, Vec<String>)> {
    let mut all = users_settings(files.personal.as_deref())?;
    let mut warnings = Vec::new();
    if let Some(text) = &files.pr_agent {
        // It is another program's file, so nothing in it stops us.
        let faults = parse(Path::new(pr_agent::FILE_NAME), text)
            .map(|theirs| add_theirs(&mut all, &theirs, pr_agent::FILE_NAME));
        warnings.extend(
            faults.unwrap_or_else(|error| vec![format!("{error}; it is ignored until then")]),
        );
    }
    if let Some(text) = &files.own {
        let mut layer = parse(Path::new(FILE_NAME), text)?;
        if !files.trusted {
            let restricted = restrict(&all, layer, FILE_NAME)?;
            if !restricted.held_back.is_empty() {
                warnings.push(format!(
                    "{FILE_NAME} names commands or endpoints ({}); they are ignored until you \
                     read the file and run `fixdeck trust`",
                    list_some(&restricted.held_back, 12)
                ));
            }
            layer = restricted.allowed;
        }
        add(&mut all, layer, FILE_NAME)?;
    }
    if let Some(file) = &overrides.file {
        let text = read(file)?.ok_or_else(|| {
            anyhow!(
                "{}: no such file; check the path given to --config",
                file.display()
            )
        })?;
        add(&mut all, parse(file, &text)?, &file.display().to_string())?;
    }
    for (variable, key) in [
        ("OPENAI_BASE_URL", "llm.base_url"),
        ("FIXDECK_MODEL", "llm.model"),
        ("GITHUB_API_URL", "forge.api_url"),
    ] {
        let for_another_forge = key == "forge.api_url"
            && all["forge"]
                .get("kind")
                .is_some_and(|kind| kind.as_str() != Some("github"));
        if let Some(value) = variable_value(variable)
            && !for_another_forge
        {
            add(&mut all, single(key, value.into())?, variable)?;
        }
    }
    if let Some(value) = variable_value("AUTO_APPLY_FORMAT_FIXES") {
        let on = match value.to_lowercase().as_str() {
            "true" | "1" | "yes" | "on" => true,
            "false" | "0" | "no" | "off" => false,
            _ => bail!("AUTO_APPLY_FORMAT_FIXES is {value:?}; set it to true or false"),
        };
        merge(&mut all, single("plan.auto_apply_format_fixes", on.into())?);
    }
    for setting in &overrides.set {
        let (key, value) = setting
            .split_once('=')
            .ok_or_else(|| anyhow!("--set {setting}: write it as KEY=VALUE"))?;
        warnings.extend(set(&mut all, key.trim(), value.trim())?);
    }
    Ok((to_config(all)?, warnings))
}

/// The defaults, the user's settings, and those that they have chosen for one repository.
fn users_settings(personal: Option<&Path>) -> Result<Table> {
    let mut all: Table =
        concat!(include_str!("defaults.toml"), include_str!("tools.toml")).parse()?;
    let everywhere = config_dir().join("config.toml");
    for file in [everywhere.as_path()].into_iter().chain(personal) {
        if let Some(text) = read(file)? {
            add(&mut all, parse(file, &text)?, &file.display().to_string())?;
        }
    }
    Ok(all)
}

/// Outside the repository, so that nothing in it can write this file, and it needs no trust.
fn personal_file(root: &Path) -> PathBuf {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let id = digest([root.as_os_str().as_encoded_bytes()]) & 0xffff_ffff;
    config_dir().join(format!("repositories/{name}-{id:08x}.toml"))
}

/// Saves a setting for this user and this repository, and returns the file.
pub fn save_personal(root: &Path, key: &str, value: Value) -> Result<PathBuf> {
    let file = personal_file(root);
    let mut all = parse(&file, &read(&file)?.unwrap_or_default())?;
    merge(&mut all, single(key, value)?);
    std::fs::create_dir_all(config_dir().join("repositories"))
        .and_then(|()| std::fs::write(&file, all.to_string()))
        .with_context(|| format!("cannot write {}", file.display()))?;
    Ok(file)
}

/// The keys in a repository's settings that apply only once it is trusted.
pub fn keys_needing_trust(root: &Path, text: &str) -> Result<Vec<String>> {
    let all = users_settings(Some(&personal_file(root)))?;
    let layer = parse(Path::new(FILE_NAME), text)?;
    Ok(restrict(&all, layer, FILE_NAME)?.held_back)
}

fn restrict(all: &Table, layer: Table, source: &str) -> Result<trust::Restricted> {
    trust::restrict(all, layer).map_err(|error| anyhow!("{source}: {error}"))
}

/// Adds one setting from the command line. A key of PR-Agent's that we lack is only a warning.
fn set(all: &mut Table, key: &str, value: &str) -> Result<Option<String>> {
    let source = format!("--set {key}");
    let mut with = |value: Value| {
        let layer = single(key, value)?;
        if !pr_agent::is_theirs(key) {
            return add(all, layer, &source).map(|()| None);
        }
        let (settings, unknown) = pr_agent::translate(&layer);
        for setting in settings {
            add(all, single(&setting.key, setting.value)?, &source)?;
        }
        Ok(unknown
            .first()
            .map(|key| format!("{key} has no counterpart in fixdeck, and is ignored")))
    };
    let typed = value
        .parse::<Value>()
        .ok()
        .or_else(|| value.to_lowercase().parse().ok().map(Value::Boolean));
    match typed {
        // `4` is a number, unless the setting is a name.
        Some(typed) => with(typed).or_else(|error| with(value.into()).map_err(|_| error)),
        None => with(value.into()),
    }
}

/// Adds what it can of PR-Agent's settings, and words a warning for the rest.
fn add_theirs(all: &mut Table, theirs: &Table, source: &str) -> Vec<String> {
    let (settings, mut unknown) = pr_agent::translate(theirs);
    let mut warnings = Vec::new();
    for pr_agent::Setting { from, key, value } in settings {
        let added = single(&key, value).and_then(|layer| {
            let source = format!("{source}: {from}");
            let restricted = restrict(all, layer, &source)?;
            if !restricted.held_back.is_empty() {
                unknown.push(from.clone());
            }
            add(all, restricted.allowed, &source)
        });
        warnings.extend(
            added
                .err()
                .map(|error| format!("{error}; it is ignored until then")),
        );
    }
    if !unknown.is_empty() {
        warnings.push(format!(
            "{source}: these keys have no counterpart in fixdeck, and are ignored: {}",
            list_some(&unknown, 12)
        ));
    }
    warnings
}

/// Our names for what a key on the command line sets.
pub fn keys_set_by(key: &str, value: &str) -> Vec<String> {
    if !pr_agent::is_theirs(key) {
        return vec![key.to_owned()];
    }
    let value = value
        .to_lowercase()
        .parse::<Value>()
        .unwrap_or_else(|_| value.into());
    let settings = single(key, value).map(|layer| pr_agent::translate(&layer).0);
    settings
        .unwrap_or_default()
        .into_iter()
        .map(|setting| setting.key)
        .collect()
}

/// A variable that is set and not blank.
pub fn variable_value(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

fn base_dir(variable: &str, below_home: &str) -> PathBuf {
    let given = variable_value(variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    given
        .unwrap_or_else(|| {
            std::env::home_dir()
                .unwrap_or_else(std::env::temp_dir)
                .join(below_home)
        })
        .join("fixdeck")
}

pub fn config_dir() -> PathBuf {
    base_dir("XDG_CONFIG_HOME", ".config")
}

pub fn cache_dir() -> PathBuf {
    base_dir("XDG_CACHE_HOME", ".cache")
}

/// What belongs to no repository on this disk, and must outlive a cleaned cache.
pub fn state_dir() -> PathBuf {
    base_dir("XDG_STATE_HOME", ".local/state")
}

/// A settings file's text, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match std::fs::read(path) {
        Ok(bytes) => {
            let text = String::from_utf8(crate::domain::report::decode(&bytes).into_owned());
            text.map(Some)
                .map_err(|_| anyhow!("{}: it is not UTF-8; save it as UTF-8", path.display()))
        }
        Err(error)
            if matches!(
                error.kind(),
                std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn parse(path: &Path, text: &str) -> Result<Table> {
    text.parse()
        .map_err(|error| anyhow!("{}: {error}Mend the file and run again", path.display()))
}

fn single(key: &str, value: Value) -> Result<Table> {
    let nested = key.trim().rsplit('.').fold(value, |inner, part| {
        Value::Table(Table::from_iter([(part.to_owned(), inner)]))
    });
    Ok(nested.try_into()?)
}

/// Adds a layer, or leaves `all` as it was and says what is wrong with the layer.
fn add(all: &mut Table, layer: Table, source: &str) -> Result<()> {
    let mut merged = all.clone();
    tool::make_room(&mut merged, &layer);
    merge(&mut merged, layer);
    if let Err(error) = to_config(merged.clone()) {
        bail!("{source}: {error}");
    }
    *all = merged;
    Ok(())
}

fn to_config(settings: Table) -> Result<Config> {
    serde_path_to_error::deserialize(settings).map_err(|error| anyhow!(explain(&error)))
}

pub fn merge(into: &mut Table, layer: Table) {
    for (key, value) in layer {
        match (into.get_mut(&key), value) {
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            (_, value) => {
                into.insert(key, value);
            }
        }
    }
}

fn explain(error: &serde_path_to_error::Error<toml::de::Error>) -> String {
    let mut keys = Vec::new();
    for segment in error.path() {
        if let serde_path_to_error::Segment::Map { key } = segment {
            keys.push(key.as_str());
        }
    }
    let cause = error.inner().message().lines().next().unwrap_or_default();
    let names: Vec<&str> = cause.split('`').skip(1).step_by(2).collect();
    if cause.starts_with("unknown field")
        && let Some((unknown, known)) = names.split_first()
    {
        keys.pop_if(|last| last == unknown);
        let table: String = keys.iter().map(|key| format!("{key}.")).collect();
        let nearest = nearest(unknown, known.iter().copied()).unwrap_or_default();
        return format!(
            "unknown key `{table}{unknown}`; the nearest known one is `{table}{nearest}`"
        );
    }
    if keys.is_empty() {
        return cause.to_owned();
    }
    format!("`{}`: {cause}; correct that value", keys.join("."))
}

pub fn nearest<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let wanted = wanted.to_lowercase();
    // The first favours a shared start, and the second few slips.
    let likeness = |name: &str| {
        strsim::jaro_winkler(&wanted, name) + strsim::normalized_damerau_levenshtein(&wanted, name)
    };
    known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
