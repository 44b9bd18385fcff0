//! The command lines of our programs. Each module's `main` is that program.
