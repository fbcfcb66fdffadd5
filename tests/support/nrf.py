"""A stand-in NRF that can insist on tokens and give bad replies, which SD-Core's cannot be made to do."""

import json
import socket
from collections import defaultdict
from urllib.parse import parse_qsl, urlsplit

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection

from support.sidecars import Upstream, read_to_end

_READ_BYTES = 65536


class StandInNrf(Upstream):
    """An NRF on a loopback port, which speaks plain HTTP/2.

    Args:
        wants_tokens: Whether every request but a registration needs a token that this NRF issued.
        forgets_every: If given, one discovery in so many finds nothing.
        requests_a_connection: If given, a connection is closed with GOAWAY after so many requests.
    """

    def __init__(self, *, wants_tokens=False, forgets_every=None, requests_a_connection=None):
        self.profiles = {}
        """The registered profiles, by instance id."""
        self.authorizations = []
        """The `authorization` header of each request, or `None`."""
        self._discoveries = 0
        self._wants_tokens = wants_tokens
        self._forgets_every = forgets_every
        self._requests_a_connection = requests_a_connection
        super().__init__(self._converse)

    def _converse(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        http2 = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8"))
        http2.initiate_connection()
        answered = []
        for stream_id, headers, body in _complete_requests(connection, http2):
            if len(answered) == self._requests_a_connection:
                http2.close_connection(last_stream_id=answered[-1])
                connection.sendall(http2.data_to_send())
                read_to_end(connection)  # Closing with unread data would reset the connection.
                return
            status, content = self._answer(headers, body)
            http2.send_headers(stream_id, [(":status", str(status))])
            http2.send_data(stream_id, json.dumps(content).encode() if content else b"", end_stream=True)
            answered.append(stream_id)

    def _answer(self, headers, body):
        """Give the status and the JSON content of the reply."""
        method = headers[":method"]
        url = urlsplit(headers[":path"])
        service, *_, instance_id = url.path.removeprefix("/").split("/")
        authorization = headers.get("authorization")
        self.authorizations.append(authorization)

        if service == "oauth2":
            return self._issue_token(dict(parse_qsl(body.decode())))
        if method == "PUT":
            self.profiles[instance_id] = json.loads(body)
            return 201, self.profiles[instance_id]
        if self._wants_tokens and authorization != f"Bearer for-{service}":
            return 401, {"status": 401}
        if method == "GET":
            return 200, {"nfInstances": self._discover(dict(parse_qsl(url.query))["target-nf-type"])}
        if method == "DELETE":
            self.profiles.pop(instance_id, None)
        return 204, None

    def _issue_token(self, form):
        if self.profiles[form["nfInstanceId"]]["nfType"] != form["nfType"]:
            return 400, None
        return 200, {"access_token": f"for-{form['scope']}"}

    def _discover(self, nf_type):
        self._discoveries += 1
        if self._forgets_every and self._discoveries % self._forgets_every == 0:
            return []
        return [profile for profile in self.profiles.values() if profile["nfType"] == nf_type]


def _complete_requests(connection, http2):
    """Yield the stream, the headers and the body of each request, and send whatever `http2` has to send."""
    headers = {}
    bodies = defaultdict(bytes)
    while chunk := connection.recv(_READ_BYTES):
        for event in http2.receive_data(chunk):
            if isinstance(event, events.RequestReceived):
                headers[event.stream_id] = dict(event.headers)
            elif isinstance(event, events.DataReceived):
                bodies[event.stream_id] += event.data
                http2.acknowledge_received_data(len(event.data), event.stream_id)
            elif isinstance(event, events.StreamEnded):
                yield event.stream_id, headers.pop(event.stream_id), bodies.pop(event.stream_id, b"")
        connection.sendall(http2.data_to_send())
