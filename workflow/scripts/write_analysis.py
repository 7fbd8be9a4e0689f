import cuefuse.jobs.start
from cuefuse.jobs.context import job
from cuefuse.reporting.frames import write_csv
from cuefuse.results.run import load_planned_run
from cuefuse.results.scores import compression_frame, difference_frame

with job(snakemake) as (inputs, outputs, params):
    analyses = {"differences": difference_frame, "compression": compression_frame}
    frame = analyses[snakemake.wildcards.analysis](load_planned_run(inputs.plans[0]))
    write_csv(outputs.csv, frame)
