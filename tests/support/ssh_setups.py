"""A user's SSH set-up for the host `pi`: a real sshd, ssh-agent, keys and certificates."""

import contextlib
import os
import pwd
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from pqlab.errors import HostError, PqlabError
from pqlab.testbed.ssh.config import resolve
from pqlab.testbed.ssh.link import SshLink
from support import fido_token
from support.commands import wait_until
from support.labs import closed_port
from support.paths import BIN

USER = pwd.getpwuid(os.getuid()).pw_name
USER_WITHOUT_PASSWORD = "pqlab-guest"
PATIENCE_S = 20


def public(key):
    """The line of a key's .pub file."""
    return Path(f"{key}.pub").read_text()


def keygen(*arguments):
    subprocess.run([BIN / "ssh-keygen", "-q", *arguments], check=True, capture_output=True)


class SshSetup:
    """One host, and the user's ~/.ssh. The ExitStack `started` ends the processes."""

    def __init__(self, folder, started, monkeypatch):
        self.folder = folder
        self.ssh_folder = Path.home() / ".ssh"
        self.config = self.ssh_folder / "config"
        self.known_hosts = self.ssh_folder / "known_hosts"
        self.home = folder / "pi-home"
        self.authorized_keys = self.home / ".ssh" / "authorized_keys"
        self.touches = folder / "touches"
        self.port = closed_port()
        self.name = f"[127.0.0.1]:{self.port}"
        self._started = started
        self._monkeypatch = monkeypatch
        self._sshd = None
        self._sshd_settings = {}
        # pqlab asks the first ssh on the PATH what the config means, and that must be the one that it is written for.
        monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)
        self.ssh_folder.mkdir()
        self.authorized_keys.parent.mkdir(parents=True)
        self.authorized_keys.touch()
        self.host_key = self.key("host_key")
        self.known_hosts.write_text(f"{self.name} {public(self.host_key)}")
        self.configure()

    def key(self, name, kind="ed25519", *options):
        """Make a key in ~/.ssh. `kind` is `fido`, or a type of ssh-keygen's."""
        file = self.ssh_folder / name
        if kind == "fido":
            fido_token.write_key(file)
            self._plug_in_token()
        else:
            size = ["-b", "2048"] if kind == "rsa" else []
            keygen("-t", kind, *size, "-N", "", *options, "-f", file)
        return file

    def accepted_key(self, name="accepted", kind="ed25519", *options):
        """Make a key that the host accepts."""
        file = self.key(name, kind, *options)
        with self.authorized_keys.open("a") as keys:
            keys.write(public(file))
        return file

    def certify(self, key, authority, *options):
        """Sign a key, and give the certificate's file."""
        keygen("-s", authority, "-I", "test", *options, f"{key}.pub")
        return Path(f"{key}-cert.pub")

    def configure(self, *identity_files, **settings):
        """Write ~/.ssh/config. No file of the account that runs the tests is among its defaults."""
        defaults = {
            "HostName": "127.0.0.1",
            "Port": self.port,
            "UserKnownHostsFile": self.known_hosts,
            "GlobalKnownHostsFile": os.devnull,
            "UpdateHostKeys": "no",
        }
        lines = [f"{key} {value}" for key, value in (defaults | settings).items()]
        lines += [f"IdentityFile {file}" for file in identity_files or [self.ssh_folder / "no-such-key"]]
        self.config.write_text("Host pi\n" + "".join(f"  {line}\n" for line in lines))

    def start_agent(self, *keys):
        """Start ssh-agent as the user's own, load it, and give its socket."""
        # A path under the test's folder may be too long for a socket.
        socket = Path("agent")
        self.start([BIN / "ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL)
        wait_until(socket.exists, "ssh-agent listens")
        self._monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
        for key in keys:
            subprocess.run([BIN / "ssh-add", "-q", key], check=True)
        return socket

    def start_sshd(self, shell="/bin/sh", **settings):
        """Start the host's sshd, or start it again with more settings. It has no SFTP unless they give it."""
        if self._sshd:
            self._sshd.terminate()
            self._sshd.wait()
        self._sshd_settings |= settings
        defaults = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.host_key,
            "AuthorizedKeysFile": self.authorized_keys,
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "PerSourcePenalties": "no",
            "PidFile": "none",
            "StrictModes": "no",
        }
        config = self.folder / "sshd_config"
        config.write_text(
            "".join(f"{key} {value}\n" for key, value in (defaults | self._sshd_settings).items())
        )
        if os.getuid() == 0:
            Path("/var/empty").mkdir(mode=0o755, exist_ok=True)
        log = self.folder / "sshd.log"
        log.write_text("")
        self._sshd = self.start([BIN / "sshd", "-D", "-f", config, "-E", log], env=self._accounts(shell))
        wait_until(lambda: "Server listening" in log.read_text(), "sshd listens")

    def ssh(self, *options):
        """Run the real `ssh pi true`, and say whether it worked."""
        command = [BIN / "ssh", "-F", self.config, *options, "pi", "true"]
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, start_new_session=True, timeout=PATIENCE_S)
        return ran.returncode == 0

    def link(self, patience_s=PATIENCE_S):
        return contextlib.closing(SshLink(resolve("pi"), patience_s))

    def assert_pqlab_logs_in(self):
        with self.link() as link:
            assert link.run("echo", "in").output == "in\n"

    def assert_both_log_in(self):
        assert self.ssh()
        self.assert_pqlab_logs_in()

    def refusal(self, says):
        """Give the message with which pqlab refuses to log in. It must match `says`."""
        with pytest.raises(PqlabError, match=says) as refused, self.link():
            pass
        assert not isinstance(refused.value, HostError), "trying again would not help"
        return str(refused.value)

    def answer_prompts(self, answer):
        """Have OpenSSH's programs get `answer` to whatever they would ask the user."""
        self._set_program("SSH_ASKPASS", f"echo {answer}")
        self._monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")

    def follow(self, message):
        """Run each command that a message tells the user to run."""
        commands = re.findall(r"[Rr]un `([^`]+)`", message)
        assert commands
        for command in commands:
            # OpenSSH would read the config of the account, and not that of the test's $HOME.
            typed = re.sub(r"^(ssh|ssh-copy-id) ", rf"\1 -F {self.config} ", command)
            environment = os.environ | {"PATH": f"{BIN}:{os.defpath}"}
            subprocess.run(
                typed, shell=True, env=environment, stdin=subprocess.DEVNULL, timeout=PATIENCE_S, check=True
            )

    def start(self, command, **options):
        """Start a process that ends with the test."""
        process = self._started.enter_context(subprocess.Popen(command, **options))
        self._started.callback(process.terminate)
        return process

    def _plug_in_token(self):
        self._set_program("SSH_SK_HELPER", shlex.join(["exec", sys.executable, "-P", fido_token.__file__]))
        self._monkeypatch.setenv("TOUCHES", str(self.touches))

    def _set_program(self, variable, script):
        program = self.folder / variable
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        self._monkeypatch.setenv(variable, str(program))

    def _accounts(self, shell):
        """The variables that show sshd an account with this host's home and login shell."""
        account = f"{os.getuid()}:{os.getgid()}::{self.home}:{shell}"
        users = f"{USER}:*:{account}\n{USER_WITHOUT_PASSWORD}::{account}\n"
        (self.folder / "passwd").write_text(f"{users}sshd:*:65534:65534::/:/bin/false\n")
        (self.folder / "group").write_text(f"{USER}:x:{os.getgid()}:\nsshd:x:65534:\n")
        kerberos = {name: value for name, value in os.environ.items() if name.startswith("KRB5")}
        return kerberos | {
            "LD_PRELOAD": str(BIN.parent / "lib" / "libnss_wrapper.so"),
            "NSS_WRAPPER_PASSWD": str(self.folder / "passwd"),
            "NSS_WRAPPER_GROUP": str(self.folder / "group"),
        }
