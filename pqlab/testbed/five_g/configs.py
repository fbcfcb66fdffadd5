"""The smallest configurations with which a UE can reach another UE or a server behind the UPF."""

from dataclasses import dataclass
from typing import Any

import yaml

from pqlab.testbed.spec import FiveGSpec

Config = dict[str, Any]
"""The content of a program's YAML file."""

CORE_FUNCTIONS = ("nrf", "udr", "udm", "ausf", "bsf", "pcf", "upf", "smf", "amf")
WHOLE_CORE = (*CORE_FUNCTIONS, "nssf")
"""With the NSSF, which the AMF asks if a UE arrives before the AMF has heard of an SMF."""

NGAP_PORT = 38412
SBI_PORT = 7777
# Apart from Open5GS's usual 127.0.0.x, so that nothing else on the host is disturbed.
_LOOPBACK = {name: f"127.0.77.{number}" for number, name in enumerate((*CORE_FUNCTIONS, "gnb", "nssf"), 1)}
N6_DEVICE = "pqlabtun"
"""The TUN device through which pqlab's UPF passes packets to its host, and on to a server behind it."""
TUNNEL_MTU = 1400

_MOST_UES = 128
_IMSI_DIGITS = 15


@dataclass(frozen=True)
class Subscriber:
    """A UE's identity, and its two secret keys in hexadecimal."""

    imsi: str
    key: str
    opc: str

    def __repr__(self) -> str:
        return f"Subscriber({self.imsi})"  # The keys stay out of every traceback and log.


class _WithoutAliases(yaml.SafeDumper):
    """Open5GS's reader takes no anchors."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


def as_yaml(config: Config) -> str:
    """Write a config's file."""
    return yaml.dump(config, Dumper=_WithoutAliases, sort_keys=False)


def imsi_of(network: FiveGSpec, index: int) -> str:
    """Give the IMSI of a UE of the `network`, by its `index` from 0."""
    plmn = network.mcc + network.mnc
    msin = str(network.first_msin + index)
    return plmn + msin.zfill(_IMSI_DIGITS - len(plmn))


def own_address(part: str) -> str:
    """Give the loopback address of a `part`, such as `amf` or `gnb`, for peers on the same host."""
    return _LOOPBACK[part]


def open5gs_slice(network: FiveGSpec) -> Config:
    """Write the slice of the `network` as Open5GS reads it, with `sd` in hexadecimal."""
    if network.sd is None:
        return {"sst": network.sst}
    return {"sst": network.sst, "sd": network.sd}


def _ueransim_slice(network: FiveGSpec) -> Config:
    if network.sd is None:
        return {"sst": network.sst}
    return {"sst": network.sst, "sd": int(network.sd, 16)}


def core_config(function: str, network: FiveGSpec, outside_address: str | None) -> Config:
    """Write the config of one of Open5GS's functions.

    Args:
        function: One of `WHOLE_CORE`.
        network: The testbed file's `five_g` section.
        outside_address: The core's, if the gNB is on another host.
    """
    config: Config = {}
    if function in ("udr", "pcf"):
        config["db_uri"] = network.mongodb
    config["global"] = {"max": {"ue": _MOST_UES}}
    config[function] = _own_settings(function, network, outside_address)
    if function != "upf":
        config[function]["sbi"] = _sbi_settings(function)
    return config


def _own_settings(function: str, network: FiveGSpec, outside_address: str | None) -> Config:
    plmn = {"mcc": network.mcc, "mnc": network.mnc}
    here = {"address": _LOOPBACK[function]}
    towards_gnb = {"server": [{"address": outside_address or _LOOPBACK[function]}]}
    gateway = str(network.subnet[1])
    session = {"subnet": str(network.subnet), "gateway": gateway}
    match function:
        case "nrf":
            return {"serving": [{"plmn_id": plmn}]}
        case "upf":
            # From UE to UE the device may stay down, since the UPF turns such packets around itself.
            return {
                "pfcp": {"server": [here]},
                "gtpu": towards_gnb,
                "session": [session | {"dev": N6_DEVICE}],
            }
        case "smf":
            return {
                "pfcp": {"server": [here], "client": {"upf": [{"address": _LOOPBACK["upf"]}]}},
                "gtpu": {"server": [here]},
                "session": [session],
                "dns": [gateway],  # The SMF insists on one. Nothing asks it.
                "mtu": TUNNEL_MTU,
            }
        case "amf":
            return {
                "ngap": towards_gnb,
                "guami": [{"plmn_id": plmn, "amf_id": {"region": 1, "set": 1}}],
                "tai": [{"plmn_id": plmn, "tac": network.tac}],
                "plmn_support": [{"plmn_id": plmn, "s_nssai": [open5gs_slice(network)]}],
                "security": {"integrity_order": ["NIA2"], "ciphering_order": ["NEA0"]},
                "network_name": {"full": "pqlab"},
                "amf_name": "pqlab",
                "time": {"t3512": {"value": 540}},
            }
        case _:
            return {}


def _sbi_settings(function: str) -> Config:
    sbi: Config = {"server": [{"address": _LOOPBACK[function], "port": SBI_PORT}]}
    if function != "nrf":
        sbi["client"] = {"nrf": [{"uri": f"http://{_LOOPBACK['nrf']}:{SBI_PORT}"}]}
    return sbi


def gnb_config(network: FiveGSpec, radio_address: str, core_side_address: str, amf_address: str) -> Config:
    """Write the config of UERANSIM's gNB.

    Args:
        network: The testbed file's `five_g` section.
        radio_address: Where the UEs reach the gNB.
        core_side_address: Where the AMF and the UPF reach it.
        amf_address: Where it reaches the AMF.
    """
    return {
        "mcc": network.mcc,
        "mnc": network.mnc,
        "nci": "0x000007700",
        "idLength": 32,
        "tac": network.tac,
        "linkIp": radio_address,
        "ngapIp": core_side_address,
        "gtpIp": core_side_address,
        "amfConfigs": [{"address": amf_address, "port": NGAP_PORT}],
        "slices": [_ueransim_slice(network)],
        "ignoreStreamIds": True,
    }


def ue_config(network: FiveGSpec, subscriber: Subscriber, gnb_address: str) -> Config:
    """Write the config with which UERANSIM's UE joins the `network` as `subscriber`, through `gnb_address`."""
    return {
        "supi": f"imsi-{subscriber.imsi}",
        "mcc": network.mcc,
        "mnc": network.mnc,
        "key": subscriber.key,
        "op": subscriber.opc,
        "opType": "OPC",
        "amf": "8000",
        "imeiSv": f"{subscriber.imsi}0",
        # The route that comes with this mask is all that a UE needs, so the host's tables stay as they are.
        "tunNetmask": str(network.subnet.netmask),
        "gnbSearchList": [gnb_address],
        "uacAic": dict.fromkeys(("mps", "mcs"), False),
        "uacAcc": {"normalClass": 0} | {f"class{number}": False for number in range(11, 16)},
        "sessions": [{"type": "IPv4", "apn": network.dnn, "slice": _ueransim_slice(network)}],
        "configured-nssai": [_ueransim_slice(network)],
        "default-nssai": [_ueransim_slice(network)],
        "integrity": dict.fromkeys(("IA1", "IA2", "IA3"), True),
        "ciphering": dict.fromkeys(("EA1", "EA2", "EA3"), True),
        "integrityMaxRate": dict.fromkeys(("uplink", "downlink"), "full"),
    }
