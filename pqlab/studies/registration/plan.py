"""The job that runs one trial: which programs start in which pods, and in which order."""

from dataclasses import dataclass

from pqlab.studies.registration import addresses, configs, sidecars, ue_log
from pqlab.studies.registration.addresses import GNB, SBI_FUNCTIONS, UES
from pqlab.studies.registration.core_host import CoreHost, program_of
from pqlab.studies.registration.jobs import DatabaseForwarding, PodsJob, Program, Wave
from pqlab.studies.registration.scenario import Scenario
from pqlab.studies.registration.schema import TRACES
from pqlab.testbed.five_g import logs
from pqlab.testbed.five_g.configs import imsi_of
from pqlab.testbed.five_g.subscribers import MONGODB_PORT
from pqlab.testbed.messages import Recording
from pqlab.tls.sidecars.credentials import Credentials
from pqlab.toolchain import preloads

PATIENCE_S = 35
"""A UE gives up on its registration after 15 s, and repeats its request for a session after 16 s more."""

_LIBRARIES: tuple[preloads.Name, ...] = ("core_trace", "no_spinning")


@dataclass(frozen=True)
class Plan:
    """Everything that decides a trial's job."""

    core: CoreHost
    scenario: Scenario
    credentials: Credentials | None
    """`None` for the deployment `plain`."""
    waves: int

    def job(self, recording: Recording) -> PodsJob:
        burst = self.scenario.burst
        database = DatabaseForwarding(
            pods=list(configs.WITH_DATABASE), port=MONGODB_PORT, connect=self.core.database_address
        )
        return PodsJob(
            files=self._files(),
            host_lines=addresses.host_lines(),
            pods=addresses.pods(),
            delay_s=self.scenario.delay_ms / 1e3,
            database=database,
            stages=self._stages(),
            patience_s=PATIENCE_S,
            warm_up=self._wave(first_ue=0, ues=1),
            waves=[self._wave(first_ue=1 + index * burst, ues=burst) for index in range(self.waves)],
            final_words=ue_log.FINAL_WORDS,
            recording=recording,
        )

    def _files(self) -> dict[str, str | list[int]]:
        files: dict[str, str | list[int]] = {**configs.config_files(self.core, self.scenario)}
        if self.credentials and self.scenario.deployment == "native":
            files |= configs.native_tls_files(self.credentials)
        for library in _LIBRARIES:
            files[_file_of(library)] = list(preloads.library(library).read_bytes())
        for name, schema in TRACES.items():
            files[name] = ",".join(schema.names) + "\n"
        return files

    def _stages(self) -> list[list[Program]]:
        nrf, *others = map(self._function, SBI_FUNCTIONS)
        gnb = self._traced(GNB, GNB, "nr-gnb", "-l")
        # The others start one at a time, since the NRF's queue holds only five new connections.
        return [[*self._sidecars(), nrf, self._function("upf")], *([other] for other in others), [gnb]]

    def _sidecars(self) -> list[Program]:
        if not (self.credentials and self.scenario.has_sidecars):
            return []
        programs = sidecars.sbi_sidecars(self.credentials)
        if self.scenario.has_n2_sidecars:
            programs += sidecars.n2_sidecars(self.credentials, n2_over_tcp=self.core.n2_over_tcp)
        return programs

    def _function(self, function: str) -> Program:
        return self._traced("function", function, program_of(function))

    def _traced(self, part: str, pod: str, program: str, *options: str) -> Program:
        """Describe a function or the gNB, into which the library that notes requests and messages is loaded."""
        libraries = [_file_of("core_trace"), *self.core.preloads_of(program)]
        environment = {"LD_PRELOAD": ":".join(libraries), "PQLAB_POD": pod}
        if self.scenario.connection == "fresh":
            environment["PQLAB_FRESH"] = "1"
        return Program(
            part=part,
            pod=pod,
            file=self.core.paths[program],
            arguments=["-c", configs.config_file(pod), *options],
            environment=environment,
            ready_words=logs.ready_words(program),
            may_make_tunnels=pod == "upf",
        )

    def _wave(self, first_ue: int, ues: int) -> Wave:
        first_imsi = imsi_of(self.core.network, first_ue)
        program = Program(
            part=UES,
            pod=UES,
            file=self.core.paths["nr-ue"],
            # `-r` leaves the routing tables alone, and `-l` leaves no file for nr-cli.
            arguments=["-c", configs.config_file(UES), "-i", first_imsi, "-n", str(ues), "-r", "-l"],
            # Its log is in local time, which must not change in mid-trial.
            environment={"LD_PRELOAD": _file_of("no_spinning"), "TZ": "UTC"},
        )
        return Wave(program=program, ues=ues)


def _file_of(library: preloads.Name) -> str:
    return f"./{library}.so"
