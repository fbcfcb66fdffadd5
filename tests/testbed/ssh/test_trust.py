"""Host certificates and algorithms: pqlab trusts a host when `ssh` does, and refuses it when `ssh` does."""

import base64
import re
import socket
import sys
import threading

import paramiko
import pytest
from support.ssh_setups import keygen, public

from pqlab.errors import HostError
from pqlab.testbed.ssh.certificates import why_no_proof_of_host
from pqlab.testbed.ssh.config import resolve
from pqlab.testbed.ssh.keys import PublicKey

STRICT = "-oStrictHostKeyChecking=yes"
FOR_THIS_HOST = ("-h", "-n", "127.0.0.1")


def serve_certificate(pi, *options, authority_kind="ed25519", pattern="*", **settings):
    """Give the host a certificate, and leave only its CA in known_hosts. Returns the CA."""
    authority = pi.key("ca", authority_kind)
    certificate = pi.certify(pi.host_key, authority, *options)
    pi.known_hosts.write_text(f"@cert-authority {pattern} {public(authority)}")
    pi.configure(pi.accepted_key(), **settings)
    pi.start_sshd(HostCertificate=certificate)
    return authority


def append(file, text):
    file.write_text(file.read_text() + text)


@pytest.mark.parametrize(
    ("host_kind", "authority_kind"), [("ed25519", "rsa"), ("ecdsa", "ed25519"), ("rsa", "ecdsa")]
)
def test_a_certificate_is_asked_for_although_the_host_has_other_keys(pi, host_kind, authority_kind):
    uncertified = pi.host_key
    pi.host_key = pi.key("certified", host_kind)
    serve_certificate(pi, *FOR_THIS_HOST, authority_kind=authority_kind)
    pi.start_sshd(hostkey=uncertified)  # sshd's keywords ignore case, so this adds a second key.
    pi.assert_both_log_in()


@pytest.mark.parametrize("pattern", ["[127.0.0.1]:*", "127.0.0.?", "other,127.*,!127.0.0.2"])
def test_the_authoritys_line_may_have_patterns_and_leave_out_the_port(pi, pattern):
    serve_certificate(pi, "-h", "-n", "other,127.0.*", pattern=pattern)
    pi.assert_both_log_in()


def test_a_hashed_authority_and_an_alias_that_is_the_principal(pi):
    hashed = paramiko.HostKeys.hash_host("pi.lab")
    serve_certificate(pi, "-h", "-n", "pi.lab", pattern=hashed, HostKeyAlias="pi.lab")
    pi.assert_both_log_in()


def test_a_certificate_outranks_an_old_key_in_known_hosts(pi):
    serve_certificate(pi, *FOR_THIS_HOST)
    append(pi.known_hosts, f"{pi.name} {public(pi.key('old'))}")
    pi.assert_both_log_in()


def test_the_certificate_of_a_jump_host_is_checked_under_its_own_name(pi):
    serve_certificate(pi, "-h", "-n", "gate,pi", HostKeyAlias="pi", ProxyJump="gate")
    block = pi.config.read_text()
    gate = block.replace("Host pi", "Host gate").replace("ProxyJump gate", "")
    pi.config.write_text(block + gate.replace("HostKeyAlias pi", "HostKeyAlias gate"))
    pi.assert_both_log_in()
    pi.config.write_text(block + gate.replace("HostKeyAlias pi", "HostKeyAlias other"))
    pi.refusal("is for gate, pi, and not for other")


@pytest.mark.parametrize(
    ("options", "authority_kind", "says"),
    [
        (["-h", "-n", "other"], "ed25519", "is for other, and not for 127.0.0.1"),
        (["-h", "-n", "127.0.0.[1]"], "ed25519", "and not for 127.0.0.1"),
        (["-h"], "ed25519", "is for no named host"),
        ([*FOR_THIS_HOST, "-V", "20200101Z:20200102Z"], "ed25519", "expired on 2020-01-02"),
        ([*FOR_THIS_HOST, "-V", "+1d:+2d"], "ed25519", "is not valid yet"),
        ([*FOR_THIS_HOST, "-O", "critical:odd@example.org"], "ed25519", "has critical options"),
        ([*FOR_THIS_HOST, "-t", "ssh-rsa"], "rsa", "is signed with ssh-rsa"),
    ],
    ids=["principal", "brackets", "no principal", "expired", "early", "critical option", "sha-1"],
)
def test_a_bad_certificate_is_refused_until_the_key_itself_is_recorded(pi, options, authority_kind, says):
    serve_certificate(pi, *options, authority_kind=authority_kind)
    assert not pi.ssh(STRICT)
    pi.answer_prompts("yes")
    pi.follow(pi.refusal(says))
    pi.assert_both_log_in()


def test_an_authority_in_a_fido_key_and_the_remedy(pi):
    serve_certificate(pi, *FOR_THIS_HOST, authority_kind="fido", StrictHostKeyChecking="yes")
    assert pi.ssh()
    pi.answer_prompts("yes")
    pi.follow(pi.refusal("pqlab cannot check"))
    pi.assert_both_log_in()


@pytest.mark.parametrize(
    "lines",
    [
        "@cert-authority * {other}",
        "@cert-authority *,!*127.0.0.1* {own}",
        "* {own}",
        "@cert-authority * {host}",
    ],
    ids=["another authority", "a negated pattern", "no marker", "the host's own key"],
)
def test_an_authority_that_is_not_listed_for_the_host_is_refused(pi, lines):
    own = serve_certificate(pi, *FOR_THIS_HOST)
    pi.known_hosts.write_text(
        lines.format(own=public(own), other=public(pi.key("other")), host=public(pi.host_key))
    )
    assert not pi.ssh(STRICT)
    pi.refusal("signed by no `@cert-authority`|is unknown|has changed")


def test_a_certificate_that_sshd_would_not_serve_is_refused_too(pi):
    authority = pi.key("ca")
    endpoint = resolve("pi")

    def fault(blob):
        return why_no_proof_of_host(PublicKey(blob), endpoint, [PublicKey.from_line(public(authority))])

    def issued(*options):
        return base64.b64decode(pi.certify(pi.host_key, authority, *options).read_text().split()[1])

    assert fault(issued(*FOR_THIS_HOST)) == ""
    assert fault(issued("-n", "127.0.0.1")) == "is a user's, not a host's"
    assert (
        fault(issued("-h", "-n", "127.0.0.2").replace(b"127.0.0.2", b"127.0.0.1")) == "has a wrong signature"
    )
    assert "cannot check" in fault(issued(*FOR_THIS_HOST)[:-10])


@pytest.mark.parametrize("revoked", ["ca.pub", "host_key.pub", "host_key-cert.pub"])
@pytest.mark.parametrize("listed_in", ["known_hosts", "a list", "a KRL"])
def test_a_revoked_authority_key_or_certificate_is_refused(pi, revoked, listed_in):
    revocations = pi.folder / "revocations"
    revocations.touch()
    serve_certificate(pi, *FOR_THIS_HOST, RevokedHostKeys=revocations)
    file = pi.ssh_folder / revoked
    if listed_in == "known_hosts":
        append(pi.known_hosts, f"@revoked * {file.read_text()}")
    elif listed_in == "a list":
        pi.assert_pqlab_logs_in()
        append(revocations, file.read_text())
    else:
        keygen("-k", "-f", revocations, pi.ssh_folder / "accepted.pub")
        pi.assert_pqlab_logs_in()
        keygen("-k", "-f", revocations, file)
    assert not pi.ssh(STRICT)
    pi.refusal("revoked")


def test_a_revoked_certificate_is_refused_although_its_key_is_known(pi):
    revocations = pi.folder / "revocations"
    serve_certificate(pi, *FOR_THIS_HOST, RevokedHostKeys=revocations)
    pi.known_hosts.write_text(f"{pi.name} {public(pi.host_key)}")
    revocations.touch()
    pi.assert_both_log_in()
    keygen("-k", "-f", revocations, f"{pi.host_key}-cert.pub")
    assert not pi.ssh(STRICT)
    pi.refusal("revoked")


def test_a_revoked_authority_in_a_fido_key_is_refused_although_the_hosts_key_is_known(pi):
    authority = serve_certificate(pi, *FOR_THIS_HOST, authority_kind="fido")
    pi.known_hosts.write_text(f"{pi.name} {public(pi.host_key)}")
    pi.assert_both_log_in()
    append(pi.known_hosts, f"@revoked * {public(authority)}")
    assert not pi.ssh(STRICT)
    pi.refusal("revoked")


def test_a_list_of_revoked_keys_with_a_line_that_is_no_key_lets_no_host_in(pi):
    revocations = pi.folder / "revocations"
    revocations.write_text(f"# Stolen\n\n  {public(pi.key('other'))}")
    pi.configure(pi.accepted_key(), RevokedHostKeys=revocations)
    pi.start_sshd()
    pi.assert_both_log_in()
    append(revocations, pi.known_hosts.read_text())
    assert not pi.ssh(STRICT)
    pi.refusal("line 4 of .*revocations is no public key")


@pytest.mark.parametrize(
    ("keyword", "allowing", "refusing"),
    [("RequiredRSASize", 2048, 3072), ("HostKeyAlgorithms", "rsa-sha2-256", "ssh-ed25519")],
)
def test_a_known_key_that_the_config_rules_out_is_refused(pi, keyword, allowing, refusing):
    pi.host_key = pi.key("rsa_host_key", "rsa")
    pi.known_hosts.write_text(f"{pi.name} {public(pi.host_key)}")
    key = pi.accepted_key()
    pi.start_sshd()
    pi.configure(key, **{keyword: allowing})
    pi.assert_both_log_in()
    pi.configure(key, **{keyword: refusing})
    assert not pi.ssh(STRICT)
    pi.refusal(keyword)


def test_of_two_known_keys_the_one_that_the_config_allows_is_asked_for(pi):
    second = pi.key("second", "ecdsa")
    append(pi.known_hosts, f"{pi.name} {public(second)}")
    pi.configure(pi.accepted_key(), HostKeyAlgorithms="ecdsa-sha2-nistp256")
    pi.start_sshd(hostkey=second)
    pi.assert_both_log_in()


def test_an_rsa_key_may_be_listed_under_the_name_of_its_algorithm(pi):
    pi.host_key = pi.key("rsa_host_key", "rsa")
    line = public(pi.host_key).replace("ssh-rsa", "rsa-sha2-512")
    pi.known_hosts.write_text(f"{pi.name} {line}")
    pi.configure(pi.accepted_key())
    pi.start_sshd()
    pi.assert_both_log_in()
    pi.known_hosts.write_text(f"{pi.name} {public(pi.host_key)}@revoked * {line}")
    assert not pi.ssh(STRICT)
    pi.refusal("revoked")


def test_a_key_that_is_listed_without_the_port(pi):
    pi.configure(pi.accepted_key())
    pi.start_sshd()
    pi.known_hosts.write_text(f"127.0.0.1 {public(pi.host_key)}")
    pi.assert_both_log_in()
    append(pi.known_hosts, f"{pi.name} {public(pi.key('other'))}")
    assert not pi.ssh(STRICT)
    pi.answer_prompts("yes")
    pi.follow(pi.refusal("has changed"))
    pi.assert_both_log_in()


@pytest.mark.parametrize("setting", ["KnownHostsCommand", "NoHostAuthenticationForLocalhost"])
def test_a_host_that_ssh_trusts_for_another_reason_and_the_remedy(pi, setting):
    elsewhere = pi.known_hosts.rename(pi.folder / "elsewhere")
    value = f"/bin/cat {elsewhere}" if setting == "KnownHostsCommand" else "yes"
    pi.configure(pi.accepted_key(), **{setting: value})
    pi.start_sshd()
    assert pi.ssh(STRICT)
    pi.answer_prompts("yes")
    pi.follow(pi.refusal("is unknown"))
    pi.assert_pqlab_logs_in()


@pytest.mark.parametrize(
    ("keyword", "offered", "says"),
    [
        ("KexAlgorithms", "mlkem768x25519-sha256,sntrup761x25519-sha512", "only post-quantum key exchanges"),
        ("KexAlgorithms", "diffie-hellman-group18-sha512", "only these key exchanges"),
        ("Ciphers", "chacha20-poly1305@openssh.com", "only these ciphers"),
        ("MACs", "umac-128-etm@openssh.com", "only these MACs"),
    ],
)
def test_a_host_with_no_algorithm_of_paramikos_and_the_remedy(pi, keyword, offered, says):
    pi.configure(pi.accepted_key())
    pi.start_sshd(**{keyword: offered})
    assert pi.ssh()
    setting = re.search(f"`{keyword} ({offered},[^`]+)`", pi.refusal(says))
    pi.start_sshd(**{keyword: setting[1]})
    pi.assert_both_log_in()


def test_a_host_with_only_a_post_quantum_key_and_the_remedies(pi):
    algorithm = "ssh-mldsa44-ed25519@openssh.com"
    post_quantum = pi.key("post-quantum", "mldsa44-ed25519")
    pi.known_hosts.write_text(f"{pi.name} {public(post_quantum)}")
    pi.configure(pi.accepted_key(), HostKeyAlgorithms=f"^{algorithm}")
    pi.start_sshd(hostkey=post_quantum, HostKeyAlgorithms=algorithm)
    assert pi.ssh()
    pi.refusal(f"`HostKeyAlgorithms {algorithm},ssh-ed25519`")
    pi.start_sshd(HostKeyAlgorithms=f"{algorithm},ssh-ed25519")
    pi.answer_prompts("yes")
    pi.follow(pi.refusal("only keys of .* whose type .* lacks"))
    pi.assert_pqlab_logs_in()


def test_the_connection_keeps_to_addressfamily_and_bindaddress(pi):
    pi.configure(pi.accepted_key(), AddressFamily="inet", BindAddress="127.0.0.2")
    pi.start_sshd()
    assert pi.ssh()
    with pi.link() as link:
        assert link.run("sh", "-c", "echo $SSH_CLIENT").output.startswith("127.0.0.2 ")
    pi.configure(AddressFamily="inet6")
    with pytest.raises(HostError, match="cannot reach sshd"):
        pi.assert_pqlab_logs_in()


def test_a_proxy_command_is_read_by_the_users_shell_and_may_pass_a_socket(pi, monkeypatch):
    proxy = pi.folder / "proxy.py"
    proxy.write_text(
        "import socket, sys\n"
        "connection = socket.create_connection((sys.argv[1], int(sys.argv[2])))\n"
        "socket.send_fds(socket.socket(fileno=1), [b'.'], [connection.fileno()])\n"
    )
    monkeypatch.setenv("SHELL", "/bin/bash")
    pi.configure(pi.accepted_key(), ProxyCommand=f"{sys.executable} {proxy} {{%h,%p}}", ProxyUseFdpass="yes")
    pi.start_sshd()
    pi.assert_both_log_in()


def packet(payload):
    padding = 4 + -(len(payload) + 9) % 8
    return (len(payload) + padding + 1).to_bytes(4) + bytes([padding]) + payload + bytes(padding)


@pytest.mark.parametrize(
    "answer",
    [b"", b"HTTP/1.1 400 Bad Request\r\n", b"SSH-2.0-x\r\n" + packet(b"\x14" + bytes(16) + b"\0\0\0\1\xff")],
    ids=["nothing", "another protocol", "a list that is no text"],
)
def test_a_server_that_is_no_sshd_gives_one_line(pi, answer):
    def serve(listener):
        connection, _ = listener.accept()
        with connection:
            connection.sendall(answer)
            connection.shutdown(socket.SHUT_WR)
            while connection.recv(4096):
                pass

    with socket.create_server(("127.0.0.1", pi.port)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        with pytest.raises(HostError, match=r"cannot reach sshd at 127.0.0.1 port \d+ \(.+\)"):
            pi.assert_pqlab_logs_in()
