from pqlab.registry import Entry

ENTRY = Entry(
    name="handshakes",
    title="Handshakes and their energy",
    study="pqlab.studies.handshakes:Handshakes",
    run="pqlab.results.handshake_run:HandshakeRun",
    published="pqlab.results.published_tables:PublishedTables",
    measuring="10-measure-handshakes",
    analysing=("11-analyse-handshakes", "12-energy", "13-five-g"),
    unasked_on_own_testbed=True,
    unasked_on_5g=True,
)
