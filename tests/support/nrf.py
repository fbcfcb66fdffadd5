"""A stand-in NRF that can check tokens and certificates as free5GC's does, and can give bad replies."""

import json
import socket
import ssl
from collections import defaultdict
from urllib.parse import parse_qsl, urlsplit

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection

from support.sidecars import Upstream, read_to_end

_READ_BYTES = 65536
_OWN_SERVICES = {"nnrf-nfm", "nnrf-disc"}


def token_for(*services):
    """Make the token that the stand-in issues for a scope."""
    return "for-" + "+".join(services)


def https_context(certificate, key, client_ca=None):
    """Make the stand-in's HTTPS. With `client_ca` it demands a certificate, as free5GC's NRF does with OAuth."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    context.set_alpn_protocols(["h2"])
    if client_ca:
        context.load_verify_locations(client_ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context


class StandInNrf(Upstream):
    """An NRF on a loopback port, which speaks HTTP/2. As any other function, it answers 404.

    Args:
        wants_tokens: Whether every request but a registration needs a token whose scope has its service.
        https: If given, the `https_context` of each new connection.
        forgets_every: If given, one discovery in so many finds nothing.
        requests_a_connection: If given, a connection is closed with GOAWAY after so many requests.
    """

    def __init__(self, *, wants_tokens=False, https=None, forgets_every=None, requests_a_connection=None):
        self.profiles = {}
        """The registered profiles, by instance id."""
        self.authorizations = []
        """The `authorization` header of each request, or `None`."""
        self.https = https
        self._discoveries = 0
        self._wants_tokens = wants_tokens
        self._forgets_every = forgets_every
        self._requests_a_connection = requests_a_connection
        super().__init__(self._converse)

    def _converse(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if not self.https:
            self._speak_http2(connection)
            return
        with self.https.wrap_socket(connection, server_side=True) as protected:
            self._speak_http2(protected)

    def _speak_http2(self, connection):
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
        if service == "nnrf-nfm" and method == "PUT":
            self.profiles[instance_id] = json.loads(body)
            return 201, self.profiles[instance_id]
        scope = (authorization or "").removeprefix("Bearer for-").split("+")
        if self._wants_tokens and service not in scope:
            return 401, {"status": 401}
        if service not in _OWN_SERVICES:
            return 404, {"status": 404}
        if method == "GET":
            return 200, {"nfInstances": self._discover(dict(parse_qsl(url.query))["target-nf-type"])}
        if method == "DELETE":
            self.profiles.pop(instance_id, None)
        return 204, None

    def _issue_token(self, form):
        if self.profiles[form["nfInstanceId"]]["nfType"] != form["nfType"]:
            return 400, {"error": "invalid_client"}
        scope = form["scope"].split()
        if not self._services_of(form["targetNfType"]).issuperset(scope):
            return 400, {"error": "invalid_scope"}
        return 200, {"access_token": token_for(*scope)}

    def _services_of(self, nf_type):
        """Like free5GC's NRF, look only at the first profile of the type, and ignore the services' status."""
        if nf_type == "NRF":
            return _OWN_SERVICES
        for profile in self.profiles.values():
            if profile["nfType"] == nf_type:
                return {service["serviceName"] for service in profile.get("nfServices", [])}
        return set()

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
