//! The state kept across cells.
