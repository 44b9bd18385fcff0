//! Issues the webhook's serving certificate, and checks whether an existing one is still valid.
//!
//! Each certificate has its own CA, whose key is discarded after signing.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::CertifiedKey;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const LIFETIME: Duration = DAY.saturating_mul(365);
/// The operator may be down for this long without the certificate running out.
const RENEW_BEFORE: Duration = DAY.saturating_mul(120);
const END_OF_CERTIFICATE: &str = "-----END CERTIFICATE-----";

/// The contents of the webhook's Secret, as PEM. It has no `Debug`, so that the key reaches no log.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Serving {
    pub certificate: String,
    pub key: String,
    /// The authorities that the API server is to trust, newest first.
    pub authorities: String,
}

impl Serving {
    /// Returns these credentials if they are valid for `host` until `RENEW_BEFORE` after `now`, and new ones otherwise.
    /// The previous CA stays trusted, because pods present the old certificate until their volume is refreshed.
    pub fn renewed(self, host: &str, now: UnixTime) -> Result<Self, rcgen::Error> {
        let now = Duration::from_secs(now.as_secs());
        if self.verify(host, now).is_ok() && self.verify(host, now + RENEW_BEFORE).is_ok() {
            return Ok(self);
        }
        let mut issued = Self::issue(host, now)?;
        let newest = self.authorities.split_inclusive(END_OF_CERTIFICATE).next().unwrap_or_default();
        if CertificateDer::from_pem_slice(newest.as_bytes()).is_ok() {
            issued.authorities = format!("{}{newest}\n", issued.authorities);
        }
        Ok(issued)
    }

    fn issue(host: &str, now: Duration) -> Result<Self, rcgen::Error> {
        let params = |names: Vec<String>, subject: String| {
            let mut params = CertificateParams::new(names)?;
            let now = rcgen::date_time_ymd(1970, 1, 1) + now;
            // The API server's clock may be behind ours.
            (params.not_before, params.not_after) = (now - DAY, now + LIFETIME);
            params.distinguished_name.push(DnType::CommonName, subject);
            Ok::<_, rcgen::Error>(params)
        };
        let mut authority = params(Vec::new(), format!("kubefed-admission-webhook-ca@{}", now.as_secs()))?;
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

        let mut server = params(vec![host.to_owned()], "kubefed-admission-webhook".to_owned())?;
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let certificate = server.signed_by(&key, &authority)?.pem();
        Ok(Self { certificate, key: key.serialize_pem(), authorities: authority.pem() })
    }

    /// Checks what the API server will check at the time `at`, and that the key belongs to the certificate.
    fn verify(&self, host: &str, at: Duration) -> anyhow::Result<()> {
        let pair = key_pair(self.certificate.as_bytes(), self.key.as_bytes())?;
        let (certificate, intermediates) = pair.cert.split_first().context("there is no certificate")?;
        let mut roots = RootCertStore::empty();
        for authority in CertificateDer::pem_slice_iter(self.authorities.as_bytes()) {
            roots.add(authority?)?;
        }
        let verifier =
            WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::new(crate::tls::provider())).build()?;
        verifier.verify_server_cert(
            certificate,
            intermediates,
            &ServerName::try_from(host)?,
            &[],
            UnixTime::since_unix_epoch(at),
        )?;
        Ok(())
    }
}

/// Reads a PEM certificate chain and the key that belongs to it.
pub fn key_pair(certificate: &[u8], key: &[u8]) -> anyhow::Result<CertifiedKey> {
    let chain =
        CertificateDer::pem_slice_iter(certificate).collect::<Result<_, _>>().context("the certificate is not PEM")?;
    let key = PrivateKeyDer::from_pem_slice(key).ok().context("the key is not PEM")?;
    Ok(CertifiedKey::from_der(chain, key, &crate::tls::provider())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: &str = "kubefed-admission-webhook.fed.svc";

    fn day(number: u32) -> Duration {
        DAY * (22_000 + number)
    }

    fn on_day(serving: &Serving, number: u32) -> Serving {
        serving.clone().renewed(HOST, UnixTime::since_unix_epoch(day(number))).unwrap()
    }

    #[test]
    fn renewal_comes_early_and_keeps_the_last_certificate_trusted() {
        let first = on_day(&Serving::default(), 0);
        assert!(on_day(&first, 240) == first);
        let second = on_day(&first, 250);
        assert!(second.certificate != first.certificate);
        second.verify(HOST, day(600)).unwrap();
        Serving { authorities: second.authorities.clone(), ..first }.verify(HOST, day(250)).unwrap();
        assert_eq!(on_day(&second, 500).authorities.matches(END_OF_CERTIFICATE).count(), 2);
    }

    #[test]
    fn damaged_credentials_are_replaced() {
        let good = on_day(&Serving::default(), 0);
        let other = Serving::issue("elsewhere.example.com", day(0)).unwrap();
        for damaged in [
            Serving { key: other.key.clone(), ..good.clone() },
            Serving { authorities: "text".into(), ..good.clone() },
            Serving { certificate: String::new(), ..good },
            other,
        ] {
            assert!(damaged.verify(HOST, day(1)).is_err());
            on_day(&damaged, 1).verify(HOST, day(1)).unwrap();
        }
    }
}
