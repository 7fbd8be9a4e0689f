import cuefuse.jobs.start
from cuefuse.jobs.context import job
from cuefuse.reporting.fragments import as_fragment
from cuefuse.reporting.frames import write_csv
from cuefuse.reporting.tables import as_latex, as_markdown
from cuefuse.results.run import load_planned_run
from cuefuse.results.tables import table_frame
from cuefuse.storage.files import write_text

with job(snakemake) as (inputs, outputs, params):
    run = load_planned_run(inputs.plans[0])
    table = run.settings.tables[snakemake.wildcards.table]
    frame = table_frame(run, table)
    write_csv(outputs.csv, frame)
    write_text(outputs.markdown, as_markdown(frame, table))
    write_text(outputs.latex, as_latex(frame, table))
    label = f"{run.settings.name}-{snakemake.wildcards.table}"
    write_text(outputs.fragment, as_fragment(frame, table, label))
