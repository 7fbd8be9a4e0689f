from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.pipeline.job import job, record_key
from cuefuse.reporting.fragments import as_fragment
from cuefuse.reporting.tables import as_latex, as_markdown, table_frame
from cuefuse.results.run import load_run
from cuefuse.results.scores import write_csv
from cuefuse.storage.files import write_text

with job(snakemake) as (inputs, outputs, params):
    run = load_run(inputs.plans[0])
    table = run.settings.tables[snakemake.wildcards.table]
    frame = table_frame(run, table)
    write_csv(Path(outputs.csv), frame)
    write_text(Path(outputs.markdown), as_markdown(frame, table))
    write_text(Path(outputs.latex), as_latex(frame, table))
    label = f"{run.settings.name}-{snakemake.wildcards.table}"
    write_text(Path(outputs.fragment), as_fragment(frame, table, label))
    record_key(outputs, outputs.key, params.key)
