use anyhow::Result;

/// Where one unit's checkpoints live.
pub trait Store {
    /// Names the store for an operator.
    fn describe(&self) -> String;
    /// Every key that the store holds.
    fn keys(&mut self) -> Result<Vec<String>>;
    /// The value of one of those keys. Each is asked for at most once.
    fn take(&mut self, key: &str) -> Result<Option<Vec<u8>>>;
    /// Writes a value, or deletes the key.
    fn put(&mut self, key: &str, value: Option<&[u8]>) -> Result<()>;
    /// Waits until all that was put is durable.
    fn sync(&mut self) -> Result<()>;
    /// Sees to it that all that was put will soon be durable.
    fn flush(&mut self) -> Result<()> {
        self.sync()
    }

    /// The size of the largest value that it is sure to take.
    fn value_bytes(&self) -> usize {
        usize::MAX
    }

    /// Differs in a copy of the store, as on another cluster. The identities of logs that it holds mean nothing there.
    fn id(&self) -> Option<u64> {
        None
    }

    /// Whether the store has lost all it held since the last call, and is ready to be filled again.
    fn reopen_if_emptied(&mut self) -> Result<bool> {
        Ok(false)
    }
}
