//! Reads the layers of settings. Each is checked as it is added, so that an error names its source.

pub mod assets;
mod schema;
mod tool;
pub mod trust;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use toml::{Table, Value};

pub use schema::*;
pub use tool::*;

use crate::text::regex;

pub const FILE_NAME: &str = "fixdeck.toml";

/// What the command line adds to the settings.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub file: Option<PathBuf>,
    pub set: Vec<String>,
}

/// The settings, and the warnings that reading them gave.
pub fn load(root: &Path, overrides: &Overrides) -> Result<(Config, Vec<String>)> {
    let mut all: Table =
        concat!(include_str!("defaults.toml"), include_str!("tools.toml")).parse()?;
    let mut warnings = Vec::new();
    let user = config_dir().join("config.toml");
    if let Some(text) = read(&user)? {
        add(&mut all, parse(&user, &text)?, &user.display().to_string())?;
    }
    let own = root.join(FILE_NAME);
    let given = overrides
        .file
        .as_ref()
        .and_then(|file| file.canonicalize().ok());
    if let Some(text) = read(&own)?.filter(|_| own.canonicalize().ok() != given) {
        let mut layer = parse(&own, &text)?;
        add(&mut all.clone(), layer.clone(), FILE_NAME)?;
        if !trust::is_trusted(root, &text) {
            let held_back = trust::hold_back(&mut layer);
            warnings.extend((!held_back.is_empty()).then(|| {
                format!("{FILE_NAME} names commands or endpoints ({}); they are ignored until you read the file and run `fixdeck trust`", held_back.join(", "))
            }));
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
        if let Some(value) = variable_value(variable).filter(|_| !for_another_forge) {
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
        let (source, value) = (format!("--set {}", key.trim()), value.trim());
        let bare = single(key, value.into())?;
        match value.parse::<Value>() {
            // `4` is a number, unless the setting is a name.
            Ok(typed) => add(&mut all, single(key, typed)?, &source)
                .or_else(|error| add(&mut all, bare, &source).map_err(|_| error))?,
            Err(_) => add(&mut all, bare, &source)?,
        }
    }
    Ok((all.try_into()?, warnings))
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

/// A settings file's text, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match std::fs::read(path) {
        Ok(bytes) => {
            let text = String::from_utf8(crate::report::decode(&bytes).into_owned());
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
    merge(&mut merged, layer);
    if let Err(error) = merged.clone().try_into::<Config>() {
        bail!("{source}: {}", explain(&error.to_string()));
    }
    *all = merged;
    Ok(())
}

pub fn merge(into: &mut Table, layer: Table) {
    for (key, value) in layer {
        match (into.get_mut(&key), value) {
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            (_, value) => drop(into.insert(key, value)),
        }
    }
}

fn explain(error: &str) -> String {
    let place = regex!(r"(?m)^in `(.*)`")
        .captures(error)
        .map(|found| found[1].to_owned());
    let cause = error.lines().next().unwrap_or_default();
    let names: Vec<&str> = cause.split('`').skip(1).step_by(2).collect();
    match (names.split_first(), place) {
        (Some((unknown, known)), place) if cause.starts_with("unknown field") => {
            let table = place.map(|place| format!("{place}.")).unwrap_or_default();
            let nearest = nearest(unknown, known.iter().copied()).unwrap_or_default();
            format!("unknown key `{table}{unknown}`; the nearest known one is `{table}{nearest}`")
        }
        (_, Some(key)) => format!("`{key}`: {cause}; correct that value"),
        (_, None) => cause.to_owned(),
    }
}

pub fn nearest<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |name: &str| strsim::jaro_winkler(&wanted.to_lowercase(), name);
    known.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
