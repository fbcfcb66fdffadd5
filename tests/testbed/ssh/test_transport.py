"""A message that is overtaken by its channel's close must not cost the connection."""

import threading
import time

import paramiko
import pytest
from paramiko import common

import pqlab


@pytest.mark.parametrize("late_type", [common.MSG_CHANNEL_EOF, common.MSG_CHANNEL_DATA], ids=["eof", "data"])
def test_a_command_that_exits_before_its_input_is_sent_leaves_the_connection_up(monkeypatch, late_type):
    send = paramiko.Transport._send_user_message

    def send_late(transport, message):
        # As if this thread lost the CPU between building the message and sending it.
        if message.asbytes()[0] == late_type and threading.current_thread() is not transport:
            time.sleep(0.3)
        send(transport, message)

    with pqlab.load_testbed("loopback").open_hosts() as (host, *_):
        host.connect()
        monkeypatch.setattr(paramiko.Transport, "_send_user_message", send_late)
        assert [host.run("true", text="unread").status for _ in range(3)] == [0, 0, 0]
        assert host.run("cat", text="read").output.endswith("read")
