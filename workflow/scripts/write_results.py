import shutil

from cuefuse.core.storage import replacing
from cuefuse.pipeline.job import job, paths, record_key
from cuefuse.reporting.results import write_record, write_scores
from cuefuse.runs.run import load_run

with job(snakemake) as (inputs, outputs, params):
    run = load_run(inputs.plans[0])
    write_scores(run)
    for model, saved in zip(inputs.model, paths(outputs.model), strict=True):
        with replacing(saved) as partial:
            shutil.copy(model, partial)
    written = {*outputs, *inputs.tables, *inputs.figures, *inputs.report} - {outputs.key}
    write_record(run, params.key, paths(written))
    record_key(outputs, outputs.key, params.key)
