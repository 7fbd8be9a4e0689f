import cuefuse.jobs.start
from cuefuse.jobs.context import job
from cuefuse.reporting.page import render_report
from cuefuse.results.run import load_planned_run
from cuefuse.storage.files import write_text

with job(snakemake) as (inputs, outputs, params):
    pictures = {f.stem: f.read_bytes() for f in inputs.results}
    page = render_report(load_planned_run(inputs.plans[0]), pictures)
    write_text(outputs.report, page)
