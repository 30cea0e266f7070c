//! Python source to PTX.
