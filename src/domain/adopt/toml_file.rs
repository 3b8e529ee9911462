//! Small changes to a TOML file. Each gives `None` where the file is not as it expects.

use std::ops::Range;

use regex::regex;
use toml_edit::{Array, Document, DocumentMut, Item, Table, Value};

pub struct TomlFile(pub String);

impl TomlFile {
    fn read<T>(&self, keys: &[&str], read: impl FnOnce(&Item) -> Option<T>) -> Option<T> {
        let document = Document::parse(self.0.as_str()).ok()?;
        let mut item = document.as_item();
        for key in keys {
            item = item.get(key)?;
        }
        read(item)
    }

    pub fn has(&self, keys: &[&str]) -> bool {
        self.read(keys, |_| Some(())).is_some()
    }

    pub fn is_true(&self, keys: &[&str]) -> bool {
        self.read(keys, Item::as_bool) == Some(true)
    }

    pub fn string(&self, keys: &[&str]) -> Option<String> {
        self.read(keys, |item| item.as_str().map(str::to_owned))
    }

    /// The strings of a list, each with its place.
    fn items(&self, keys: &[&str]) -> Vec<(String, Range<usize>)> {
        let placed = |value: &Value| Some((value.as_str()?.to_owned(), value.span()?));
        let all = |item: &Item| item.as_array()?.iter().map(placed).collect();
        self.read(keys, all).unwrap_or_default()
    }

    pub fn list(&self, keys: &[&str]) -> Vec<String> {
        self.items(keys).into_iter().map(|(item, _)| item).collect()
    }

    /// Gives a key a value, and makes the tables around it.
    pub fn set(&mut self, keys: &[&str], value: Value) -> Option<()> {
        if let Some(span) = self.read(keys, |item| item.as_value()?.span()) {
            self.0.replace_range(span, value.to_string().trim());
            return Some(());
        }
        let mut document: DocumentMut = self.0.parse().ok()?;
        // Dotted keys that are out of order would be moved.
        if document.to_string().trim_end() != self.0.trim_end() {
            return None;
        }
        let (last, tables) = keys.split_last()?;
        let mut item = document.as_item_mut();
        for key in tables {
            let mut table = Table::new();
            table.set_implicit(true);
            table.set_dotted(item.as_table().is_none_or(Table::is_dotted));
            item = item
                .as_table_like_mut()?
                .entry(key)
                .or_insert(Item::Table(table));
        }
        item.as_table_like_mut()?.insert(last, Item::Value(value));
        self.0 = document.to_string();
        Some(())
    }

    /// Adds a string to a list, in the style of the one before it.
    pub fn push(&mut self, keys: &[&str], new: &str) -> Option<()> {
        let items = self.items(keys);
        if items.iter().any(|(item, _)| item == new) {
            return Some(());
        }
        let Some((_, last)) = items.last() else {
            return self.start_list(keys, new);
        };
        let quote = &self.0[last.start..=last.start];
        let new = format!("{quote}{new}{quote}");
        let line = self.line_around(last);
        let before = &self.0[line.start..last.start];
        let after = &self.0[last.end..line.end];
        if !before.trim().is_empty() || !ends_its_line(after) {
            self.0.insert_str(last.end, &format!(", {new}"));
        } else if after.trim_start().starts_with(',') {
            self.0.insert_str(line.end, &format!("\n{before}{new},"));
        } else {
            self.0.insert_str(line.end, &format!("\n{before}{new}"));
            self.0.insert(last.end, ',');
        }
        Some(())
    }

    fn start_list(&mut self, keys: &[&str], new: &str) -> Option<()> {
        // An empty list may hold comments, and mypy takes one string for a list.
        if let Some(span) = self.read(keys, |item| item.as_array()?.span()) {
            self.0
                .insert_str(span.start + 1, &Value::from(new).to_string());
            return Some(());
        }
        let old = self.string(keys).unwrap_or_default();
        let old = old
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty());
        self.set(keys, Array::from_iter(old.chain([new])).into())
    }

    /// Takes a string out of a list, with its line if it has one to itself. Whether it was there.
    pub fn remove(&mut self, keys: &[&str], old: &str) -> bool {
        let Some((_, span)) = self.items(keys).into_iter().find(|(item, _)| item == old) else {
            return false;
        };
        let line = self.line_around(&span);
        let before = &self.0[line.start..span.start];
        let after = &self.0[span.end..line.end];
        let range = if before.trim().is_empty() && ends_its_line(after) {
            line.start..line.end + 1
        } else if let Some(comma) = regex!(r"^\s*,\s*").find(after) {
            span.start..span.end + comma.end()
        } else {
            let comma = regex!(r",\s*$").find(before).map_or(0, |comma| comma.len());
            span.start - comma..span.end
        };
        self.0.replace_range(range, "");
        true
    }

    fn line_around(&self, span: &Range<usize>) -> Range<usize> {
        let start = self.0[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let end = self.0[span.end..]
            .find('\n')
            .map_or(self.0.len(), |at| span.end + at);
        start..end
    }
}

fn ends_its_line(after: &str) -> bool {
    regex!(r"^\s*,?\s*(#.*)?$").is_match(after)
}
