//! The `regimed` command.

fn main() -> std::process::ExitCode {
    regimed::cli::main()
}
