use std::path::PathBuf;
use std::sync::RwLock;

use anyhow::{Context, Result};
use redb::{Durability, ReadTransaction, ReadableDatabase, WriteTransaction};

/// Nearly every page is written once and read once, so a large cache would only hold memory.
pub const CACHE_BYTES: usize = 8 << 20;

/// A redb file. redb refuses all work after an I/O error, such as a full disk, so the file is opened anew after one.
pub struct Database {
    pub path: PathBuf,
    open: RwLock<Option<redb::Database>>,
}

impl Database {
    pub fn new(path: PathBuf) -> Self {
        Self { path, open: RwLock::new(None) }
    }

    pub fn read<T>(&self, read: impl FnOnce(&ReadTransaction) -> Result<T>) -> Result<T> {
        self.with(|database| read(&database.begin_read()?))
    }

    pub fn write<T>(&self, durability: Durability, write: impl FnOnce(&WriteTransaction) -> Result<T>) -> Result<T> {
        self.with(|database| {
            let mut transaction = database.begin_write()?;
            transaction.set_durability(durability)?;
            let written = write(&transaction)?;
            transaction.commit()?;
            Ok(written)
        })
    }

    fn with<T>(&self, work: impl FnOnce(&redb::Database) -> Result<T>) -> Result<T> {
        let outcome = loop {
            if let Some(database) = &*self.open.read().unwrap() {
                break work(database);
            }
            let mut open = self.open.write().unwrap();
            if open.is_none() {
                let mut builder = redb::Builder::new();
                let database = builder.set_cache_size(CACHE_BYTES).set_check_integrity_on_open(true).create(&self.path);
                *open = Some(database.with_context(|| format!("cannot open {}", self.path.display()))?);
            }
        };
        if outcome.is_err() {
            *self.open.write().unwrap() = None;
        }
        outcome.with_context(|| format!("cannot use {}", self.path.display()))
    }
}
