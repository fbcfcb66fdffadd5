"""A Kerberos realm on loopback, from the programs that come with the environment's OpenSSH."""

import subprocess

from support.commands import wait_until
from support.labs import closed_port
from support.paths import BIN
from support.ssh_setups import USER

SBIN = BIN.parent / "sbin"

CONFIG = """
[libdefaults]
default_realm = LAB.TEST
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
rdns = false
qualify_shortname = ""
[realms]
LAB.TEST = {{
  kdc = 127.0.0.1:{port}
  kdc_listen = 127.0.0.1:{port}
  kdc_tcp_listen = 127.0.0.1:{port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
[logging]
kdc = FILE:{folder}/kdc.log
"""


def grant_ticket(pi, monkeypatch):
    """Start a KDC that knows the host `pi` and the user, and log the user in to it."""
    folder = pi.folder
    config = folder / "krb5.conf"
    config.write_text(CONFIG.format(port=closed_port(), folder=folder))
    log = folder / "kdc.log"
    log.touch()
    keytab = folder / "keytab"
    variables = {
        "KRB5_CONFIG": config,
        "KRB5_KDC_PROFILE": config,
        "KRB5_KTNAME": keytab,
        "KRB5CCNAME": folder / "tickets",
        "KRB5RCACHEDIR": folder,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    subprocess.run([SBIN / "kdb5_util", "create", "-s", "-P", "secret"], check=True)
    for principal in (USER, "host/127.0.0.1"):
        subprocess.run([SBIN / "kadmin.local", "addprinc", "-randkey", principal], check=True)
        subprocess.run([SBIN / "kadmin.local", "ktadd", "-k", keytab, principal], check=True)
    pi.start([SBIN / "krb5kdc", "-n"])
    wait_until(lambda: "commencing operation" in log.read_text(), "the KDC listens")
    subprocess.run([BIN / "kinit", "-k", "-t", keytab, USER], check=True)
