//! Many keys: their order, their limits and their snapshots.

mod audio;
mod classification;
mod clock;
mod columns;
mod emitter;
mod engine;
mod lookahead;
mod order;
mod processor;
mod sections;
mod series;
mod snapshot;
mod summary;
mod table;
mod unwritten;

pub use emitter::Emit;
pub use engine::Engine;
pub use series::Series;
pub use summary::{Summary, Totals};
pub use table::ROWS_AHEAD;
