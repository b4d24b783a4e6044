//! A slab, which is a vector whose keys survive removals, that gives a burst's memory back.

/// How many entries any of the runtime's collections keeps room for once it is idle.
pub(crate) const KEPT_CAPACITY: usize = 16 * 1024;

pub(crate) struct Slab<T> {
    /// Read and edit entries here, but insert and remove them through the methods.
    pub(crate) entries: slab::Slab<T>,
    /// How many keys of `KEPT_CAPACITY` or more are in use. Any one of them prevents shrinking.
    high_keys: usize,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        let (entries, high_keys) = (slab::Slab::new(), 0);
        Self { entries, high_keys }
    }
}

impl<T> Slab<T> {
    pub(crate) fn insert(&mut self, value: T) -> usize {
        let key = self.entries.insert(value);
        self.high_keys += usize::from(key >= KEPT_CAPACITY);
        key
    }

    pub(crate) fn remove(&mut self, key: usize) -> T {
        let value = self.entries.remove(key);
        self.high_keys -= usize::from(key >= KEPT_CAPACITY);
        if self.high_keys == 0 && self.entries.capacity() > 4 * KEPT_CAPACITY {
            self.entries.shrink_to_fit();
        }
        value
    }
}
