from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.pipeline.job import job, record_key
from cuefuse.plotting import rendered
from cuefuse.reporting.figures import draw
from cuefuse.results.run import load_run
from cuefuse.storage.files import replacing

with job(snakemake) as (inputs, outputs, params):
    figure = draw(load_run(inputs.plans[0]), snakemake.wildcards.figure)
    for kind in ("png", "pdf"):
        with replacing(Path(outputs[kind])) as partial:
            partial.write_bytes(rendered(figure, kind))
    record_key(outputs, outputs.key, params.key)
