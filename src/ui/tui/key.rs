//! A key, as the terminal reports it and as the settings spell it.

use std::fmt;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use regex::regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Char(char),
    /// Always in upper case.
    Ctrl(char),
    Alt(char),
    F(u8),
    Space,
    Enter,
    Esc,
    Tab,
    Backspace,
    Delete,
    Insert,
    Home,
    End,
    PgUp,
    PgDn,
    Up,
    Down,
    Left,
    Right,
    /// One that nothing can be bound to.
    Other,
}

/// The keys that are spelt as their variant is.
pub const NAMED: [(Key, KeyCode); 15] = [
    (Key::Space, KeyCode::Char(' ')),
    (Key::Enter, KeyCode::Enter),
    (Key::Esc, KeyCode::Esc),
    (Key::Tab, KeyCode::Tab),
    (Key::Backspace, KeyCode::Backspace),
    (Key::Delete, KeyCode::Delete),
    (Key::Insert, KeyCode::Insert),
    (Key::Home, KeyCode::Home),
    (Key::End, KeyCode::End),
    (Key::PgUp, KeyCode::PageUp),
    (Key::PgDn, KeyCode::PageDown),
    (Key::Up, KeyCode::Up),
    (Key::Down, KeyCode::Down),
    (Key::Left, KeyCode::Left),
    (Key::Right, KeyCode::Right),
];

impl Key {
    pub fn of(event: KeyEvent) -> Self {
        match event.code {
            KeyCode::Char(c) if event.modifiers.contains(KeyModifiers::CONTROL) => {
                Self::Ctrl(c.to_ascii_uppercase())
            }
            KeyCode::Char(c) if event.modifiers.contains(KeyModifiers::ALT) => Self::Alt(c),
            KeyCode::Char(c) if c != ' ' => Self::Char(c),
            KeyCode::F(number) => Self::F(number),
            KeyCode::BackTab => Self::Tab,
            code => {
                let named = NAMED.into_iter().find(|(_, known)| *known == code);
                named.map_or(Self::Other, |(key, _)| key)
            }
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        if let Some(found) = regex!(r"(?i)^f(\d\d?)$").captures(name) {
            return found[1].parse().ok().map(Self::F);
        }
        let Some(found) = regex!(r"(?i)^(?:(ctrl)[+-]|(alt)[+-])?(.)$").captures(name) else {
            let mut named = NAMED.into_iter().map(|(key, _)| key);
            return named.find(|key| key.to_string().eq_ignore_ascii_case(name));
        };
        let c = found[3].chars().next()?;
        Some(if found.get(1).is_some() {
            Self::Ctrl(c.to_ascii_uppercase())
        } else if found.get(2).is_some() {
            Self::Alt(c)
        } else if c == ' ' {
            Self::Space
        } else {
            Self::Char(c)
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Char(c) => write!(f, "{c}"),
            Self::Ctrl(c) => write!(f, "Ctrl+{c}"),
            Self::Alt(c) => write!(f, "Alt+{c}"),
            Self::F(number) => write!(f, "F{number}"),
            named => write!(f, "{named:?}"),
        }
    }
}
