//! Tests of the binary, each in a folder of its own.

mod commands;
mod faults;
mod pictures;
mod release;
mod sandbox;
mod server;
