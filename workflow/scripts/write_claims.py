from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.pipeline.job import job, record_key
from cuefuse.reporting.claims import claims_page
from cuefuse.results.run import load_run
from cuefuse.storage.files import write_text

with job(snakemake) as (inputs, outputs, params):
    write_text(Path(outputs.page), claims_page(load_run(inputs.plans[0])))
    record_key(outputs, outputs.key, params.key)
