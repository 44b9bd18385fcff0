//! The warnings that an API server returns when it accepts a write, such as for an unknown field that it dropped.

use http::{Request, header};
use kube::client::Body;
use kube::core::Status;
use serde_json::Value;

/// The reply to a write.
pub struct Warned {
    pub object: Value,
    pub warnings: Vec<String>,
}

/// The text of the reply, and its warnings. kube's own calls do not give the headers.
pub async fn exchange(kube: &kube::Client, request: Request<Vec<u8>>) -> kube::Result<(String, Vec<String>)> {
    let (head, body) = kube.send(request.map(Body::from)).await?.into_parts();
    let text = String::from_utf8(body.collect_bytes().await?.into()).map_err(kube::Error::FromUtf8)?;
    if !head.status.is_success() {
        let plain = || Status::failure(text.trim(), "").with_code(head.status.as_u16());
        return Err(kube::Error::Api(serde_json::from_str(&text).unwrap_or_else(|_| plain()).boxed()));
    }
    let headers = head.headers.get_all(header::WARNING).into_iter();
    Ok((text, headers.flat_map(|value| quoted_texts(&String::from_utf8_lossy(value.as_bytes()))).collect()))
}

/// A warning reads `299 - "TEXT"`, and a proxy may join several with commas.
fn quoted_texts(header: &str) -> Vec<String> {
    let (mut texts, mut open, mut letters) = (Vec::new(), None::<String>, header.chars());
    while let Some(letter) = letters.next() {
        match (letter, &mut open) {
            ('"', None) => open = Some(String::new()),
            ('"', Some(_)) => texts.extend(open.take()),
            ('\\', Some(text)) => text.extend(letters.next()),
            (_, Some(text)) => text.push(letter),
            (_, None) => {}
        }
    }
    texts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_are_unescaped_and_joined_warnings_are_parted() {
        let header = r#"299 - "unknown field \"spec.x\"", 299 - "a, b", 299 - "cut"#;
        assert_eq!(quoted_texts(header), [r#"unknown field "spec.x""#, "a, b"]);
    }
}
