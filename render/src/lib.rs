//! Plain data to MIME bundles.
