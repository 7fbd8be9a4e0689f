from pathlib import Path

from cuefuse.core.storage import replacing
from cuefuse.pipeline.job import job, record_key
from cuefuse.reporting.figures import as_png, draw
from cuefuse.runs.run import load_run

with job(snakemake) as (inputs, outputs, params):
    figure = draw(load_run(inputs.plans[0]), snakemake.wildcards.figure)
    with replacing(Path(outputs.png)) as partial:
        partial.write_bytes(as_png(figure))
    record_key(outputs, outputs.key, params.key)
