"""The sentences that say where the numbers of a user's own exhibit came from."""

from pqlab.errors import PqlabError
from pqlab.results.base import Results
from pqlab.results.run import Run


def with_provenance(caption: str, results: Results) -> str:
    """End a caption with where `results` came from, unless it already says so."""
    if not isinstance(results, Results):
        raise PqlabError(
            f"`run` must be a run, an import or a published set, and is a {type(results).__name__}. "
            "Get one from `pqlab.load`."
        )
    if results.provenance() in caption:
        return caption
    sentences = [caption, results.provenance(), _power_sentence(results)]
    return " ".join(filter(None, sentences))


def _power_sentence(results: Results) -> str:
    """pqlab cannot tell what a user's exhibit shows, so it labels power that was not measured in any case."""
    if not isinstance(results, Run):
        return ""
    labels = {source.label for source in results.power_sources.values()} & {"estimated", "imported"}
    if not labels:
        return ""
    return f"Any power or energy shown is {' or '.join(sorted(labels))}."
