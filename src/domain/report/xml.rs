//! Reads XML into a small tree. No entity but the standard ones is expanded, and nothing is fetched.

use quick_xml::events::{BytesStart, Event};

use super::raw::MAX_NESTING;

#[derive(Default)]
pub struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    pub text: String,
    pub children: Vec<Element>,
}

impl Element {
    fn new(tag: &BytesStart) -> Result<Self, String> {
        let mut element = Self {
            name: tag.local_name().as_ref().to_lowercase(),
            ..Self::default()
        };
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| error.to_string())?;
            let name = attribute.key.as_ref().to_lowercase();
            element.attributes.push((name, unescaped(&attribute.value)));
        }
        Ok(element)
    }

    /// An attribute that is not empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(key, _)| key == name);
        found
            .map(|(_, value)| value.as_str())
            .filter(|value| !value.is_empty())
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.get(name)?.trim().parse().ok()
    }

    pub fn child(&self, name: &str) -> Option<&Element> {
        self.children.iter().find(|child| child.name == name)
    }
}

/// Test runners write characters that XML forbids, which is no reason to refuse the report.
fn unescaped(raw: &str) -> String {
    quick_xml::escape::unescape(raw).map_or_else(|_| raw.to_owned(), String::from)
}

/// The element that `text` opens with, and its length.
pub fn parse(text: &str) -> Result<(Element, usize), String> {
    let mut reader = quick_xml::Reader::from_str(text);
    let mut open: Vec<Element> = Vec::new();
    let invalid = |cause: String| format!("the XML is cut off or not valid: {cause}");
    loop {
        let mut add = |text: &str| open.last_mut().map(|element| element.text.push_str(text));
        let closed = match reader
            .read_event()
            .map_err(|error| invalid(error.to_string()))?
        {
            Event::Start(tag) => {
                if open.len() == MAX_NESTING {
                    return Err(format!("the XML is nested more than {MAX_NESTING} deep"));
                }
                open.push(Element::new(&tag).map_err(invalid)?);
                None
            }
            Event::Empty(tag) => Some(Element::new(&tag).map_err(invalid)?),
            Event::End(_) => open.pop(),
            Event::Text(text) => add(&text.xml10_content()).and(None),
            Event::CData(text) => add(&text.xml10_content()).and(None),
            Event::GeneralRef(name) => {
                add(&unescaped(&format!("&{};", name.into_inner()))).and(None)
            }
            Event::Eof => return Err("the XML is cut off".into()),
            _ => None,
        };
        match (closed, open.last_mut()) {
            (Some(element), Some(parent)) => parent.children.push(element),
            (Some(root), None) => return Ok((root, reader.buffer_position() as usize)),
            (None, _) => {}
        }
    }
}
