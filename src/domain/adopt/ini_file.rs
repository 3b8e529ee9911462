//! Small changes to one section of an INI file.

use std::ops::Range;

use regex::regex;

use crate::domain::text::indent_of;

pub struct IniSection {
    lines: Vec<String>,
    /// The index of its heading.
    heading: usize,
}

impl IniSection {
    /// A section that is missing is added at the end.
    pub fn open(content: &str, name: &str) -> Self {
        let heading = format!("[{name}]");
        let mut content = content.to_owned();
        if !content.lines().any(|line| line.starts_with(&heading)) {
            content = format!("{}\n\n{heading}\n", content.trim_end())
                .trim_start()
                .to_owned();
        }
        let lines: Vec<String> = content.split('\n').map(str::to_owned).collect();
        let heading = lines
            .iter()
            .position(|line| line.starts_with(&heading))
            .unwrap_or(0);
        Self { lines, heading }
    }

    pub fn content(&self) -> String {
        self.lines.join("\n")
    }

    /// Just past its last setting.
    fn end(&self) -> usize {
        let below = self.lines[self.heading + 1..].iter();
        let own: Vec<&String> = below.take_while(|line| !line.starts_with('[')).collect();
        let last = own.iter().rposition(|line| is_filled(line));
        self.heading + 1 + last.map_or(0, |last| last + 1)
    }

    /// The lines of a key and its value.
    fn find(&self, key: &str) -> Option<Range<usize>> {
        let is_it = |index: &usize| {
            let name = self.lines[*index]
                .split(['=', ':'])
                .next()
                .unwrap_or_default();
            name.trim_end().replace('_', "-") == key.replace('_', "-")
        };
        let first = (self.heading + 1..self.end()).find(is_it)?;
        let mut end = first + 1;
        for index in first + 1..self.end() {
            let line = &self.lines[index];
            if is_filled(line) && indent_of(line).is_empty() {
                break;
            }
            if is_filled(line) {
                end = index + 1;
            }
        }
        Some(first..end)
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    pub fn set(&mut self, key: &str, value: &str) {
        let place = self.find(key).unwrap_or(self.end()..self.end());
        self.lines.splice(place, [format!("{key} = {value}")]);
    }

    /// The line of a list's item, and its place in that line.
    fn item(&self, key: &str, item: &str) -> Option<(usize, Range<usize>)> {
        for index in self
            .find(key)?
            .filter(|index| is_filled(&self.lines[*index]))
        {
            let mut words = regex!(r"[\w-]+").find_iter(&self.lines[index]);
            if let Some(word) = words.find(|word| word.as_str() == item) {
                return Some((index, word.range()));
            }
        }
        None
    }

    pub fn push(&mut self, key: &str, item: &str) {
        if self.item(key, item).is_some() {
            return;
        }
        let Some(lines) = self.find(key) else {
            return self.set(key, item);
        };
        let last = &mut self.lines[lines.end - 1];
        last.truncate(last.trim_end().len());
        let had_comma = last.ends_with(',');
        if !last.ends_with([',', '=', ':']) {
            last.push(',');
        }
        if lines.len() == 1 {
            *last += &format!(" {item}");
        } else {
            let line = format!(
                "{}{item}{}",
                indent_of(last),
                if had_comma { "," } else { "" }
            );
            self.lines.insert(lines.end, line);
        }
    }

    /// Whether it was there.
    pub fn remove(&mut self, key: &str, item: &str) -> bool {
        let Some((index, place)) = self.item(key, item) else {
            return false;
        };
        let line = &self.lines[index];
        let after = line[place.end..].trim_start_matches([',', ' ']);
        let mut before = &line[..place.start];
        if after.is_empty() {
            before = before.trim_end_matches([',', ' ', '\t']);
        }
        let rest = format!("{before}{after}");
        if rest.trim().is_empty() {
            self.lines.remove(index);
        } else {
            self.lines[index] = rest;
        }
        true
    }
}

fn is_filled(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';'])
}
