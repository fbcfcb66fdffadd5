"""OpenSSL's and OQS-BoringSSL's command-line tools: finding them on a host, and how to call them."""

import os
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pqlab import algorithms
from pqlab.errors import PqlabError
from pqlab.testbed.host import Host, from_home

OLDEST_OPENSSL = (3, 5)

# The other algorithms are spelt as in the catalogue, in lower case and without punctuation.
_SPELLINGS = {
    "P-256": "secp256r1",
    "P-384": "secp384r1",
    "ECDSA-P-256": "ecdsa_secp256r1_sha256",
    "ECDSA-P-384": "ecdsa_secp384r1_sha384",
    "RSA-3072": "rsa_pss_rsae_sha256",
    "SLH-DSA-SHA2-128f": "slhdsa_sha2_128f",
}
_BSSL_SPELLINGS = {
    "P-256": "P-256",
    "P-384": "P-384",
    "X25519MLKEM768": "X25519MLKEM768",
    "SecP256r1MLKEM768": "p256_mlkem768",
}

# Prints each file of that name in the given folders, and then along the PATH.
_LOOK_FOR = """name=$1; shift; IFS=:
for folder in "$@" $PATH; do if [ -f "$folder/$name" ]; then (cd -- "$folder" && echo "found $PWD/$name"); fi; done"""

# s_time has no option for any of this.
_OPENSSL_CONFIG = """openssl_conf = init
[init]
providers = providers
ssl_conf = ssl
alg_section = preference
[preference]
default_properties = ?provider=default
[providers]
default = on
{provider}
[on]
activate = 1
[ssl]
system_default = tls
[tls]
MinProtocol = TLSv1.3
Ciphersuites = TLS_AES_128_GCM_SHA256
{settings}
"""
_WITH_PROVIDER = "oqsprovider = on"
# oqs-provider 0.8 does not load beside OpenSSL's own ML-DSA, unless its copies are renumbered out of the way.
_RENUMBERING = {f"OQS_OID_MLDSA{level}": f"1.3.9999.99.{level}" for level in (44, 65, 87)}


def spelling(name: str) -> str:
    shortened = name.casefold().replace("p256-", "p256_").replace("frodokem", "frodo")
    return _SPELLINGS.get(name) or re.sub(r"[^a-z0-9_]", "", shortened)


@dataclass(frozen=True)
class Call:
    """One end of a handshake, as a tool has to be told about it."""

    kem: str
    signature: str
    address: str
    pems: dict[str, str]
    """`ca` for a client; `certificate` and `key` for a server."""
    server_name: str = ""
    source: str | None = None

    @property
    def endpoint(self) -> str:
        return f"[{self.address}]:{{port}}" if ":" in self.address else f"{self.address}:{{port}}"


class Tool(ABC):
    """One host's copy. `client` and `server` give the agent's `program` for a job."""

    path: str
    version: str
    remedy: str

    @abstractmethod
    def implementation(self, name: str) -> str | None:
        """Whose code does this algorithm, or `None` if the tool lacks it."""

    @abstractmethod
    def client(self, call: Call, *, persistent: bool) -> dict[str, Any]: ...

    @abstractmethod
    def server(self, call: Call) -> dict[str, Any]: ...

    def require(self, host: Host, names: Sequence[str]) -> None:
        if lacking := [name for name in names if not self.implementation(name)]:
            raise PqlabError(
                f"{host.name}: {self.version} lacks {', '.join(lacking)}. "
                f"Choose other `kems` and `signatures`, or {self.remedy}."
            )


class OpenSsl(Tool):
    remedy = "put an oqsprovider.so that has them in a folder under this host's `programs`"

    def __init__(self, host: Host) -> None:
        found = {path: host.run(path, "version").output for path in _look_for(host, "openssl")}
        versions = {
            path: match
            for path, said in found.items()
            if (match := re.search(r"OpenSSL (\d+)\.(\d+)\S*", said))
        }
        recent = [path for path, it in versions.items() if (int(it[1]), int(it[2])) >= OLDEST_OPENSSL]
        if not recent:
            has = ", ".join(dict.fromkeys(it[0] for it in versions.values())) if versions else "none"
            raise PqlabError(
                f"{host.name}: stack=openssl needs OpenSSL 3.5 or later, and this host has {has}. "
                "Install one, and name its folder under this host's `programs`."
            )
        self.path, self._own_version = recent[0], versions[recent[0]][0]
        modules = [{"OPENSSL_MODULES": it.rpartition("/")[0]} for it in _look_for(host, "oqsprovider.so")]
        self._provider_environment = next(iter(modules), {})
        self._own, _ = self._list(host, "")
        self._provided, self._provider = self._list(host, _WITH_PROVIDER)
        self._is_renumbered = not self._provider
        if self._is_renumbered:
            self._provider_environment |= _RENUMBERING
            self._provided, self._provider = self._list(host, _WITH_PROVIDER)
        self.version = self._own_version + (f" with {self._provider}" if self._provider else "")

    def implementation(self, name: str) -> str | None:
        if spelling(name) in self._own:
            return self._own_version
        return self._provider if spelling(name) in self._provided else None

    def require(self, host: Host, names: Sequence[str]) -> None:
        super().require(host, names)
        provided = [it for it in names if it in algorithms.names("kem") and spelling(it) not in self._own]
        with_ml_dsa = provided and any(name.startswith("ML-DSA") for name in names)
        if with_ml_dsa and self._is_renumbered and host.spec.role == "server":
            raise PqlabError(
                f"{host.name}: {self.version} cannot read an ML-DSA key while the provider is loaded for "
                f"{', '.join(provided)}. Measure those apart, or set server_stack=agent."
            )

    def client(self, call: Call, *, persistent: bool) -> dict[str, Any]:
        arguments = ["-connect", call.endpoint, "-CAfile", "{ca}", "-no-CApath", "-no-CAstore"]
        if persistent:
            # Without VerifyMode, s_time checks the chain and then ignores the result.
            recipe = self._recipe(
                call, ["s_time", *arguments, "-new", "-time", "100000000"], "VerifyMode = Peer"
            )
            return {"dialect": "s_time", "recipe": recipe, "names": {}}
        arguments += ["-servername", call.server_name, "-verify_hostname", call.server_name]
        arguments += ["-verify_return_error", "-verify_quiet", "-state"]
        arguments += ["-bind", f"{call.source}:0"] if call.source else []
        names = {spelling(name): name for name in (call.kem, call.signature)} | {"prime256v1": "P-256"}
        return {"dialect": "s_client", "recipe": self._recipe(call, ["s_client", *arguments]), "names": names}

    def server(self, call: Call) -> dict[str, Any]:
        arguments = ["s_server", "-accept", call.endpoint, "-cert", "{certificate}", "-key", "{key}"]
        arguments += ["-num_tickets", "0", "-no_cache", "-quiet"]
        return {"recipe": self._recipe(call, arguments), "append_public_key": False}

    def _recipe(self, call: Call, arguments: list[str], *settings: str) -> dict[str, Any]:
        """The provider is loaded only for a suite that needs it, since that slows the start of a process."""
        provided = [name for name in (call.kem, call.signature) if spelling(name) not in self._own]
        settings += (f"Groups = {spelling(call.kem)}", f"SignatureAlgorithms = {spelling(call.signature)}")
        config = _OPENSSL_CONFIG.format(
            provider=_WITH_PROVIDER * bool(provided), settings="\n".join(settings)
        )
        environment = {"OPENSSL_CONF": "{config}"} | (self._provider_environment if provided else {})
        # The provider's private codepoints change from release to release.
        environment |= {
            f"OQS_CODEPOINT_{spelling(it.name).upper()}": str(it.codepoint)
            for it in algorithms.CATALOGUE
            if it.name in provided
        }
        files = call.pems | {"config": config}
        return {"path": self.path, "arguments": arguments, "environment": environment, "files": files}

    def _list(self, host: Host, provider: str) -> tuple[set[str], str | None]:
        """The groups and signatures of TLS, and the version of oqs-provider if it loaded."""
        variables = [f"{name}={value}" for name, value in self._provider_environment.items()]
        listing = ("list", "-providers", "-tls-groups", "-tls-signature-algorithms")
        said = host.run(
            *("sh", "-c", 'cat | env OPENSSL_CONF=/dev/stdin "$@"', "sh", *variables, self.path, *listing),
            text=_OPENSSL_CONFIG.format(provider=provider, settings=""),
        ).output
        version = re.search(r"^  oqsprovider\n.*\n +version: (\S+)", said, re.MULTILINE)
        return set(re.split(r"[:\s]+", said.casefold())), f"oqs-provider {version[1]}" if version else None


class Bssl(Tool):
    remedy = "build OQS-BoringSSL with them"

    def __init__(self, host: Host) -> None:
        if not (found := _look_for(host, "bssl")):
            raise PqlabError(
                f"{host.name}: stack=bssl needs the program `bssl`, which is not here. "
                "Build OQS-BoringSSL, and name the program's folder under this host's `programs`."
            )
        self.path, self._host = found[0], host
        # It cannot print its version.
        digest = re.search(r"[0-9a-f]{64}", host.run("sha256sum", self.path).output)
        self._known: dict[str, bool] = {}
        self._family = "OQS-BoringSSL" if self._knows("-sigalgs", "falcon512") else "BoringSSL"
        self.version = self._family + (f" (bssl with SHA-256 {digest[0][:12]})" if digest else "")

    def implementation(self, name: str) -> str | None:
        option = "-curves" if name in algorithms.names("kem") else "-sigalgs"
        return self._family if self._knows(option, self._spelling(name)) else None

    def client(self, call: Call, *, persistent: bool) -> dict[str, Any]:
        arguments = [
            "client",
            "-connect",
            call.endpoint,
            "-root-certs",
            "{ca}",
            "-server-name",
            call.server_name,
        ]
        recipe = self._recipe(call, [*arguments, "-sigalgs", self._spelling(call.signature)])
        names = {self._spelling(name).casefold(): name for name in (call.kem, call.signature)}
        return {"dialect": "bssl", "recipe": recipe, "names": names}

    def server(self, call: Call) -> dict[str, Any]:
        arguments = ["server", "-accept", "{port}", "-cert", "{certificate}", "-key", "{key}", "-loop"]
        return {
            "recipe": self._recipe(call, arguments),
            "append_public_key": call.signature.startswith("ML-DSA"),
        }

    def _recipe(self, call: Call, arguments: list[str]) -> dict[str, Any]:
        arguments = [*arguments, "-curves", self._spelling(call.kem), "-min-version", "tls1.3"]
        return {"path": self.path, "arguments": arguments, "environment": {}, "files": call.pems}

    def _knows(self, option: str, name: str) -> bool:
        """It reads the names first and then fails on the missing roots, so nothing is dialled."""
        arguments = ("client", "-connect", "127.0.0.1:1", option, name, "-root-certs", "/dev/null/none")
        if name not in self._known:
            said = self._host.run("sh", "-c", '"$@" 2>&1', "sh", self.path, *arguments).output
            self._known[name] = "Failed to load root certificates" in said
        return self._known[name]

    @staticmethod
    def _spelling(name: str) -> str:
        return _BSSL_SPELLINGS.get(name) or spelling(name)


TOOLS: dict[str, type[OpenSsl | Bssl]] = {"openssl": OpenSsl, "bssl": Bssl}


def _look_for(host: Host, name: str) -> list[str]:
    # On this machine, the environment's pinned copy counts whether or not the environment is activated.
    folders = [*map(from_home, host.spec.programs), f"{os.path.realpath(sys.prefix)}/bin"]
    said = host.run("sh", "-c", _LOOK_FOR, "sh", name, *folders).output
    return list(dict.fromkeys(re.findall(r"^found (.+)$", said, re.MULTILINE)))
