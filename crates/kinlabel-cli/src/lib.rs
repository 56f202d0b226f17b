//! The `kinlabel` command: flags become a job of the library, and its result becomes text.

mod commands;
mod flags;
mod progress;
mod server;

use std::ffi::OsString;
use std::io::Write;

use clap::Parser;
use kinlabel::ErrorKind;

pub use self::flags::usual_cache;

/// Label a whole collection from a few examples.
#[derive(Parser)]
#[command(name = "kinlabel", bin_name = "kinlabel", version, max_term_width = 110)]
#[command(after_help = "Example:\n  kinlabel classify photos --labels labels.csv --out results")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the command line `arguments`, the program's name first, and returns its exit code.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    match cli.command.run() {
        Ok(text) => match std::io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => 1,
            _ => 0,
        },
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {error}");
            if error.kind() == ErrorKind::Input { 2 } else { 1 }
        }
    }
}
