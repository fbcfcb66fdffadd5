"""The agent's `primitives` job and its events. Each mirrors a type in `agent/src/primitives/`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from pqlab.testbed.messages import CryptoJob, Event, JobPart, Recording


def _as_bytes(numbers: list[int] | None) -> bytes:
    return bytes(numbers or ())


Bytes = Annotated[bytes, BeforeValidator(_as_bytes)]
"""The agent sends bytes as a list of numbers. What it could not compute is null, and becomes empty."""


class _Calls(JobPart):
    """Make calls until there are `count` or `time_cap_s` has passed."""

    operation: str
    count: int
    time_cap_s: float

    def longest_s(self, round_s: float) -> float:
        """Bound the step's time. One call, with its preparation and its check, takes at most `round_s`."""
        capped_s = min(self.count * round_s, self.time_cap_s)
        return max(capped_s, round_s)


class Samples(_Calls):
    """Time each call by itself."""

    loop: Literal["samples"] = "samples"


class Counted(_Calls):
    """Count the calls' instructions and cache misses, and do not time them."""

    loop: Literal["counted"] = "counted"


class Batches(JobPart):
    """Time `size` calls at once, again and again for `duration_s`."""

    loop: Literal["batches"] = "batches"
    operation: str
    size: int
    duration_s: float

    def longest_s(self, round_s: float) -> float:
        """Bound the step's time. A batch that has begun is finished."""
        return self.duration_s + self.size * round_s


class Sustained(JobPart):
    """Repeat the operation, and nothing else, on each of `threads` for `duration_s`."""

    loop: Literal["sustained"] = "sustained"
    operation: str
    threads: int
    duration_s: float

    def longest_s(self, round_s: float) -> float:
        """Bound the step's time. Each thread's input is prepared, and its last result checked."""
        if self.operation == "verify":  # The threads share their signatures.
            return self.duration_s + round_s
        return self.duration_s + self.threads * round_s


Step = Samples | Counted | Batches | Sustained


class MeasureJob(CryptoJob):
    """Run the steps in order, within one window."""

    job = "primitives"
    task: Literal["measure"] = "measure"
    algorithm: str
    steps: tuple[Step, ...]
    recording: Recording


class RehearseJob(CryptoJob):
    """Time one round of each algorithm: each of its operations once, with the results checked."""

    job = "primitives"
    task: Literal["rehearse"] = "rehearse"
    algorithms: tuple[str, ...]


class Rehearsed(Event):
    """The next algorithm's round has ended."""

    event = "rehearsed"
    round_ms: float


class CrossCheckJob(CryptoJob):
    """For each algorithm in turn, send an `Offer`, read a `Reply`, and send an answer."""

    job = "primitives"
    task: Literal["cross_check"] = "cross_check"
    algorithms: tuple[str, ...]
    recording: Recording


class Offer(Event):
    """The agent's fresh public key. For a signature scheme, it comes with a signed message."""

    event = "offer"
    public_key: Bytes
    message: Bytes = b""
    signature: Bytes = b""


class Reply(JobPart):
    """The peer's public key, and what the peer made of the offer."""

    public_key: tuple[int, ...]
    made: tuple[int, ...]
    """A ciphertext for the offered key, or a signature on the offered message."""


class KemAnswer(Event):
    """What the agent made of the peer's ciphertext and of its public key."""

    event = "answer"
    decapsulated: Bytes
    """The secret in the peer's ciphertext."""
    ciphertext: Bytes
    encapsulated: Bytes
    """The secret in `ciphertext`, which is for the peer's key."""


class SignatureAnswer(Event):
    """Whether the agent accepts the peer's signature, on the message and on that without its first byte."""

    event = "answer"
    accepts: bool
    accepts_altered: bool
