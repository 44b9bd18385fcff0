fn main() -> std::process::ExitCode {
    paddock::cli::paddock::main()
}
