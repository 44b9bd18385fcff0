//! Digests, and names that fit Kubernetes' limits.

use sha2::{Digest, Sha256};

/// 128 bits of SHA-256, in hex. Stored in clusters, so it never changes between releases.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}

/// `name` followed by `suffix`. If that exceeds `limit` characters, the end of `name` is replaced by a hash of it.
pub fn shorten(name: &str, suffix: &str, limit: usize) -> String {
    const HASH: usize = 10;
    if name.len() + suffix.len() <= limit {
        return format!("{name}{suffix}");
    }
    let kept: String = name.chars().take(limit.saturating_sub(suffix.len() + HASH + 1)).collect();
    format!("{}-{}{suffix}", kept.trim_end_matches(['-', '.']), &digest(name)[..HASH])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_stay_valid_and_distinct() {
        assert_eq!(shorten("web", "-pool", 63), "web-pool");
        let stem = format!("{}.{}", "a".repeat(46), "b".repeat(40));
        let (one, two) = (shorten(&format!("{stem}1"), "-pool", 63), shorten(&format!("{stem}2"), "-pool", 63));
        assert_ne!(one, two);
        assert!(one.len() <= 63 && one.ends_with("-pool") && !one.contains(".-"), "{one}");
    }
}
