//! The line of each part of a value in its file.

/// Mirrors a value's shape. A field's line is that of its key.
#[derive(Clone, Debug, Default)]
pub struct Mark {
    pub line: usize,
    /// How an unquoted number or boolean was written.
    pub spelling: Option<Box<str>>,
    pub items: Vec<Mark>,
    /// In the order of their keys. A map for each mapping would take more memory than the values do.
    pub fields: Box<[(String, Mark)]>,
}

impl Mark {
    pub fn field(&self, key: &str) -> Option<&Mark> {
        let place = self.fields.binary_search_by(|(other, _)| other.as_str().cmp(key)).ok()?;
        self.fields.get(place).map(|(_, mark)| mark)
    }

    pub fn field_mut(&mut self, key: &str) -> Option<&mut Mark> {
        self.fields.iter_mut().find(|(other, _)| other == key).map(|(_, mark)| mark)
    }

    pub fn rename(&mut self, old: &str, new: &str) {
        self.fields.iter_mut().filter(|(key, _)| key == old).for_each(|(key, _)| *key = new.to_owned());
        self.fields.sort_by(|(one, _), (other, _)| one.cmp(other));
    }
}
