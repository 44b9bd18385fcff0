//! Output helpers for the subcommands.

pub fn print(text: &str) -> anyhow::Result<()> {
    Ok(crate::cli::output::print(text)?)
}

/// The formats of `--output` for subcommands that can print objects instead of creating them.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ManifestFormat {
    Yaml,
}
