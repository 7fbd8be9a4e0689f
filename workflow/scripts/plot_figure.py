import cuefuse.jobs.start
from cuefuse.jobs.context import job
from cuefuse.plotting import rendered
from cuefuse.reporting.figures import draw
from cuefuse.results.run import load_planned_run
from cuefuse.storage.files import replacing

with job(snakemake) as (inputs, outputs, params):
    figure = draw(load_planned_run(inputs.plans[0]), snakemake.wildcards.figure)
    for kind in ("png", "pdf"):
        with replacing(getattr(outputs, kind)) as partial:
            partial.write_bytes(rendered(figure, kind))
