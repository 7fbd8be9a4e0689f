import cuefuse.jobs.start
from cuefuse.jobs.context import job
from cuefuse.reporting.claims import claims_page
from cuefuse.results.run import load_planned_run
from cuefuse.storage.files import write_text

with job(snakemake) as (inputs, outputs, params):
    write_text(outputs.page, claims_page(load_planned_run(inputs.plans[0])))
