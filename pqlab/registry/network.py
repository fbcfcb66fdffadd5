from pqlab.registry import Entry

ENTRY = Entry(
    name="network",
    title="Delay, loss and small packets",
    study="pqlab.studies.network:Network",
    run="pqlab.results.network_run:NetworkRun",
    published="pqlab.results.published_network:PublishedNetwork",
    measuring="20-measure-network",
    analysing=("21-analyse-network",),
    unasked_on_5g=True,
)
