"""The parameters that choose a harness."""

import pytest

from pqlab.errors import PqlabError
from pqlab.study.finding import find_study
from pqlab.tls.harness_settings import split_address

pytestmark = pytest.mark.fast


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"stack": "opensl"}, "Did you mean 'openssl'"),
        ({"stack": "openssl", "server_workers": "many"}, "one connection at a time"),
        ({"stack": "openssl", "nagle": "on"}, "always has Nagle's algorithm off"),
        ({"client_stack": "bssl", "nagle": "off"}, "always has Nagle's algorithm on"),
        ({"stack": "bssl", "client_process": "persistent"}, "one handshake and ends"),
        ({"stack": "bssl", "write_per_record": True}, "only the agent"),
        (
            {"server_stack": "openssl", "mutual_tls": True},
            "`mutual_tls` needs the agent at both ends",
        ),
        ({"client_process": "Per-Handshake", "resumption": True}, "ticket"),
        ({"server_address": "127.0.0.1:1"}, "Add `server_ca`"),
        ({"server_ca": "ca.pem"}, "Add `server_address`"),
        ({"server_address": "my.server:443", "server_ca": "ca.pem"}, "write an IP address"),
        ({"server_address": "127.0.0.1:1", "server_ca": "ca.pem"}, "cannot read"),
        ({"server_address": "127.0.0.1:1", "server_ca": __file__}, "holds no PEM certificate"),
        ({"server_address": "127.0.0.1:1", "server_ca": "ca.pem", "stack": "openssl"}, "Leave out `stack`"),
    ],
)
def test_what_a_stack_cannot_do_is_refused_without_a_host(settings, says):
    with pytest.raises(PqlabError, match=says):
        find_study("handshakes")("quick", settings)


@pytest.mark.parametrize(
    ("written", "address", "port"),
    [
        ("127.0.0.1", "127.0.0.1", 443),
        ("127.0.0.1:443", "127.0.0.1", 443),
        ("https://127.0.0.1/", "127.0.0.1", 443),
        ("::1", "::1", 443),
        ("[::1]:8443", "::1", 8443),
    ],
)
def test_an_address_may_be_written_in_the_usual_ways(written, address, port):
    assert split_address(written) == (address, port)
