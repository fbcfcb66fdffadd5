"""Faval et al.'s claims."""

import pytest

import pqlab


def test_the_claims_on_the_papers_own_figures():
    verdicts = pqlab.claims().query("paper == 'faval2026'").set_index("id")
    expected = {
        "sidecar-overhead": ("contradicted", 54.05 - 10.20),
        "sidecar-overhead-amf-nrf": ("supported", 53.04 - 5.24),
        "tls-sidecar-beats-native": ("supported", 10.20 / 15.07),
        "ca-level-costs-time": ("supported", 8.21 - 6.48),
        "proxies-are-symmetric": ("supported", 7.03 / 6.56),
        "pairs-are-alike": ("supported", 54.4 / 53.0),
    }
    for name, (verdict, value) in expected.items():
        assert verdicts.loc[name, "published_verdict"] == verdict, name
        assert verdicts.loc[name, "published_value"] == pytest.approx(value), name
