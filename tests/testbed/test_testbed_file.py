"""A testbed file, as people write it and save it."""

import re
import tempfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import pqlab
from pqlab.testbed.sections import Section
from pqlab.testbed.spec import read_testbed_file

pytestmark = pytest.mark.fast

CLEAN = """path: lan
hosts:
  ue1: {role: client, ssh: pi-a}
  ue2: {role: server, ssh: pi-b, power: pmic}
"""
WITH_AN_ANCHOR = """hosts:
  ue1: &pi
    role: client
    ssh: pi-a
  ue2:
    <<: *pi
    role: server
    ssh: pi-b
    power: pmic
    address:
"""
HOST_NAME = st.text("no1é .#$&:-", min_size=1, max_size=8).filter(lambda name: name == name.strip())


def load_text(text):
    Path("lab.yml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return pqlab.load_testbed("lab.yml").spec


def exploding_aliases():
    """Write eleven short lines that stand for billions of values."""
    lines = ["level0: &level0 [x, x]"]
    for level in range(1, 11):
        aliases = ", ".join([f"*level{level - 1}"] * 9)
        lines.append(f"level{level}: &level{level} [{aliases}]")
    return "\n".join(lines)


@pytest.mark.parametrize(
    "variant",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("role: c", "Role: C")
        .replace("lan", "LAN")
        .replace("pmic", "PMIC")
        .replace("hosts", "HOSTS"),
        "---\n# my lab\n\n" + CLEAN.replace("path: lan\n", ""),
        WITH_AN_ANCHOR,
    ],
)
def test_a_testbed_file_as_people_save_it(variant):
    assert load_text(variant) == load_text(CLEAN)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (CLEAN.replace("power", "pwer"), "lab.yml: hosts.ue2: unknown key 'pwer'. Did you mean 'power'?"),
        (CLEAN.replace("client", "cleint"), "hosts.ue1.role: unknown role 'cleint'. Did you mean 'client'?"),
        (CLEAN.replace("ue2", "ue1"), "lab.yml, line 4: 'ue1' appears twice"),
        (CLEAN.replace(", ssh: pi-a", ""), "hosts.ue1.ssh: this is required"),
        (CLEAN.replace("server", "client"), "one host with `role: server`"),
        (CLEAN.replace("  ue1", "\tue1"), "line 3"),
        (CLEAN.replace("path: ", "path:\N{NO-BREAK SPACE}"), "no-break spaces"),
        (CLEAN + "#" * 70_000, "larger than 64 KB"),
        (exploding_aliases(), "aliases"),
        ("", "hosts: this is required"),
        (b"\x80\x81", "not plain text"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_in_a_testbed_file_names_its_place(text, says):
    with pytest.raises(pqlab.PqlabError) as refusal:
        load_text(text)
    assert says in str(refusal.value)


@given(
    names=st.lists(HOST_NAME, min_size=2, max_size=4, unique=True),
    case=st.sampled_from([str.upper, str.lower, str.title]),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    is_flow=st.booleans(),
)
def test_a_testbed_file_means_the_same_however_it_is_saved(names, case, newline, encoding, is_flow):
    server, *clients = names
    roles = {server: "server"} | dict.fromkeys(clients, "client")
    hosts = {name: {case("role"): case(role), case("ssh"): "local"} for name, role in roles.items()}
    text = yaml.safe_dump({case("hosts"): hosts}, default_flow_style=is_flow, allow_unicode=True)
    with tempfile.TemporaryDirectory() as temporary:
        file = Path(temporary, "lab.yml")
        file.write_text(text, encoding=encoding, newline=newline)
        assert {name: host.role for name, host in read_testbed_file(file).hosts.items()} == roles

        repeated = "{hosts: 1, hosts: 2}" if is_flow else f"{text}\n{text}"
        file.write_text(repeated, encoding=encoding, newline=newline)
        with pytest.raises(pqlab.PqlabError, match="appears twice"):
            read_testbed_file(file)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (
            CLEAN.replace("ssh: pi-a", "host: 127.0.0.1"),
            "unknown key 'host'. How pqlab logs in goes under a host's `ssh`",
        ),
        (CLEAN.replace("ssh: pi-a", "ssh: a, User: pi"), "goes under a host's `ssh`"),
        (
            CLEAN.replace("ssh: pi-a", "ssh: a, port: 2222"),
            "a client has no `port`. If that is how pqlab logs in",
        ),
        (CLEAN.replace("ssh: pi-a", "ssh: a, password: x"), "ssh-copy-id"),
        (CLEAN.replace("ssh: pi-a", "ssh: a, IdentityFile: k"), "~/.ssh/config"),
        (CLEAN.replace("ssh: pi-a", "ssh: a, tunnel: wwan0"), "use `interface` instead"),
        (CLEAN.replace("ssh: pi-a", "ssh: a, ran: real"), "'ran' belongs under `five_g`"),
        (CLEAN.replace("ssh: pi-a", "ssh: a, idle_w: 2"), "'idle_w' belongs under a host's `power_model`"),
        (CLEAN.replace("ssh: pi-a", "ssh: [a]"), "in quotes"),
        (CLEAN.replace("hosts", "host"), "Did you mean 'hosts'?"),
        (CLEAN + "power: pmic", "'power' belongs under a host."),
        (CLEAN + "5G: {tac: 7}", "is called `five_g`"),
        (CLEAN + "five_g: {apn: lab}", "Write it as `dnn`"),
        (CLEAN + "five_g: {mcc: 1}", "five_g.mcc: write three digits with any leading zeros, such as 001."),
        (CLEAN + "five_g: {subnet: 10.45.0.1/16}", "Write the subnet itself, 10.45.0.0/16."),
        (CLEAN + "silence_s: 15 s", "silence_s: write a number without a unit"),
        (CLEAN + "silence_s: 601", "silence_s: write a number of at most 600."),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_hint_points_to_the_right_key_or_value(text, says):
    with pytest.raises(pqlab.PqlabError) as refusal:
        load_text(text)
    assert says in str(refusal.value)


WRONG_VALUES = ["", "?!", "-1", "1.5", "9" * 5000, "nan", "x" * 1001, [], ["a"], [["a"]], [None], {"a": "b"}]
# What pydantic's own messages and a regular expression have in them.
RAW_WORDING = re.compile(r"should|Input|String|valid [a-zI]|pattern|\\d|\^|validation|[Uu]nable to")


@pytest.mark.parametrize("section", Section.__subclasses__(), ids=lambda section: section.__name__)
def test_no_wrong_value_of_any_key_gets_raw_wording(section):
    valid = {
        "name": "meter",
        "command": "watts",
        "idle_w": "1",
        "busy_core_w": "1",
        "role": "server",
        "ssh": "a",
        "software": "open5gs",
        "functions": {"nrf": "http://127.0.0.10:7777"},
        "hosts": yaml.safe_load(CLEAN)["hosts"],
    }
    required = {key: value for key, value in valid.items() if key in section.model_fields}
    section.check(required, "")
    for key in section.model_fields:
        messages = []
        for value in WRONG_VALUES:
            try:
                section.check(required | {key: value}, "")
            except pqlab.PqlabError as error:
                messages.append(str(error))
        assert messages, key
        assert [message for message in messages if RAW_WORDING.search(message)] == []
