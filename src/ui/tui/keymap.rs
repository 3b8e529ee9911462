//! The keys in force: the table's, and over them the user's `[keys]`.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use regex::regex;

use super::action::{self, Action};
use crate::infra::config::{self, Keys};

const NAMED: [&str; 15] = [
    "Space",
    "Enter",
    "Esc",
    "Tab",
    "Backspace",
    "Delete",
    "Insert",
    "Home",
    "End",
    "PgUp",
    "PgDn",
    "Up",
    "Down",
    "Left",
    "Right",
];

pub struct Keymap(HashMap<Action, Vec<String>>);

/// A key as the table writes it.
pub fn key_name(key: KeyEvent) -> String {
    match key.code {
        KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::CONTROL) => {
            format!("Ctrl+{}", c.to_ascii_uppercase())
        }
        KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::ALT) => format!("Alt+{c}"),
        KeyCode::Char(' ') => "Space".into(),
        KeyCode::Char(c) => c.to_string(),
        KeyCode::F(number) => format!("F{number}"),
        KeyCode::PageDown => "PgDn".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::BackTab => "Tab".into(),
        other => format!("{other:?}"),
    }
}

/// A key as the user wrote it, in the table's spelling.
fn normalize(key: &str) -> Option<String> {
    match regex!(r"(?i)^(?:(ctrl|alt)[+-])?(.|f\d\d?)$")
        .captures(key)
        .map(|found| {
            (
                found.get(1).map(|held| held.as_str().to_lowercase()),
                found[2].to_owned(),
            )
        }) {
        Some((None, key)) if key == " " => Some("Space".to_owned()),
        Some((None, key)) => Some(if key.chars().count() > 1 {
            key.to_uppercase()
        } else {
            key
        }),
        Some((Some(held), key)) => (key.chars().count() == 1).then(|| {
            if held == "alt" {
                format!("Alt+{key}")
            } else {
                format!("Ctrl+{}", key.to_uppercase())
            }
        }),
        None => NAMED
            .into_iter()
            .find(|name| name.eq_ignore_ascii_case(key))
            .map(String::from),
    }
}

impl Keymap {
    /// A key that the user gives to one action is taken from the one that had it.
    pub fn new(settings: &BTreeMap<String, Keys>) -> Result<Self> {
        let mut keys: HashMap<Action, Vec<String>> = action::all()
            .map(|(binding, _)| {
                (
                    binding.action,
                    binding.keys.split(' ').map(String::from).collect(),
                )
            })
            .collect();
        let mut given = HashMap::new();
        for (name, own) in settings {
            let Some((binding, in_bundles)) =
                action::all().find(|(binding, _)| binding.name == name)
            else {
                let nearest = config::nearest(name, action::all().map(|(binding, _)| binding.name))
                    .unwrap_or_default();
                bail!("unknown key `keys.{name}`; the nearest known one is `keys.{nearest}`");
            };
            let mut normalized = Vec::new();
            for key in match own {
                Keys::One(key) => std::slice::from_ref(key),
                Keys::Several(keys) => keys,
            } {
                let Some(key) = normalize(key) else {
                    bail!(
                        "keys.{name}: {key:?} is no key; write a character, Ctrl+X, Alt+x, F1, or one of {}",
                        NAMED.join(", ")
                    );
                };
                if let Some(other) = given
                    .insert((key.clone(), in_bundles), name)
                    .filter(|other| *other != name)
                {
                    bail!("keys.{name} and keys.{other} both have {key}; give one of them another");
                }
                let other_attempts = action::all().filter(|(_, there)| *there == in_bundles);
                other_attempts.for_each(|(rival, _)| {
                    keys.entry(rival.action)
                        .or_default()
                        .retain(|known| *known != key)
                });
                normalized.push(key);
            }
            keys.insert(binding.action, normalized);
        }
        Ok(Self(keys))
    }

    pub fn keys(&self, action: Action) -> &[String] {
        self.0.get(&action).map_or(&[], Vec::as_slice)
    }

    fn among(&self, key: &str, in_bundles: bool) -> Option<Action> {
        let mut actions = action::all()
            .filter(|(_, there)| *there == in_bundles)
            .map(|(binding, _)| binding.action);
        actions.find(|action| self.keys(*action).iter().any(|known| known == key))
    }

    pub fn action(&self, key: &str) -> Option<Action> {
        self.among(key, false)
    }

    /// In a bundle, the keys for moving keep their meaning.
    pub fn in_bundles(&self, key: &str) -> Option<Action> {
        self.among(key, true).or_else(|| self.action(key))
    }

    /// The key and the word for the footer.
    pub fn hint(&self, action: Action) -> (&str, &'static str) {
        let word = action::all()
            .find(|(binding, _)| binding.action == action)
            .map_or("", |(binding, _)| binding.word);
        (self.keys(action).first().map_or("", String::as_str), word)
    }

    /// One of our own sentences, with each `{action}` in it as that action's key.
    pub fn fill(&self, sentence: &str) -> String {
        let key = |found: &regex::Captures| match action::all()
            .find(|(binding, _)| *binding.name == found[1])
        {
            Some((binding, _)) => self
                .keys(binding.action)
                .first()
                .cloned()
                .unwrap_or_else(|| format!(":{}", binding.name)),
            None => found[0].to_owned(),
        };
        regex!(r"\{([a-z_]+)\}")
            .replace_all(sentence, key)
            .into_owned()
    }
}
