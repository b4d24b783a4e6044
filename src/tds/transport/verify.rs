//! Which server certificates are accepted.
//!
//! A SQL Server that was given no certificate makes one of X.509 version 1. rustls cannot parse
//! that, not even in the helpers that check a handshake's signature, so they are not used here.

use std::{fmt::Display, sync::Arc};

use rustls::{
    CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key},
    pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime, pem::PemObject},
};

use crate::tds::{Encrypt, Error, ErrorKind, config::Settings};

type Verified<T> = Result<T, rustls::Error>;

pub(super) fn verifier(
    settings: &Settings,
    provider: Arc<CryptoProvider>,
) -> Result<Arc<dyn ServerCertVerifier>, Error> {
    let trusts_any = match settings.encrypt {
        Encrypt::Optional => true,
        Encrypt::Mandatory => settings.trust_certificate,
        Encrypt::Strict => false,
    };
    let pinned = match &settings.certificate_file {
        Some(path) => Some(Pinned::load(path)?),
        None if trusts_any => None,
        None => return system_roots(provider),
    };
    Ok(Arc::new(Explicit {
        pinned,
        algorithms: provider.signature_verification_algorithms,
    }))
}

fn system_roots(provider: Arc<CryptoProvider>) -> Result<Arc<dyn ServerCertVerifier>, Error> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    match WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider).build() {
        Ok(verifier) => Ok(verifier),
        Err(_) => Err(Error::new(
            ErrorKind::Tls,
            format!("this system has no root certificates; {REMEDY}"),
        )),
    }
}

const REMEDY: &str = "to accept that one certificate, add ServerCertificate=<its file>; to accept \
    any, which lets an impostor in, add TrustServerCertificate=true (Encrypt=Strict ignores that)";

/// Explains why a certificate was refused, and what the user can do.
pub(super) fn refusal(problem: &CertificateError) -> String {
    let reason = match problem {
        CertificateError::ApplicationVerificationFailure => {
            return "the server's certificate is not the one that ServerCertificate names"
                .to_owned();
        }
        CertificateError::UnknownIssuer => "no root of this system has signed it".to_owned(),
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            format!("{problem}; HostNameInCertificate sets the name to expect")
        }
        CertificateError::Other(other)
            if matches!(
                other.0.downcast_ref(),
                Some(webpki::Error::UnsupportedCertVersion)
            ) =>
        {
            "it is X.509 version 1, like the one that SQL Server signs for itself".to_owned()
        }
        _ => problem.to_string(),
    };
    format!("the server's certificate is not trusted ({reason}); {REMEDY}")
}

#[derive(Debug)]
struct Pinned {
    certificate: CertificateDer<'static>,
    key: SubjectPublicKeyInfoDer<'static>,
}

impl Pinned {
    /// The file is PEM or DER, as Windows exports either under the same extension.
    fn load(path: &str) -> Result<Self, Error> {
        let fail =
            |why: &dyn Display| Error::config(format_args!("ServerCertificate {path:?}: {why}"));
        let bytes = std::fs::read(path).map_err(|error| fail(&error))?;
        let certificate = CertificateDer::from_pem_slice(&bytes).unwrap_or_else(|_| bytes.into());
        // Unlike the parser for a server's certificate, that for roots takes version 1.
        let key = webpki::anchor_from_trusted_cert(&certificate)
            .map(|anchor| webpki::spki_for_anchor(&anchor))
            .map_err(|_| fail(&"it is not a certificate in PEM or DER"))?;
        Ok(Self { certificate, key })
    }
}

/// Accepts the pinned certificate or, without one, any. In that case the handshake's signature is
/// not checked either: a proof of holding a key says nothing when any key will do.
#[derive(Debug)]
struct Explicit {
    pinned: Option<Pinned>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Explicit {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Verified<ServerCertVerified> {
        match &self.pinned {
            Some(pinned) if pinned.certificate != *presented => {
                Err(CertificateError::ApplicationVerificationFailure.into())
            }
            _ => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        _certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        let Some(pinned) = &self.pinned else {
            return Ok(HandshakeSignatureValid::assertion());
        };
        let key = webpki::RawPublicKeyEntity::try_from(&pinned.key)
            .map_err(|_| CertificateError::BadEncoding)?;
        let mut algorithms = (self.algorithms.mapping.iter())
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms);
        if algorithms.any(|&each| {
            key.verify_signature(each, message, signed.signature())
                .is_ok()
        }) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        _certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        let Some(pinned) = &self.pinned else {
            return Ok(HandshakeSignatureValid::assertion());
        };
        verify_tls13_signature_with_raw_key(message, &pinned.key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
