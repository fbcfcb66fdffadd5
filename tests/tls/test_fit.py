"""What TLS cannot carry is refused before measuring, with its cause and a remedy that works."""

import re

import pytest
from support.agent import Agent, Server, dial
from support.commands import assert_refused, pqlab_command

import pqlab
from pqlab import algorithms
from pqlab.study.finding import make_study
from pqlab.tls.fit import Chain
from pqlab.tls.handshake_trial import SERVER_NAME

STUDIES = ["handshakes", "network", "load", "harness", "sidecar"]


@pytest.mark.fast
@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"kems": "rsa_oaep_3072"}, "TLS 1.3 has no codepoint for it.*run primitives"),
        ({"kems": "McEliece-348864"}, "no codepoint, and its public key has 261,120 bytes.*run primitives"),
        ({"signatures": "UOV-III-pkc"}, "has 189,232 bytes.*no smaller CA helps"),
        ({"signatures": "SLH-DSA-SHAKE-192f"}, r"takes 65,535 at most.*(ca_signature|cas)=ML-DSA-44`"),
    ],
)
def test_every_study_refuses_a_suite_that_cannot_fit(study, settings, says, tmp_path):
    if study == "sidecar":
        settings = settings | {"cas": settings.get("signatures", "ML-DSA-44")}
    with pytest.raises(pqlab.PqlabError, match=says):
        pqlab.run(study, out="run", **settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.fast
@pytest.mark.parametrize("intermediates", range(5))
def test_each_remedy_makes_the_chain_fit(intermediates):
    refused = 0
    for signature in algorithms.names("signature"):
        for ca in algorithms.names("signature"):
            try:
                Chain(signature, ca, intermediates).require_fit("ca=")
            except pqlab.PqlabError as error:
                refused += 1
                for other_ca in re.findall(r"`ca=(.+?)`", str(error)):
                    assert Chain(signature, other_ca, intermediates).fits
                for fewer in re.findall(r"`intermediates=(\d)`", str(error)):
                    assert Chain(signature, ca, int(fewer)).fits
    assert refused


@pytest.mark.fast
def test_the_chain_of_the_users_own_server_is_not_guessed(tmp_path):
    (tmp_path / "ca.pem").write_text("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
    server = {"server_address": "127.0.0.1:4433", "server_ca": "ca.pem"}
    assert make_study("handshakes", "quick", server | {"signatures": "SLH-DSA-SHA2-256f"}).cells()
    with pytest.raises(pqlab.PqlabError, match="no smaller CA helps"):
        make_study("handshakes", "quick", server | {"signatures": "UOV-V-pkc"})


@pytest.mark.parametrize(
    ("chain", "fits"),
    [
        # The first two are within 100 bytes of the limit, on either side of it.
        (Chain("CROSS-RSDP-256-small", "ML-DSA-65", intermediates=2), True),
        (Chain("Dilithium3", "CROSS-RSDP-192-balanced", intermediates=1), False),
        (Chain("UOV-Ip-pkc", "UOV-Ip-pkc"), True),
        (Chain("UOV-Ip-pkc", "UOV-Ip-pkc", intermediates=1), False),
    ],
)
def test_the_limit_is_the_agents_own(chain, fits):
    assert chain.fits is fits
    fields = {"signature": chain.signature, "ca_signature": chain.ca, "intermediates": chain.intermediates}
    with Agent("issue", server_name=SERVER_NAME, **fields) as agent:
        issued = agent.expect("issued")
    kem = "FrodoKEM-1344-AES"  # The largest key share, which takes none of the flight's room.
    with Server(kem, chain.signature, issued, ca_signature=chain.ca) as server:
        attempts = dial(
            server.port, kem, chain.signature, issued["ca_pem"], attempts=1, ca_signature=chain.ca
        )
    assert (attempts["outcome"].item() == "ok") is fits


def test_the_sidecar_writes_no_certificates_that_it_could_not_use(tmp_path):
    result = pqlab_command("sidecar", "issue", "--certificates", "pki", "--ca-signature=UOV-III-pkc")
    assert_refused(result, "the certificate of a UOV-III-pkc CA", "`--ca-signature ML-DSA-44`")
    assert not (tmp_path / "pki").exists()
