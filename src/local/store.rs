use anyhow::Result;
use redb::{Durability, ReadableTable, TableDefinition};

use super::database::Database;
use super::journal::LocalJournal;
use crate::runtime::Store;

const VALUES: TableDefinition<&str, &[u8]> = TableDefinition::new("checkpoints");

/// The checkpoints of a stream with a local journal.
pub struct LocalStore(Database);

impl LocalStore {
    pub fn beside(journal: &LocalJournal) -> Self {
        Self(Database::new(journal.path().with_file_name("checkpoints.redb")))
    }
}

impl Store for LocalStore {
    fn describe(&self) -> String {
        self.0.path.display().to_string()
    }

    fn keys(&mut self) -> Result<Vec<String>> {
        // Only a write transaction creates the table in a new file.
        self.0.write(Durability::None, |transaction| {
            transaction.open_table(VALUES)?.iter()?.map(|pair| Ok(pair?.0.value().to_owned())).collect()
        })
    }

    fn take(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        self.0.read(|transaction| Ok(transaction.open_table(VALUES)?.get(key)?.map(|value| value.value().to_vec())))
    }

    fn put(&mut self, key: &str, value: Option<&[u8]>) -> Result<()> {
        self.0.write(Durability::None, |transaction| {
            let mut values = transaction.open_table(VALUES)?;
            match value {
                Some(value) => values.insert(key, value)?,
                None => values.remove(key)?,
            };
            Ok(())
        })
    }

    fn sync(&mut self) -> Result<()> {
        self.0.write(Durability::Immediate, |_| Ok(()))
    }
}
