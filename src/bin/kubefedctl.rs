fn main() -> std::process::ExitCode {
    paddock::cli::kubefedctl::main()
}
