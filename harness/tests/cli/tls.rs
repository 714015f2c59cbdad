//! Which certificates `--ca` lets in.

use std::sync::Arc;

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair,
};
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

use crate::http::{QUICK, reference};
use crate::test_dir::{Ran, TestDir};

pub fn server_config(own: &Certificate, key: &KeyPair) -> ServerConfig {
    let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
    #[allow(deprecated)]
    let config = ServerConfig::builder().with_no_client_auth();
    config.with_single_cert(vec![own.der().clone()], key).expect("a matching key")
}

/// Checks the reference server at `host`, behind this certificate, with `ca` as the trusted file.
fn check(host: &str, own: &Certificate, key: &KeyPair, ca: Option<&str>) -> Ran {
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(server_config(own, key)));

    let server = reference(None);
    let upstream = server.url().split('/').nth(2).expect("an address").to_owned();
    let runtime = tokio::runtime::Runtime::new().expect("a runtime");
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).expect("a port");
    let port = listener.local_addr().expect("an address").port();
    runtime.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let (accepted, upstream) = (acceptor.accept(client), upstream.clone());
            tokio::spawn(async move {
                let mut server = tokio::net::TcpStream::connect(upstream).await?;
                tokio::io::copy_bidirectional(&mut accepted.await?, &mut server).await
            });
        }
    });

    let dir = TestDir::new();
    dir.write("ca.pem", crate::test_dir::as_on_windows(ca.unwrap_or_default()));
    let flag = if ca.is_some() { "--ca ca.pem" } else { "" };
    dir.run(&format!("check {QUICK} --url https://{host}:{port}/mcp {flag}"))
}

#[track_caller]
fn assert_trusted(ran: &Ran, is_trusted: bool) {
    let holds = match is_trusted {
        true => ran.stdout.contains("1 passed"),
        false => ran.status == 2 && ran.stderr.contains("certificate"),
    };
    assert!(holds, "{}", ran.said());
}

/// As `openssl req -x509 -subj /CN=localhost` makes it.
fn self_signed(change: impl Fn(&mut CertificateParams)) -> (Certificate, KeyPair) {
    let (mut params, key) = (CertificateParams::default(), KeyPair::generate().expect("a key"));
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "localhost");
    change(&mut params);
    (params.self_signed(&key).expect("a certificate"), key)
}

#[test]
fn https_needs_its_private_authority() {
    let mut authority = CertificateParams::new([]).unwrap();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let own = CertificateParams::new(["localhost".to_owned()]).unwrap();
    let own = own.signed_by(&key, &authority).unwrap();

    assert_trusted(&check("localhost", &own, &key, Some(&authority.pem())), true);
    assert_trusted(&check("localhost", &own, &key, None), false);
    assert_trusted(&check("127.0.0.1", &own, &key, Some(&authority.pem())), false);
    assert!(check("localhost", &own, &key, Some("text")).stderr.contains("no certificate"));
}

#[test]
fn a_self_signed_certificate_is_trusted_for_its_own_name_dates_and_purpose() {
    type Change = fn(&mut CertificateParams);
    let by_address: Change = |it| {
        it.subject_alt_names = vec![rcgen::SanType::IpAddress([127, 0, 0, 1].into())];
    };
    let cases: [(&str, Change, bool); 9] = [
        ("localhost", |_| {}, true),
        ("localhost", |it| it.is_ca = IsCa::ExplicitNoCa, true),
        ("127.0.0.1", by_address, true),
        (
            "localhost",
            |it| it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth],
            true,
        ),
        ("127.0.0.1", |_| {}, false),
        // Alternative names leave the common name out of it.
        ("localhost", by_address, false),
        ("localhost", |it| it.not_after = rcgen::date_time_ymd(2001, 1, 1), false),
        ("localhost", |it| it.not_before = rcgen::date_time_ymd(3001, 1, 1), false),
        (
            "localhost",
            |it| it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth],
            false,
        ),
    ];
    for (host, change, is_trusted) in cases {
        let (own, key) = self_signed(change);
        assert_trusted(&check(host, &own, &key, Some(&own.pem())), is_trusted);
    }

    let ((own, key), (twin, _)) = (self_signed(|_| {}), self_signed(|_| {}));
    assert_trusted(&check("localhost", &own, &key, Some(&twin.pem())), false);
}
