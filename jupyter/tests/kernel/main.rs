//! The kernel over a toy shell, through its sockets.

mod bad_input;
mod client;
mod protocol;
mod toy;
