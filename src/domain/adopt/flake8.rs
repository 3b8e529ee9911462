//! flake8's `extend-select` and `extend-ignore`.

use super::ini_file::IniSection;
use super::{Configs, Rewritten};
use crate::domain::edit::{Setting, SettingAction};

const CONFIGS: [(&str, &str); 3] = [
    ("setup.cfg", "[flake8]"),
    ("tox.ini", "[flake8]"),
    (".flake8", ""),
];

pub fn rewrite(setting: &Setting, configs: &Configs) -> Option<Rewritten> {
    let path = configs.find(&CONFIGS).into_iter().next()?;
    let mut section = IniSection::open(&configs.content(&path), "flake8");
    for rule in &setting.rules {
        match &setting.action {
            SettingAction::SwitchOn | SettingAction::Baseline => {
                section.remove("ignore", rule);
                section.remove("extend-ignore", rule);
                let key = if section.has("select") {
                    "select"
                } else {
                    "extend-select"
                };
                section.push(key, rule);
            }
            SettingAction::TurnOff(None) => {
                section.remove("select", rule);
                section.remove("extend-select", rule);
                let key = if section.has("ignore") {
                    "ignore"
                } else {
                    "extend-ignore"
                };
                section.push(key, rule);
            }
            SettingAction::TurnOff(Some(_)) => return None,
        }
    }
    Some(vec![(path, section.content())])
}
