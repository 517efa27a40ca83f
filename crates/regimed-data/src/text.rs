//! Text handling that allocates nothing once it is warm.

use std::ops::{Deref, DerefMut};

/// A list of strings that keeps their memory when it is cleared.
#[derive(Clone, Debug, Default)]
pub struct Strings {
    pool: Vec<String>,
    len: usize,
}

impl Strings {
    /// Appends a copy of `text`, and returns it for further edits.
    #[inline]
    pub fn push(&mut self, text: &str) -> &mut String {
        if self.len == self.pool.len() {
            self.pool.push(String::new());
        }
        let slot = &mut self.pool[self.len];
        self.len += 1;
        slot.clear();
        slot.push_str(text);
        slot
    }

    /// Empties the list.
    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl Deref for Strings {
    type Target = [String];

    #[inline]
    fn deref(&self) -> &[String] {
        &self.pool[..self.len]
    }
}

impl DerefMut for Strings {
    #[inline]
    fn deref_mut(&mut self) -> &mut [String] {
        &mut self.pool[..self.len]
    }
}

/// Gives `write` the pieces of `text` as a JSON string.
#[inline]
pub fn quote_json(text: &str, mut write: impl FnMut(&str)) {
    if text.bytes().fold(false, |special, byte| special | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        write(&serde_json::Value::from(text).to_string());
    } else {
        write("\"");
        write(text);
        write("\"");
    }
}
