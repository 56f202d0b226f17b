//! Tests of the binary, each in a folder of its own.

mod commands;
mod exports;
mod faults;
mod hub;
mod limits;
mod outputs;
mod pictures;
mod release;
mod sandbox;
mod server;
mod views;
