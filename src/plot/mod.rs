//! A series and its regimes as one SVG timeline.
