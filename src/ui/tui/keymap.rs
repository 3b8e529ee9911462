//! The keys in force: the table's, and over them the user's `[keys]`.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail};
use itertools::Itertools;
use regex::regex;

use super::action::{self, Action};
use super::key::{Key, NAMED};
use crate::infra::config::{self, Keys};

pub struct Keymap(HashMap<Action, Vec<Key>>);

/// A key, and a word or two on what it does, for the footer.
pub type Hint = (String, &'static str);

/// The hint for a key that cannot be rebound.
pub fn fixed(key: &str, word: &'static str) -> Hint {
    (key.to_owned(), word)
}

impl Keymap {
    /// A key that the user gives to one action is taken from the one that had it.
    pub fn new(settings: &BTreeMap<String, Keys>) -> Result<Self> {
        let mut keys: HashMap<Action, Vec<Key>> = HashMap::new();
        for (binding, _) in action::all() {
            let own = binding.keys.split(' ').filter_map(Key::parse);
            keys.insert(binding.action, own.collect());
        }
        let mut given = HashMap::new();
        for (name, own) in settings {
            let found = action::all().find(|(binding, _)| binding.name == name);
            let Some((binding, in_bundles)) = found else {
                let names = action::all().map(|(binding, _)| binding.name);
                let nearest = config::nearest(name, names).unwrap_or_default();
                bail!("unknown key `keys.{name}`; the nearest known one is `keys.{nearest}`");
            };
            let spellings = match own {
                Keys::One(key) => std::slice::from_ref(key),
                Keys::Several(keys) => keys,
            };
            let mut own = Vec::new();
            for spelling in spellings {
                let Some(key) = Key::parse(spelling) else {
                    let named = NAMED.iter().map(|(key, _)| key).join(", ");
                    bail!(
                        "keys.{name}: {spelling:?} is no key; write a character, Ctrl+X, Alt+x, \
                         F1, or one of {named}"
                    );
                };
                if let Some(other) = given.insert((key, in_bundles), name)
                    && other != name
                {
                    bail!("keys.{name} and keys.{other} both have {key}; give one of them another");
                }
                for (other, there) in action::all() {
                    if there == in_bundles {
                        keys.entry(other.action)
                            .or_default()
                            .retain(|known| *known != key);
                    }
                }
                own.push(key);
            }
            keys.insert(binding.action, own);
        }
        Ok(Self(keys))
    }

    fn keys(&self, action: Action) -> &[Key] {
        self.0.get(&action).map_or(&[], Vec::as_slice)
    }

    /// All of an action's keys, as the help lists them.
    pub fn label(&self, action: Action) -> String {
        self.keys(action).iter().join(" ")
    }

    fn among(&self, key: Key, in_bundles: bool) -> Option<Action> {
        let mut actions = action::all()
            .filter(|(_, there)| *there == in_bundles)
            .map(|(binding, _)| binding.action);
        actions.find(|action| self.keys(*action).contains(&key))
    }

    pub fn action(&self, key: Key) -> Option<Action> {
        self.among(key, false)
    }

    /// In a bundle, the keys for moving keep their meaning.
    pub fn in_bundles(&self, key: Key) -> Option<Action> {
        self.among(key, true).or_else(|| self.action(key))
    }

    pub fn hint(&self, action: Action) -> Hint {
        self.hint_as(action, action.binding().map_or("", |binding| binding.word))
    }

    /// With another word than the table's.
    pub fn hint_as(&self, action: Action, word: &'static str) -> Hint {
        let key = self.keys(action).first().map(Key::to_string);
        (key.unwrap_or_default(), word)
    }

    pub fn hints(&self, actions: &[Action]) -> Vec<Hint> {
        actions.iter().map(|action| self.hint(*action)).collect()
    }

    /// One of our own sentences, with each `{action}` in it as that action's key.
    pub fn fill(&self, sentence: &str) -> String {
        let key = |found: &regex::Captures| {
            let named = action::all().find(|(binding, _)| *binding.name == found[1]);
            let Some((binding, _)) = named else {
                return found[0].to_owned();
            };
            match self.keys(binding.action).first() {
                Some(key) => key.to_string(),
                None => format!(":{}", binding.name),
            }
        };
        regex!(r"\{([a-z_]+)\}")
            .replace_all(sentence, key)
            .into_owned()
    }
}
