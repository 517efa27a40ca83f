use serde::{Deserialize, Serialize};

/// Declares the reasons once, each with its metric label and its explanation.
macro_rules! drop_reasons {
    ($($variant:ident = $label:literal, $explanation:literal;)*) => {
        /// Why a message or a row was not observed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, thiserror::Error)]
        pub enum DropReason {
            $(#[doc = $explanation] #[error($explanation)] $variant,)*
        }

        impl DropReason {
            /// Every reason.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The value of the `reason` label in metrics and replies.
            pub fn label(self) -> &'static str {
                match self {
                    $(Self::$variant => $label,)*
                }
            }
        }
    };
}

drop_reasons! {
    Tombstone = "tombstone", "the message has no value";
    Empty = "empty", "the message is empty";
    NotUtf8 = "not_utf8", "the text is not UTF-8";
    Malformed = "malformed", "the syntax is wrong";
    TooLarge = "too_large", "the input is past a size limit";
    Unselected = "unselected", "the measurement is not selected";
    NoKey = "no_key", "a key field is absent";
    BadTime = "bad_time", "the time is absent, unreadable or implausible";
    NoValues = "no_values", "the row has none of its series' columns";
    Late = "late", "the row is older than one already observed";
    Repeat = "repeat", "the row repeats the time and values of one already observed";
    KeyLimit = "key_limit", "the stream has as many keys as its limit allows";
    ColumnLimit = "column_limit", "the row has more columns than the limit allows";
    Ambiguous = "ambiguous", "several series have the same key";
}

/// A count for each [`DropReason`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DropCounts([u64; DropReason::ALL.len()]);

impl DropCounts {
    /// Counts one drop.
    pub fn add(&mut self, reason: DropReason) {
        self.0[reason as usize] += 1;
    }

    /// The drops for one reason.
    pub fn get(&self, reason: DropReason) -> u64 {
        self.0[reason as usize]
    }

    /// Every reason with its count, zeros included.
    pub fn iter(&self) -> impl Iterator<Item = (DropReason, u64)> {
        DropReason::ALL.iter().copied().zip(self.0)
    }
}
