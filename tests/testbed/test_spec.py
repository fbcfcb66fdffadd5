"""The keys of a testbed file that describe a 5G path or a power sensor."""

import pytest

import pqlab
from pqlab.testbed.spec import FiveGSpec

pytestmark = pytest.mark.fast


@pytest.mark.parametrize(
    ("client", "server", "top", "words"),
    [
        ({"interface": "wwan0"}, {}, {}, "set `ran` to real"),
        ({"interface": "wg0"}, {}, {"five_g": {"ran": "real"}}, "counters would prove nothing"),
        ({"interface": "wlo1"}, {}, {"five_g": {"ran": "real"}}, "counters would prove nothing"),
        ({"interface": "uesimtun0"}, {}, {"five_g": {"ran": "real"}}, "go under `tunnel`"),
        ({"interface": "wwan0", "tunnel": "uesimtun0"}, {}, {"five_g": {"ran": "real"}}, "Keep one"),
        ({}, {"side": "n6", "interface": "eth0"}, {"five_g": {"ran": "real"}}, "this host is no UE"),
        ({}, {}, {"five_g": {"ran": "real"}}, "every UE is UERANSIM's"),
        ({"side": "n6"}, {}, {}, "only the server can be behind the UPF"),
        ({}, {"side": "n6"}, {"path": "lan"}, "Add `path: 5g`"),
        ({}, {}, {"five_g": {"sd": 10}}, "six hexadecimal digits"),
    ],
)
def test_a_file_that_would_mislabel_the_path_is_refused(bench, client, server, top, words):
    file = bench.testbed({"ue1": client, "ue2": server}, **{"path": "5g"} | top)
    with pytest.raises(pqlab.PqlabError, match=words):
        pqlab.load_testbed(file)


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("000010", "000010"),
        ("0x000010", "000010"),
        ("0x10", "000010"),
        ('"000010"', "000010"),
        ("None", None),
    ],
)
def test_a_slice_differentiator_is_hexadecimal_however_yaml_would_read_it(tmp_path, typed, read):
    hosts = "{a: {role: client, ssh: a}, b: {role: server, ssh: b}}"
    (tmp_path / "lab.yml").write_text(f"path: 5g\nhosts: {hosts}\nfive_g:\n  sd: {typed}\n")
    assert pqlab.load_testbed("lab.yml").spec.five_g.sd == read


@pytest.mark.parametrize("password", ["hunter2/x", "hunter2#x", "hunter2[x"])
def test_a_database_address_that_cannot_be_read_is_not_quoted(password):
    with pytest.raises(pqlab.PqlabError, match="percent-encoded") as refusal:
        FiveGSpec.check({"mongodb": f"mongodb://me:{password}@localhost/open5gs"}, "lab.yml")
    assert "hunter2" not in str(refusal.value)


def load_with_server_keys(tmp_path, keys):
    hosts = f"{{a: {{role: client, ssh: a}}, b: {{role: server, ssh: b, {keys}}}}}"
    (tmp_path / "lab.yml").write_text(f"hosts: {hosts}\n")
    return pqlab.load_testbed("lab.yml")


@pytest.mark.parametrize(
    "power",
    [
        "{name: USB meter, command: [read-watts, my port, 9600]}",
        """{Name: USB meter, COMMAND: "read-watts 'my port' 9600"}""",
    ],
)
def test_a_power_command_is_a_list_or_one_text(tmp_path, power):
    testbed = load_with_server_keys(tmp_path, f"power: {power}")
    assert testbed.spec.hosts["b"].power.command == ["read-watts", "my port", "9600"]
    assert list(testbed.overview()["power"]) == ["auto", "USB meter"]
    assert "read-watts" not in repr(testbed.spec)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("power: {command: [hunter2]}", r"hosts\.b\.power: name: this is required"),
        ("power: {name: meter}", r"hosts\.b\.power: command: this is required"),
        ("power: {name: meter, comand: [hunter2]}", "Did you mean 'command'"),
        ("power: {name: meter, command: []}", "write the program and each of its arguments"),
        ("power: {name: meter, command: [a, [hunter2]]}", "write the program and each of its arguments"),
        ("power: {name: meter, command: a 'hunter2}", "quotation mark is not closed"),
        ("power: {name: meter, command: hunter2 | cut -f2}", r"no shell reads this command.*\[sh, -c"),
        ("power: [hunter2, /dev/ttyUSB0]", "write one word, such as auto, or a command"),
        ("power: {name: meter, command: [hunter2]}, rails: [5V]", "a command gives one figure"),
        ("power: {name: meter, command: [hunter2]}, calibrate: true", "a command gives one figure"),
    ],
)
def test_a_mistake_in_a_power_command_is_explained_without_quoting_it(tmp_path, keys, words):
    with pytest.raises(pqlab.PqlabError, match=words) as refusal:
        load_with_server_keys(tmp_path, keys)
    assert "hunter2" not in str(refusal.value)
