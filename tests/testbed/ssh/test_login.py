"""Whatever keys and certificates get `ssh pi true` in get pqlab in, or it gives a remedy that works."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from support.commands import wait_until
from support.kerberos import grant_ticket
from support.paths import BIN
from support.ssh_setups import USER, USER_WITHOUT_PASSWORD, public

from pqlab.errors import HostError
from pqlab.testbed.ssh.userauth import UserAuth

SOFT_CARD = Path("/usr/lib/softhsm/libsofthsm2.so")
KINDS = ["ed25519", "ecdsa", "rsa"]

needs_ssh_copy_id = pytest.mark.skipif(
    not shutil.which("ssh-copy-id", path=os.defpath), reason="needs ssh-copy-id (openssh-client)"
)


@pytest.fixture
def authority(pi):
    """A CA whose certificates the host accepts."""
    key = pi.key("ca")
    pi.start_sshd(TrustedUserCAKeys=f"{key}.pub")
    return key


def remove_files(key):
    for file in key.parent.glob(f"{key.name}*"):
        file.unlink()


@pytest.mark.parametrize("order", [1, -1], ids=["first", "last"])
def test_key_files_that_pqlab_cannot_use_do_not_hide_one_that_it_can(pi, order):
    damaged = pi.key("damaged")
    damaged.write_text(damaged.read_text()[:100] + "\n-----END OPENSSH PRIVATE KEY-----\n")
    binary = pi.ssh_folder / "binary"
    Path(f"{binary}.pub").write_bytes(bytes(range(256)))
    binary.write_bytes(bytes(range(256)))
    unreadable = pi.key("unreadable")
    unreadable.chmod(0)
    useless = [
        pi.key("id_ed25519_sk", "fido"),
        pi.key("locked", "ed25519", "-N", "secret", "-a", "1"),
        pi.key("post-quantum", "mldsa44-ed25519"),
        damaged,
        binary,
        unreadable,
        pi.ssh_folder,
    ]
    pi.configure(*[pi.accepted_key(), *useless][::order])
    pi.start_sshd()
    pi.assert_both_log_in()
    assert not pi.touches.exists()


@pytest.mark.parametrize("kind", ["ecdsa", "rsa"])
@pytest.mark.parametrize("key_format", ["RFC4716", "PEM", "PKCS8"])
def test_a_key_file_of_any_format_needs_no_pub_file(pi, kind, key_format):
    key = pi.accepted_key("key", kind, "-m", key_format, "-C", "Zoë")
    Path(f"{key}.pub").unlink()
    pi.configure(key)
    pi.start_sshd()
    pi.assert_both_log_in()


def test_a_fido_key_that_the_host_does_not_want_is_never_touched(pi, authority):
    fido = pi.key("token", "fido")
    pi.certify(fido, authority, "-n", "someone-else")
    pi.start_agent(fido, pi.accepted_key())
    pi.assert_both_log_in()
    assert not pi.touches.exists()


@pytest.mark.parametrize("kind", [*KINDS, "fido", "mldsa44-ed25519"])
def test_a_key_in_the_agent(pi, kind):
    key = pi.accepted_key("key", kind)
    pi.start_agent(key)
    remove_files(key)
    pi.configure(PubkeyAcceptedAlgorithms="+*mldsa*")
    pi.start_sshd(PubkeyAcceptedAlgorithms="+*mldsa*")
    pi.assert_both_log_in()


@pytest.mark.parametrize("kind", [*KINDS, "fido"])
def test_a_certificate_in_the_agent(pi, authority, kind):
    key = pi.key("key", kind)
    pi.certify(key, authority, "-n", USER)
    pi.start_agent(key)
    remove_files(key)
    pi.assert_both_log_in()


@pytest.mark.parametrize("kind", KINDS)
def test_a_certificate_beside_its_key_or_elsewhere(pi, authority, kind):
    key = pi.key("key", kind)
    certificate = pi.certify(key, authority, "-n", USER)
    pi.configure(key)
    pi.assert_both_log_in()
    certificate.rename(pi.folder / f"issued-to-{USER}")
    pi.configure(pi.key("other"), key, CertificateFile=pi.folder / "issued-to-%r")
    pi.assert_both_log_in()


@pytest.mark.parametrize("kind", [*KINDS, "fido"])
def test_a_certificate_file_whose_key_is_only_in_the_agent(pi, authority, kind):
    key = pi.key("key", kind)
    pi.start_agent(pi.key("other"), key)
    certificate = pi.certify(key, authority, "-n", USER).rename(pi.folder / "issued.pub")
    remove_files(key)
    pi.configure(CertificateFile=certificate)
    pi.assert_both_log_in()


def test_an_expired_certificate_does_not_hide_its_key(pi, authority):
    key = pi.accepted_key()
    pi.certify(key, authority, "-n", USER, "-V", "20200101Z:20200102Z")
    pi.configure(key)
    pi.assert_both_log_in()
    pi.authorized_keys.write_text("")
    pi.refusal("Your certificate expired on 2020-01-02 at 00:00 UTC")


def test_keys_are_offered_in_the_order_of_ssh_so_maxauthtries_suffices(pi):
    pi.start_agent(pi.accepted_key())
    pi.configure(*(pi.key(f"other{number}") for number in range(3)))
    pi.start_sshd(MaxAuthTries=1)
    pi.assert_both_log_in()


def test_too_many_keys_and_the_remedy(pi):
    key = pi.accepted_key()
    pi.start_agent(*(pi.key(f"other{number}") for number in range(7)), key)
    pi.start_sshd()
    assert not pi.ssh()
    pi.refusal("MaxAuthTries.*IdentityFile.*IdentitiesOnly yes")
    key.unlink()
    pi.configure(f"{key}.pub", IdentitiesOnly="yes")
    pi.assert_both_log_in()


def test_keys_that_the_config_rules_out_are_not_offered(pi):
    pi.start_agent(pi.accepted_key())
    pi.configure(pi.key("other"), IdentitiesOnly="yes")
    pi.start_sshd(MaxAuthTries=2)
    pi.refusal("accepted no key")
    others = [pi.key(f"ecdsa{number}", "ecdsa") for number in range(2)]
    last = pi.accepted_key("last")
    pi.configure(*others, last, IdentitiesOnly="yes", PubkeyAcceptedAlgorithms="ssh-ed25519")
    pi.assert_both_log_in()


def test_a_config_that_asks_for_ssh_rsa_gets_the_same_key_with_sha_2(pi):
    pi.configure(pi.accepted_key("old", "rsa"), PubkeyAcceptedAlgorithms="ssh-rsa")
    pi.start_sshd(PubkeyAcceptedAlgorithms="+ssh-rsa")
    pi.assert_both_log_in()


def test_identityagent_outranks_the_variable(pi, monkeypatch):
    agent = pi.start_agent(pi.accepted_key())
    pi.start_sshd()
    pi.configure(IdentityAgent="none")
    pi.refusal("accepted no key")
    monkeypatch.setenv("SSH_AUTH_SOCK", "elsewhere")
    monkeypatch.setenv("OTHER_AGENT", str(agent))
    for name in (agent, "$OTHER_AGENT"):
        pi.configure(IdentityAgent=name)
        pi.assert_both_log_in()


def test_a_dead_agent_is_passed_over(pi, monkeypatch):
    with socket.socket(socket.AF_UNIX) as left_behind:
        left_behind.bind("dead")
    monkeypatch.setenv("SSH_AUTH_SOCK", "dead")
    pi.start_sshd()
    pi.refusal("No ssh-agent answers at dead")
    pi.configure(pi.accepted_key())
    pi.assert_both_log_in()


def test_a_key_that_the_agent_keeps_for_one_host(pi):
    pi.start_agent()
    pi.known_hosts.write_text(f"127.0.0.1 {public(pi.host_key)}")
    subprocess.run([BIN / "ssh-add", "-H", pi.known_hosts, "-h", "127.0.0.1", pi.accepted_key()], check=True)
    pi.start_sshd()
    pi.assert_both_log_in()


def test_an_agent_that_will_not_sign_does_not_end_the_login(pi, monkeypatch):
    monkeypatch.setenv("SSH_SK_HELPER", "/bin/false")  # As if the token were unplugged.
    pi.start_agent()
    subprocess.run([BIN / "ssh-add", pi.accepted_key("token", "fido")], check=True)
    pi.start_sshd()
    pi.refusal("the agent did not sign")
    pi.configure(pi.accepted_key())
    pi.assert_both_log_in()


def test_a_host_that_wants_no_key_at_all(pi):
    pi.configure(User=USER_WITHOUT_PASSWORD)
    pi.start_sshd(PasswordAuthentication="yes", PermitEmptyPasswords="yes", PermitRootLogin="yes")
    pi.assert_both_log_in()


def test_a_host_with_a_banner(pi):
    (pi.folder / "banner").write_bytes("Zutritt nur für Befugte\n".encode("latin-1"))
    pi.configure(pi.accepted_key())
    pi.start_sshd(Banner=pi.folder / "banner")
    pi.assert_both_log_in()


def test_a_host_that_wants_two_keys(pi):
    pi.configure(pi.accepted_key("first"), pi.accepted_key("second"))
    pi.start_sshd(AuthenticationMethods="publickey,publickey")
    pi.assert_both_log_in()


def test_a_host_that_knows_only_one_of_the_rsa_algorithms(pi):
    pi.configure(pi.accepted_key("key", "rsa"))
    pi.start_sshd(PubkeyAcceptedAlgorithms="rsa-sha2-256")
    pi.assert_both_log_in()


@pytest.mark.parametrize(
    ("making", "says"),
    [
        (["fido"], "is a FIDO key"),
        (["ed25519", "-N", "secret", "-a", "1"], "has a passphrase"),
        (["ecdsa", "-N", "secret", "-m", "PEM"], "has a passphrase"),
        (["mldsa44-ed25519"], "a type that paramiko lacks"),
    ],
    ids=["fido", "passphrase", "passphrase in PEM", "unknown type"],
)
def test_a_key_that_works_only_through_the_agent_and_the_remedy(pi, making, says):
    key = pi.accepted_key("key", *making)
    Path(f"{key}.pub").unlink()
    pi.configure(key, PubkeyAcceptedAlgorithms="+*mldsa*")
    pi.start_sshd(PubkeyAcceptedAlgorithms="+*mldsa*")
    pi.answer_prompts("secret")
    assert pi.ssh()
    pi.refusal(rf"{says}.*eval \$\(ssh-agent\)")
    pi.start_agent()
    remedy, _, _ = pi.refusal(says).partition("To install")
    pi.follow(remedy)
    pi.assert_pqlab_logs_in()


def test_the_remedy_reaches_the_agent_that_the_config_names(pi, monkeypatch):
    key = pi.accepted_key("token", "fido")
    pi.configure(key, IdentityAgent=pi.start_agent())
    monkeypatch.delenv("SSH_AUTH_SOCK")
    pi.start_sshd()
    assert pi.ssh()
    pi.follow(pi.refusal("SSH_AUTH_SOCK=agent ssh-add"))
    pi.assert_pqlab_logs_in()


@pytest.mark.extra
@needs_ssh_copy_id
def test_a_login_that_only_a_shared_connection_gives_and_the_remedy(pi):
    once = pi.accepted_key("stands-for-a-password")
    shared = pi.folder / "shared"
    pi.configure(pi.key("own"), ControlPath=os.path.relpath(shared))
    pi.start_sshd()
    with subprocess.Popen([BIN / "ssh", "-F", pi.config, "-i", once, "-MN", "pi"]) as master:
        try:
            wait_until(shared.exists, "the shared connection is open")
            pi.authorized_keys.write_text("")
            assert pi.ssh()
            pi.follow(pi.refusal("ControlMaster"))
        finally:
            master.terminate()
    pi.assert_pqlab_logs_in()


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        (
            {"PubkeyAuthentication": "no", "GSSAPIAuthentication": "yes"},
            r"Kerberos \(GSSAPI\) in place of a key",
        ),
        ({"PubkeyAuthentication": "no", "PasswordAuthentication": "yes"}, "a password in place of a key"),
        (
            {"AuthenticationMethods": "publickey,password", "PasswordAuthentication": "yes"},
            "a password after your key",
        ),
    ],
    ids=["gssapi", "password", "second factor"],
)
def test_a_host_that_wants_something_else_than_a_key_and_the_remedy(pi, settings, says):
    pi.configure(pi.accepted_key())
    pi.start_sshd(**settings)
    match, *lines = f"Match User {USER}", "PubkeyAuthentication yes", "AuthenticationMethods publickey"
    message = pi.refusal(says)
    assert all(f"`{line}`" in message for line in (match, *lines))
    pi.start_sshd(Match="\n".join([f"User {USER}", *lines]))
    pi.assert_both_log_in()


@pytest.mark.extra
@pytest.mark.skipif(not SOFT_CARD.exists(), reason="needs softhsm2")
def test_a_key_on_a_smart_card_and_the_remedy(pi, monkeypatch):
    (pi.folder / "softhsm.conf").write_text(f"directories.tokendir = {pi.folder}/card\n")
    (pi.folder / "card").mkdir()
    monkeypatch.setenv("SOFTHSM2_CONF", str(pi.folder / "softhsm.conf"))
    key = pi.accepted_key("key", "rsa", "-m", "PKCS8")
    card = ["softhsm2-util", "--label", "card", "--pin", "1234"]
    subprocess.run([*card, "--init-token", "--free", "--so-pin", "5678"], check=True)
    subprocess.run([*card, "--import", key, "--token", "card", "--id", "01"], check=True)
    pi.configure(PKCS11Provider=SOFT_CARD)
    pi.start_sshd()
    pi.start_agent()
    pi.answer_prompts("1234")
    assert pi.ssh()
    remedy, _, _ = pi.refusal("smart card").partition("To install")
    pi.follow(remedy)
    pi.assert_pqlab_logs_in()


@pytest.mark.extra
@needs_ssh_copy_id
def test_a_login_with_kerberos_and_the_remedy(pi, monkeypatch):
    grant_ticket(pi, monkeypatch)
    pi.configure(GSSAPIAuthentication="yes")
    pi.start_sshd(GSSAPIAuthentication="yes", GSSAPIStrictAcceptorCheck="no")
    assert pi.ssh()
    pi.follow(pi.refusal(r"Kerberos \(GSSAPI\), which pqlab cannot.*ssh-keygen"))
    pi.assert_pqlab_logs_in()


def test_a_connection_that_ends_within_the_login_is_not_blamed_on_the_keys(pi, monkeypatch):
    would_accept = UserAuth.would_accept

    def cut_first(auth, *arguments):
        auth.transport.sock.shutdown(socket.SHUT_RD)
        return would_accept(auth, *arguments)

    monkeypatch.setattr(UserAuth, "would_accept", cut_first)
    pi.configure(pi.accepted_key())
    pi.start_sshd()
    with pytest.raises(HostError, match="broke off"):
        pi.assert_pqlab_logs_in()
