"""Jobs that run on the hosts' agents, and waiting for their events."""

import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Self, TypeVar

from pqlab.errors import HostError, PqlabError
from pqlab.testbed.conversation import Conversation, Fields
from pqlab.testbed.host import Host
from pqlab.testbed.messages import Event, JobSpec

AnyEvent = TypeVar("AnyEvent", bound=Event)

# How much longer than expected an event may take: this many times `silence_s`, and at least a minute.
_MARGIN_SILENCES = 4
_SHORTEST_MARGIN_S = 60


class Crew:
    """Jobs that run together, for a `with` statement. Leaving it ends them all.

    If one job fails, waiting for any of them raises that failure.
    """

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.changed = threading.Condition()
        """Notified when any job gets an event or fails."""
        self.failure: PqlabError | None = None
        self._scripts: list[Job] = []

    def start(self, host: Host, job: JobSpec) -> "Job":
        """Start a fresh agent process on `host`, and send it `job`."""
        return self.ask(host, f"job\n{job.as_line(host.silence_s)}")

    def start_through(self, launcher: Sequence[str], host: Host, job: JobSpec) -> "Job":
        """Start the agent as the last argument of a `launcher`, such as sudo, and send it `job`."""
        return self.start_script(host, [*launcher, host.agent_path], job.as_line(host.silence_s))

    def ask(self, host: Host, command: str) -> "Job":
        """Send a `command` of `agent/src/standby.rs` to an agent that stands by on `host`."""
        return self._begin(host, host.take_agent(), command)

    def start_script(self, host: Host, command: Sequence[str], opening: str = "{}") -> "Job":
        """Start a `command` on `host` that speaks the agent's protocol, for work that needs more rights."""
        started = self._begin(host, host.start_script(command), opening)
        self._scripts.append(started)
        return started

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # After an error, nothing is known about the state of any agent.
        went_well = error_type is None and self.failure is None
        reusable = [job.conversation for job in self.jobs if went_well and job not in self._scripts]
        try:
            for conversation in reusable:
                conversation.end_job()
            for conversation in reusable:
                conversation.await_standby()
        finally:
            self._hand_back_or_close(reusable)
        # This error makes the campaign reconnect, and only a new connection ends a frozen agent.
        for conversation in reusable:
            if conversation.fell_silent and conversation.failure:
                raise conversation.failure

    def _begin(self, host: Host, conversation: Conversation, opening: str) -> "Job":
        job = Job(self, host, conversation)
        self.jobs.append(job)
        conversation.begin(job, opening)
        return job

    def _hand_back_or_close(self, reusable: Sequence[Conversation]) -> None:
        closing = []
        for job in self.jobs:
            if job.conversation in reusable and job.conversation.is_standing_by:
                job.host.keep_agent(job.conversation)
            else:
                job.conversation.close_input()
                closing.append(job)
        for job in closing:
            job.host.await_exit(job.conversation)


class Job:
    """One job on one host, and the events that it has reported.

    Attributes:
        host: Where it runs.
        conversation: The stream to its agent, which serves other jobs once the crew has ended.
        tables: By name, the CSV of each table that it has sent.
    """

    def __init__(self, crew: Crew, host: Host, conversation: Conversation) -> None:
        self.host = host
        self.conversation = conversation
        self.tables: dict[str, bytes] = {}
        self._crew = crew
        self._events: dict[str, deque[Fields]] = defaultdict(deque)

    def send(self, line: str) -> None:
        """Send a command, such as `start`."""
        self.conversation.send(line)

    def expect(self, event: type[AnyEvent], within_s: float = 0) -> AnyEvent:
        """Wait for the next event of one kind, and return it.

        Args:
            event: The kind, such as `Ready`.
            within_s: The seconds that the agent's work may take. A margin of a minute or more is added.
        """
        return event.model_validate(self._next_event(event.event, within_s))

    def receive_event(self, name: str, fields: Fields) -> None:
        with self._crew.changed:
            self._events[name].append(fields)
            self._crew.changed.notify_all()

    def receive_table(self, name: str, csv: bytes) -> None:
        self.tables[name] = csv

    def receive_failure(self, failure: PqlabError) -> None:
        with self._crew.changed:
            if self._crew.failure is None:
                self._crew.failure = failure
            self._crew.changed.notify_all()

    def _next_event(self, name: str, within_s: float) -> Fields:
        patience_s = within_s + max(_MARGIN_SILENCES * self.host.silence_s, _SHORTEST_MARGIN_S)
        with self._crew.changed:
            arrived = self._events[name]
            self._crew.changed.wait_for(lambda: arrived or self._crew.failure, patience_s)
            if arrived:
                return arrived.popleft()
            if self._crew.failure:
                raise self._crew.failure
        raise HostError(
            f"{self.host.name}: the agent did not report '{name}' in {patience_s:.0f} s. Check the host's load."
        )
