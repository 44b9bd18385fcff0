fn main() -> std::process::ExitCode {
    paddock::cli::bundle::main()
}
