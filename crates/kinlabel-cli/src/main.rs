fn main() -> std::process::ExitCode {
    kinlabel_cli::run(std::env::args_os()).into()
}
