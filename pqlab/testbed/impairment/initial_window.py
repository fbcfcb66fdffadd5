"""TCP's initial congestion window on the server, which is set for one trial and then put back."""

from pqlab.errors import PqlabError
from pqlab.testbed.five_g.survey import source_towards
from pqlab.testbed.host import Host
from pqlab.testbed.impairment.rights import as_root, require_root
from pqlab.testbed.jobs import Crew
from pqlab.testbed.lab import Lab
from pqlab.testbed.messages import Event, JobSpec, Ready
from pqlab.testbed.network_link.messages import Destination


class InitialWindowJob(JobSpec):
    """Give each peer a route with this window, until the command `stop` or the agent's end."""

    job = "initial_window"
    peers: list[Destination]
    segments: int


class WindowRestored(Event):
    """The routes are as they were."""

    event = "done"


class InitialWindow:
    """The server's initial window towards every client. It is in force once this has been made.

    Args:
        crew: The trial's jobs. However that ends, the window is put back.
        lab: The prepared testbed.
        segments: The window.
    """

    def __init__(self, crew: Crew, lab: Lab, segments: int) -> None:
        interface = lab.interface_to_bind(lab.server)
        peers = [
            Destination(address=address, source=lab.server_address, interface=interface)
            for address in _client_addresses(lab)
        ]
        job = InitialWindowJob(peers=peers, segments=segments)
        # Through bash, so that the rule for sudo which allows netem allows this too.
        launcher = [*as_root(lab, lab.server), "bash", "-c", 'exec "$0"']
        self._job = crew.start_through(launcher, lab.server, job)
        self._job.expect(Ready)

    def restore(self) -> None:
        """Put the window back."""
        self._job.send("stop")
        self._job.expect(WindowRestored)


def require_settable(lab: Lab) -> None:
    """Refuse a testbed on whose server pqlab cannot set the window, or could only by changing its local routes."""
    server = lab.server
    for client in lab.clients:
        if lab.facts[client.name].shares_network_with(lab.facts[server.name]):
            raise PqlabError(explain_shared_stack(f"{client.name} and {server.name}"))
    require_root(lab, server, "setting `initcwnd`")


def explain_shared_stack(hosts: str) -> str:
    """Say why the window cannot be set between some `hosts`, which are given in words."""
    return (
        f"`initcwnd` belongs to the server's route to its clients, and {hosts} share one network stack. "
        "Use two machines, or the testbed `namespaces`, which needs no root."
    )


def _client_addresses(lab: Lab) -> list[str]:
    addresses = [_address_of(lab, client) for client in lab.clients]
    return list(dict.fromkeys(addresses))


def _address_of(lab: Lab, client: Host) -> str:
    tunnel = lab.tunnels.get(client.name)
    address = tunnel.address if tunnel else source_towards(client, lab.server_address)
    if address is None:
        raise PqlabError(f"{client.name}: it has no route to {lab.server_address}. Check its network.")
    return address
