use std::sync::{Arc, Mutex, Weak};

/// A list of things that others own. Each leaves the list when its owner drops it.
pub struct WeakList<T>(Mutex<Vec<Weak<T>>>);

impl<T> Default for WeakList<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> WeakList<T> {
    pub fn add(&self, item: T) -> Arc<T> {
        let item = Arc::new(item);
        let mut items = self.0.lock().unwrap();
        items.retain(|item| item.strong_count() > 0);
        items.push(Arc::downgrade(&item));
        item
    }

    /// The present items, oldest first.
    pub fn items(&self) -> Vec<Arc<T>> {
        self.0.lock().unwrap().iter().filter_map(Weak::upgrade).collect()
    }
}
