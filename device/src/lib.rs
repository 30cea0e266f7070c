//! One interface to a GPU or the emulator.
