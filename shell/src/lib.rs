//! The trait that front ends drive.
