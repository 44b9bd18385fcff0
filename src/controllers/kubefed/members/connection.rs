//! Builds a client from a KubeFedCluster and its token.

use std::{sync::Arc, time::Duration};

use hyper_util::rt::TokioExecutor;
use kube::client::{Body, ConfigExt};
use rustls::{
    CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::CryptoProvider,
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};

use crate::api::kubefed::core::{KubeFedClusterSpec, TlsValidation};

/// Why no client can be made. It never quotes the token or the proxy's URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("spec.apiEndpoint is not an http(s) URL or host[:port]")]
    Endpoint,
    #[error("spec.caBundle holds no usable PEM certificate")]
    CaBundle,
    #[error("spec.proxyURL is not an http, https or socks5 URL")]
    Proxy,
    #[error("the Secret's token is empty or has characters that a bearer token cannot have")]
    Token,
    #[error("spec.disabledTLSValidations other than * needs spec.caBundle, and does not work with spec.proxyURL")]
    PartialValidation,
    #[error("cannot make a client: {0}")]
    Client(#[from] Box<kube::Error>),
}

pub fn connect(spec: &KubeFedClusterSpec, token: &[u8]) -> Result<kube::Client, Unusable> {
    crate::tls::install_provider();
    let mut config = kube::Config::new(endpoint(&spec.api_endpoint).ok_or(Unusable::Endpoint)?);
    // A token saved from a file often ends in a newline.
    let token = token.trim_ascii();
    if token.is_empty() || !token.iter().all(u8::is_ascii_graphic) {
        return Err(Unusable::Token);
    }
    config.auth_info.token = Some(String::from_utf8_lossy(token).into_owned().into());
    config.connect_timeout = Some(Duration::from_secs(10));
    config.default_retry = false;
    if let Some(proxy) = spec.proxy_url.as_deref().filter(|proxy| !proxy.is_empty()) {
        let known = |url: &http::Uri| matches!(url.scheme_str(), Some("http" | "https" | "socks5"));
        config.proxy_url = Some(proxy.parse().ok().filter(known).ok_or(Unusable::Proxy)?);
    }
    if let Some(bundle) = spec.ca_bundle.as_ref().filter(|bundle| !bundle.0.is_empty()) {
        let roots: Vec<_> = CertificateDer::pem_slice_iter(&bundle.0).flatten().map(|der| der.to_vec()).collect();
        config.root_cert = Some(Some(roots).filter(|roots| !roots.is_empty()).ok_or(Unusable::CaBundle)?);
    }
    let skipped = &spec.disabled_tls_validations;
    config.accept_invalid_certs = skipped.contains(&TlsValidation::All);
    if skipped.is_empty() || config.accept_invalid_certs {
        Ok(kube::Client::try_from(config).map_err(Box::new)?)
    } else {
        lenient_client(&config, skipped)
    }
}

fn endpoint(text: &str) -> Option<http::Uri> {
    let text = text.trim();
    let url: http::Uri = if text.contains("://") { text.parse() } else { format!("https://{text}").parse() }.ok()?;
    let plain_host = url.authority().is_some_and(|host| !host.host().is_empty() && !host.as_str().contains('@'));
    (plain_host && matches!(url.scheme_str(), Some("http" | "https"))).then_some(url)
}

/// Builds a client that skips only some certificate checks. kube's own client can skip only all of them or none.
fn lenient_client(config: &kube::Config, skipped: &[TlsValidation]) -> Result<kube::Client, Unusable> {
    let roots = config.root_cert.as_ref().filter(|_| config.proxy_url.is_none()).ok_or(Unusable::PartialValidation)?;
    let mut tls = config.rustls_client_config().map_err(Box::new)?;
    let verifier = Lenient::new(roots, skipped, tls.crypto_provider())?;
    tls.dangerous().set_certificate_verifier(Arc::new(verifier));
    let connector =
        hyper_rustls::HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1().build();
    let service = tower::ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer().map_err(Box::new)?)
        .map_err(tower::BoxError::from)
        .service(hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build::<_, Body>(connector));
    Ok(kube::Client::new(service, &config.default_namespace))
}

/// Always verifies the certificate chain, but skips the name or validity checks as configured.
#[derive(Debug)]
struct Lenient {
    strict: Arc<WebPkiServerVerifier>,
    skipped: Vec<TlsValidation>,
}

impl Lenient {
    fn new(roots: &[Vec<u8>], skipped: &[TlsValidation], provider: &Arc<CryptoProvider>) -> Result<Self, Unusable> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().map(|der| CertificateDer::from(der.as_slice())));
        let strict = WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone()).build();
        Ok(Self { strict: strict.map_err(|_| Unusable::CaBundle)?, skipped: skipped.into() })
    }
}

impl ServerCertVerifier for Lenient {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::{ExpiredContext, NotValidForName, NotValidForNameContext, NotValidYetContext};
        use rustls::Error::InvalidCertificate;

        let verify = |time| self.strict.verify_server_cert(leaf, intermediates, name, ocsp, time);
        let result = match verify(now) {
            // Dates are checked before signatures, so check again at a time when the certificate was valid.
            Err(InvalidCertificate(
                ExpiredContext { not_after: then, .. } | NotValidYetContext { not_before: then, .. },
            )) if self.skipped.contains(&TlsValidation::ValidityPeriod) => verify(then),
            result => result,
        };
        match result {
            // The name is checked last, so all else has passed.
            Err(InvalidCertificate(NotValidForName | NotValidForNameContext { .. }))
                if self.skipped.contains(&TlsValidation::SubjectName) =>
            {
                Ok(ServerCertVerified::assertion())
            }
            result => result,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.strict.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.strict.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.strict.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use TlsValidation::{SubjectName, ValidityPeriod};
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

    use super::*;

    #[test]
    fn endpoint_may_be_a_url_or_a_host() {
        assert_eq!(endpoint("example.com:6443").unwrap(), "https://example.com:6443/");
        assert_eq!(endpoint(" https://example.com/k8s/c-1 ").unwrap(), "https://example.com/k8s/c-1");
        for text in ["", "ftp://example.com", "https://user:password@example.com", "two words"] {
            assert_eq!(endpoint(text), None, "{text}");
        }
    }

    #[test]
    fn skipping_one_check_skips_no_other() {
        crate::tls::install_provider();
        let authority = || {
            let mut params = CertificateParams::default();
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
        };
        let (ours, stranger) = (authority(), authority());
        let accepts = |issuer: &CertifiedIssuer<KeyPair>, name: &str, until, skipped: &[TlsValidation]| {
            let mut params = CertificateParams::new([name.to_owned()]).unwrap();
            params.not_after = rcgen::date_time_ymd(until, 1, 1);
            let leaf = params.signed_by(&KeyPair::generate().unwrap(), issuer).unwrap();
            let verifier =
                Lenient::new(&[ours.der().to_vec()], skipped, CryptoProvider::get_default().unwrap()).unwrap();
            verifier.verify_server_cert(leaf.der(), &[], &"member".try_into().unwrap(), &[], UnixTime::now()).is_ok()
        };
        assert!(accepts(&ours, "other", 4000, &[SubjectName]));
        assert!(accepts(&ours, "member", 2001, &[ValidityPeriod]));
        assert!(accepts(&ours, "other", 2001, &[SubjectName, ValidityPeriod]));
        assert!(!accepts(&ours, "other", 2001, &[SubjectName]));
        assert!(!accepts(&ours, "other", 2001, &[ValidityPeriod]));
        assert!(!accepts(&stranger, "other", 2001, &[SubjectName, ValidityPeriod]));
    }
}
