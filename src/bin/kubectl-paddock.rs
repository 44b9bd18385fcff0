//! kubectl finds a plugin by this name.

fn main() -> std::process::ExitCode {
    paddock::cli::paddock::main()
}
