// Reconciles are mostly JSON trees, and glibc's allocator takes a quarter of the operator's time for them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    paddock::cli::paddock::main()
}
