"""The jobs of a trial's two ends: one for the server, and one for each client host."""

from pqlab.testbed.host import Host
from pqlab.testbed.lab import Lab
from pqlab.tls.handshake_trial.credentials import SERVER_NAME, Credentials
from pqlab.tls.handshake_trial.workload import Arrivals, Load, share_out
from pqlab.tls.jobs import DialJob, Exchange, HostArrivals, ServeJob, TlsSettings
from pqlab.tls.options import TlsOptions

_SEED_RANGE = 2**64


def server_job(lab: Lab, load: Load, credentials: Credentials) -> ServeJob:
    """Make the job of the testbed's server."""
    options = credentials.options
    chain = options.chain_for(load.signature)
    tls = TlsSettings(
        kem=load.kem,
        signature=load.signature,
        ca_signature=chain.ca,
        root_signature=chain.root,
        ca_pem=credentials.ca_pem if options.mutual_tls else None,
        certificate_pem=credentials.certificate_pem,
        key_pem=credentials.key_pem,
        compression=options.compression_or_none(),
        resumption=options.resumption,
    )
    return ServeJob(
        implementation=load.implementation,
        address=lab.server_address,
        port=lab.server.spec.port,
        interface=lab.interface_to_bind(lab.server),
        tls=tls,
        transport=options.transport,
        exchange=_exchange(options),
        initial_window_packets=options.initcwnd if options.is_quic and options.initcwnd else None,
        writing=load.rig.writing,
        congestion_control=load.congestion_control,
        one_worker=load.rig.harness.server_workers == "one",
        program=load.rig.server_program(lab.server, lab.server_address, tls),
        timeout_s=load.timeout_s,
        recording=lab.recording(lab.server, telemetry=load.telemetry),
    )


def client_jobs(lab: Lab, load: Load, credentials: Credentials, port: int) -> list[tuple[Host, DialJob]]:
    """Share the load among the client hosts, and make each one's job. `port` is the server's."""
    hosts = lab.clients[: load.concurrency]
    clients = share_out(load.concurrency, len(hosts))
    # An open-loop load's `attempts` is a total to divide. A closed-loop load's is for each client.
    attempts = share_out(load.attempts, len(hosts)) if load.arrivals else [load.attempts for _ in hosts]
    users_server = load.rig.users_server

    jobs = []
    for index, host in enumerate(hosts):
        tunnel = lab.tunnels.get(host.name)
        job = DialJob(
            implementation=load.implementation,
            address=users_server.address if users_server else lab.server_address,
            port=port,
            server_name=users_server.name if users_server else SERVER_NAME,
            source=tunnel.address if tunnel else None,
            interface=lab.interface_to_bind(host),
            mtu=load.mtu,
            tls=_client_settings(load, credentials),
            transport=credentials.options.transport,
            exchange=_exchange(credentials.options),
            key_log=load.key_log,
            writing=load.rig.writing,
            congestion_control=load.congestion_control,
            # `openssl s_server` waits half a second for a client that has not closed.
            closes_at_once=load.rig.harness.server_stack != "agent",
            clients=clients[index],
            wakes_radio=lab.has_idling_radio,
            warmup_attempts=load.warmup_attempts,
            warmup_s=load.warmup_s,
            attempts=attempts[index],
            min_duration_s=load.min_duration_s,
            ramp_s=load.ramp_s,
            timeout_s=load.timeout_s,
            arrivals=_share_of(load.arrivals, index, len(hosts)) if load.arrivals else None,
            recording=lab.recording(host, telemetry=load.telemetry),
        )
        program = load.rig.client_program(host, job)
        jobs.append((host, job.model_copy(update={"program": program})))
    return jobs


def _client_settings(load: Load, credentials: Credentials) -> TlsSettings:
    options = credentials.options
    chain = options.chain_for(load.signature)
    return TlsSettings(
        kem=load.kem,
        signature=load.signature,
        ca_signature=chain.ca,
        root_signature=chain.root,
        any_ca_signature=load.rig.users_server is not None,
        ca_pem=credentials.ca_pem,
        certificate_pem=credentials.client_certificate_pem,
        key_pem=credentials.client_key_pem,
        compression=options.compression_or_none(),
        resumption=options.resumption,
        hello_retry=options.hello_retry,
        log_keys_pem=credentials.log_keys_pem,
    )


def _exchange(options: TlsOptions) -> Exchange | None:
    if not options.has_data:
        return None
    return Exchange(request_bytes=options.request_bytes, response_bytes=options.response_bytes)


def _share_of(arrivals: Arrivals, host_index: int, host_count: int) -> HostArrivals:
    return HostArrivals(
        rate_per_s=arrivals.rate_per_s / host_count,
        poisson=arrivals.poisson,
        seed=(arrivals.seed + host_index) % _SEED_RANGE,
        phase=host_index / host_count,
    )
