//! A vector whose indices stay valid across removals.

use std::mem;

enum Entry<T> {
    Full(T),
    /// Holds the next vacant index, so the vacancies form a list.
    Vacant(usize),
}

pub(crate) struct Slab<T> {
    entries: Vec<Entry<T>>,
    next_vacant: usize,
    len: usize,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            next_vacant: 0,
            len: 0,
        }
    }
}

impl<T> Slab<T> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(crate) fn insert(&mut self, value: T) -> usize {
        let key = self.next_vacant;
        if let Some(&Entry::Vacant(next)) = self.entries.get(key) {
            self.entries[key] = Entry::Full(value);
            self.next_vacant = next;
        } else {
            self.entries.push(Entry::Full(value));
            self.next_vacant = key + 1;
        }
        self.len += 1;
        key
    }

    pub(crate) fn get_mut(&mut self, key: usize) -> Option<&mut T> {
        match self.entries.get_mut(key)? {
            Entry::Full(value) => Some(value),
            Entry::Vacant(_) => None,
        }
    }

    pub(crate) fn remove(&mut self, key: usize) -> Option<T> {
        self.get_mut(key)?;
        self.len -= 1;
        let vacant = Entry::Vacant(mem::replace(&mut self.next_vacant, key));
        mem::replace(&mut self.entries[key], vacant).into_value()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Full(value) => Some(value),
            Entry::Vacant(_) => None,
        })
    }

    pub(crate) fn into_values(self) -> impl Iterator<Item = T> {
        self.entries.into_iter().filter_map(Entry::into_value)
    }
}

impl<T> Entry<T> {
    fn into_value(self) -> Option<T> {
        match self {
            Self::Full(value) => Some(value),
            Self::Vacant(_) => None,
        }
    }
}
