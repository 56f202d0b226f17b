//! The `kinlabel` command: flags become a job of the library, and its result becomes text.

mod commands;
mod flags;
mod progress;
mod server;
mod spelling;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Parser;
use kinlabel::ErrorKind;
use kinlabel_kernels::address_space;

use self::commands::Cli;
use self::spelling::Shell;

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
/// The same as clap's code for wrong usage.
const WRONG_INPUT: u8 = 2;

/// Runs the command line `arguments`, the program's name first, and returns its exit code.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    explain_running_out_of_addresses();
    match cli.command.run() {
        Ok(text) => match io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => FAILURE,
            _ => SUCCESS,
        },
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {}", error.message(&Shell));
            if error.kind() == ErrorKind::Input { WRONG_INPUT } else { FAILURE }
        }
    }
}

/// The library refuses large steps beforehand, but by estimates. This names the limit where they fall short.
fn explain_running_out_of_addresses() {
    if let Some(limit) = address_space::limit() {
        address_space::explain_aborts(format!(
            "error: the run had to stop, most likely because the limit on address space (`ulimit -v`) is {:.2} GB; \
             raise that limit, or use a smaller input\n",
            limit as f64 / 1e9
        ));
    }
}
