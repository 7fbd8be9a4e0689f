import cuefuse.jobs.start
from cuefuse.jobs.context import job
from cuefuse.reporting.frames import write_csv
from cuefuse.reporting.locations import as_markdown
from cuefuse.results.locations import location_frame
from cuefuse.results.run import load_planned_run
from cuefuse.storage.files import write_text

with job(snakemake) as (inputs, outputs, params):
    run = load_planned_run(inputs.plans[0])
    table = run.settings.locations[snakemake.wildcards.locations]
    frame = location_frame(run, table)
    write_csv(outputs.csv, frame)
    write_text(outputs.markdown, as_markdown(frame, table))
