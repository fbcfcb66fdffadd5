//! The end of what a program printed.

const KEPT_BYTES: usize = 400;

/// Keeps only the last few hundred bytes, however much is added.
#[derive(Default)]
pub struct Tail(Vec<u8>);

impl Tail {
    pub fn add(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        let excess = self.0.len().saturating_sub(KEPT_BYTES);
        self.0.drain(..excess);
    }

    /// The text on one line, without control characters. `None` if it is blank.
    pub fn line(&self) -> Option<String> {
        let text = String::from_utf8_lossy(&self.0).replace(char::is_control, " ");
        let words: Vec<&str> = text.split_whitespace().collect();
        if words.is_empty() { None } else { Some(words.join(" ")) }
    }
}
