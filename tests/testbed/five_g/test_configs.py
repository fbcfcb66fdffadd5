"""The configs that pqlab writes for Open5GS and UERANSIM."""

import pytest

from pqlab.testbed.five_g import configs
from pqlab.testbed.spec import FiveGSpec

pytestmark = pytest.mark.fast


@pytest.mark.parametrize("spec", [FiveGSpec(), FiveGSpec(mcc="001", mnc="001", subnet="10.60.0.0/24")])
def test_the_configs_agree_on_the_network_and_name_nothing_outside_it(spec):
    core = {name: configs.core_config(name, spec, None) for name in configs.CORE_FUNCTIONS}
    person = configs.Subscriber(configs.imsi_of(spec, 1), "ab" * 16, "cd" * 16)
    gnb = configs.gnb_config(spec, "198.51.100.1", "127.0.77.10", "127.0.77.9")
    ue = configs.ue_config(spec, person, "x")
    plmn = {"mcc": spec.mcc, "mnc": spec.mnc}
    assert core["amf"]["amf"]["tai"][0]["plmn_id"] == core["nrf"]["nrf"]["serving"][0]["plmn_id"] == plmn
    assert plmn.items() <= gnb.items()
    assert plmn.items() <= ue.items()
    assert (len(person.imsi), person.imsi[-4:]) == (15, "7702")
    assert person.imsi.startswith(spec.mcc + spec.mnc)
    assert ue["tunNetmask"] == str(spec.subnet.netmask)
    assert core["smf"]["smf"]["dns"] == [str(spec.subnet[1])]
    assert person.key not in repr(person)


@pytest.mark.parametrize("typed", ["0x00000a", "00000A", "0XA"])
def test_a_slice_differentiator_means_the_same_to_open5gs_and_to_ueransim(typed):
    spec = FiveGSpec.check({"sd": typed}, "lab.yml")
    person = configs.Subscriber(configs.imsi_of(spec, 0), "ab" * 16, "cd" * 16)
    amf = configs.core_config("amf", spec, None)["amf"]
    # Open5GS reads hexadecimal digits, and UERANSIM a number.
    assert amf["plmn_support"][0]["s_nssai"] == [{"sst": 1, "sd": "00000a"}]
    assert configs.gnb_config(spec, "198.51.100.1", "127.0.77.10", "x")["slices"] == [{"sst": 1, "sd": 10}]
    assert configs.ue_config(spec, person, "x")["sessions"][0]["slice"] == {"sst": 1, "sd": 10}
