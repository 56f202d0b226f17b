//! How an error names an option or a command.

use kinlabel::Spelling;

/// Options and commands as they are typed in a shell.
pub struct Shell;

impl Spelling for Shell {
    fn option(&self, name: &str) -> String {
        format!("--{name}")
    }

    fn option_with(&self, name: &str, value: &str) -> String {
        format!("--{name} {value}")
    }

    fn command(&self, name: &str) -> String {
        format!("`kinlabel {name}`")
    }
}
