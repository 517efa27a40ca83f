use std::sync::{Arc, Mutex, Weak};

/// A list of things that others own. Each leaves the list when its owner drops it.
pub struct Roster<T>(Mutex<Vec<Weak<T>>>);

impl<T> Default for Roster<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Roster<T> {
    pub fn enrol(&self, member: T) -> Arc<T> {
        let member = Arc::new(member);
        let mut members = self.0.lock().unwrap();
        members.retain(|member| member.strong_count() > 0);
        members.push(Arc::downgrade(&member));
        member
    }

    /// The present members, oldest first.
    pub fn members(&self) -> Vec<Arc<T>> {
        self.0.lock().unwrap().iter().filter_map(Weak::upgrade).collect()
    }
}
