from pqlab.registry import Entry

ENTRY = Entry(
    name="load",
    title="Open-loop load",
    study="pqlab.studies.load:LoadStudy",
    run="pqlab.results.load_run:LoadRun",
    measuring="55-measure-load",
    analysing=("56-analyse-load",),
    unasked_on_5g=True,
)
