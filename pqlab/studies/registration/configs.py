"""The files with which Open5GS and UERANSIM run in their pods."""

from pqlab.studies.registration.addresses import (
    GNB,
    SBI_FUNCTIONS,
    UES,
    domain_name,
    listening_address,
    pod_address,
)
from pqlab.studies.registration.core_host import MOST_UES, CoreHost
from pqlab.studies.registration.scenario import Scenario
from pqlab.testbed.five_g import configs
from pqlab.testbed.five_g.configs import SBI_PORT, Config
from pqlab.testbed.spec import FiveGSpec
from pqlab.tls.sidecars.credentials import Credentials

WITH_DATABASE = ("udr", "pcf")

_DAY_S = 86_400
_CA_FILE = "ca.pem"


def config_file(pod: str) -> str:
    return f"{pod}.yaml"


def config_files(core: CoreHost, scenario: Scenario) -> dict[str, str]:
    """Write each pod's config."""
    by_pod = {function: _function_config(function, core, scenario) for function in configs.WHOLE_CORE}
    by_pod[GNB] = _gnb_config(core, scenario)
    by_pod[UES] = configs.ue_config(core.network, core.first_subscriber, pod_address(GNB))
    return {config_file(pod): configs.as_yaml(config) for pod, config in by_pod.items()}


def native_tls_files(credentials: Credentials) -> dict[str, str]:
    """Write the certificates and keys of Open5GS's own TLS."""
    files = {_CA_FILE: credentials.ca_pem}
    for function in SBI_FUNCTIONS:
        identity = credentials.identities[domain_name(function)]
        files[f"{function}.pem"] = identity.certificate_pem
        files[f"{function}.key"] = identity.key_pem
    return files


def _function_config(function: str, core: CoreHost, scenario: Scenario) -> Config:
    config = configs.core_config(function, core.network, outside_address=pod_address(function))
    config["global"] = {"max": {"ue": MOST_UES}}
    if function in WITH_DATABASE:
        config["db_uri"] = core.database_uri_in_a_pod()

    own = config[function]
    here = [{"address": pod_address(function)}]
    if function == "nrf":
        # No heartbeat or second discovery then falls into a trial, so every request belongs to a registration.
        own["time"] = {"nf_instance": {"heartbeat": _DAY_S, "validity": _DAY_S}}
    if function == "upf":
        own["pfcp"] = {"server": here}
    if function == "smf":
        own["pfcp"] = {"server": here, "client": {"upf": [{"address": pod_address("upf")}]}}
        own["gtpu"] = {"server": here}
    if function == "amf":
        own["ngap"] = {
            "server": [{"address": listening_address("amf", has_sidecar=scenario.has_n2_sidecars)}]
        }
    if function in SBI_FUNCTIONS:
        own["sbi"] = _sbi_settings(function, scenario, core.network)
        if scenario.deployment == "native":
            own["default"] = {"tls": _mutual_tls_settings(function)}
    return config


def _sbi_settings(function: str, scenario: Scenario, network: FiveGSpec) -> Config:
    scheme = "https" if scenario.deployment == "native" else "http"
    nrf = {"uri": f"{scheme}://{_sbi_host('nrf', scenario)}:{SBI_PORT}"}
    sbi: Config = {"server": [{"address": _sbi_host(function, scenario), "port": SBI_PORT}]}
    if function != "nrf":
        sbi["client"] = {"nrf": [nrf]}
    if function == "nssf":
        sbi["client"]["nsi"] = [nrf | {"s_nssai": configs.open5gs_slice(network)}]
    return sbi


def _sbi_host(function: str, scenario: Scenario) -> str:
    if scenario.deployment == "native":
        return domain_name(function)
    return listening_address(function, has_sidecar=scenario.has_sidecars)


def _mutual_tls_settings(function: str) -> Config:
    certificate = f"{function}.pem"
    key = f"{function}.key"
    return {
        "server": {
            "scheme": "https",
            "cert": certificate,
            "private_key": key,
            "verify_client": "true",
            "verify_client_cacert": _CA_FILE,
        },
        "client": {
            "scheme": "https",
            "cacert": _CA_FILE,
            "client_cert": certificate,
            "client_private_key": key,
        },
    }


def _gnb_config(core: CoreHost, scenario: Scenario) -> Config:
    amf = listening_address("amf", has_sidecar=scenario.has_n2_sidecars)
    config = configs.gnb_config(core.network, pod_address(GNB), pod_address(GNB), amf)
    config["ngapIp"] = listening_address(GNB, has_sidecar=scenario.has_n2_sidecars)
    # The gNB then drops a message that comes on the wrong stream.
    config["ignoreStreamIds"] = False
    return config
