"""The smallest configurations with which a UE can reach another UE or a server behind the UPF."""

from dataclasses import dataclass
from typing import Any

from pqlab.testbed.spec import FiveGSpec

Config = dict[str, Any]

CORE_FUNCTIONS = ("nrf", "udr", "udm", "ausf", "bsf", "pcf", "upf", "smf", "amf")

NGAP_PORT = 38412
# Apart from Open5GS's usual 127.0.0.x, so that nothing else on the host is disturbed.
_LOOPBACK = {name: f"127.0.77.{number}" for number, name in enumerate((*CORE_FUNCTIONS, "gnb"), 1)}
N6_DEVICE = "pqlabtun"
"""The TUN device through which pqlab's UPF passes packets to its host, and on to a server behind it."""
TUNNEL_MTU = 1400

_SBI_PORT = 7777
_MOST_UES = 128


@dataclass(frozen=True)
class Subscriber:
    imsi: str
    key: str
    opc: str

    def __repr__(self) -> str:
        return f"Subscriber({self.imsi})"  # The keys stay out of every traceback and log.


def imsi_of(network: FiveGSpec, index: int) -> str:
    plmn = network.mcc + network.mnc
    return f"{plmn}{network.first_msin + index:0{15 - len(plmn)}}"


def own_address(part: str) -> str:
    """Where a part listens when only its own host needs to reach it."""
    return _LOOPBACK[part]


def open5gs_slice(network: FiveGSpec) -> Config:
    if network.sd is None:
        return {"sst": network.sst}
    return {"sst": network.sst, "sd": network.sd}


def _ueransim_slice(network: FiveGSpec) -> Config:
    if network.sd is None:
        return {"sst": network.sst}
    return {"sst": network.sst, "sd": int(network.sd, 16)}


def core_config(function: str, network: FiveGSpec, outside_address: str | None) -> Config:
    """`outside_address` is the core's, if the gNB is on another host."""
    plmn, here = {"mcc": network.mcc, "mnc": network.mnc}, {"address": _LOOPBACK[function]}
    towards_gnb = {"server": [{"address": outside_address} if outside_address else here]}
    gateway = str(network.subnet[1])
    session = {"subnet": str(network.subnet), "gateway": gateway}
    sbi: Config = {"server": [here | {"port": _SBI_PORT}]}
    if function != "nrf":
        sbi["client"] = {"nrf": [{"uri": f"http://{_LOOPBACK['nrf']}:{_SBI_PORT}"}]}
    settings: dict[str, Config] = {
        "nrf": {"serving": [{"plmn_id": plmn}]},
        # From UE to UE the device may stay down, since the UPF turns such packets around itself.
        "upf": {"pfcp": {"server": [here]}, "gtpu": towards_gnb, "session": [session | {"dev": N6_DEVICE}]},
        "smf": {
            "pfcp": {"server": [here], "client": {"upf": [{"address": _LOOPBACK["upf"]}]}},
            "gtpu": {"server": [here]},
            "session": [session],
            "dns": [gateway],  # The SMF insists on one. Nothing asks it.
            "mtu": TUNNEL_MTU,
        },
        "amf": {
            "ngap": towards_gnb,
            "guami": [{"plmn_id": plmn, "amf_id": {"region": 1, "set": 1}}],
            "tai": [{"plmn_id": plmn, "tac": network.tac}],
            "plmn_support": [{"plmn_id": plmn, "s_nssai": [open5gs_slice(network)]}],
            "security": {"integrity_order": ["NIA2"], "ciphering_order": ["NEA0"]},
            "network_name": {"full": "pqlab"},
            "amf_name": "pqlab",
            "time": {"t3512": {"value": 540}},
        },
    }
    database = {"db_uri": network.mongodb} if function in ("udr", "pcf") else {}
    own = settings.get(function, {}) | ({} if function == "upf" else {"sbi": sbi})
    return database | {"global": {"max": {"ue": _MOST_UES}}, function: own}


def gnb_config(network: FiveGSpec, radio_address: str, core_side_address: str, amf_address: str) -> Config:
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
