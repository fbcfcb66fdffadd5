"""The network study's findings, with a file for each."""

from pqlab.exhibits.findings import findings_as_text
from pqlab.exhibits.text import Numbers
from pqlab.studies.network.exhibits import views
from pqlab.studies.network.exhibits.findings.last_byte import last_byte_finding
from pqlab.studies.network.exhibits.findings.loss import loss_finding
from pqlab.studies.network.exhibits.findings.round_trips import round_trips_finding
from pqlab.studies.network.run import NetworkRun
from pqlab.study import Text, exhibit


@exhibit
def key_findings_text(run: NetworkRun) -> Text:
    """Write what a handshake's size costs: in round trips, in deadlines under loss, and in time to the last byte.

    Args:
        run: A measured run of the network study. If it has no replies, the last finding comes from the newest
            finished run in the same folder that has some.
    """
    numbers = Numbers()
    findings = {
        "round trips": round_trips_finding(numbers, run),
        "deadlines": loss_finding(numbers, run),
        "last byte": last_byte_finding(numbers, views.run_with_replies(run)),
    }
    setup = run.setup()
    method = (
        f"The handshakes crossed {setup['path']}, impaired by {setup['impairment']}, and the congestion control "
        f"was {setup['congestion control']}."
    )
    return findings_as_text("network", findings, numbers, {"method": method})
