//! What the verbs print.

pub fn print(text: &str) -> anyhow::Result<()> {
    Ok(crate::cli::output::print(text)?)
}

/// The formats of `--output` on verbs that can print objects in place of creating them.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ManifestFormat {
    Yaml,
}
