from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.pipeline.job import job, paths, record_key
from cuefuse.reporting.page import render_report
from cuefuse.results.run import load_run
from cuefuse.storage.files import write_text

with job(snakemake) as (inputs, outputs, params):
    pictures = {f.stem: f.read_bytes() for f in paths(inputs.figures)}
    benchmarks = {stage: paths(files) for stage, files in params.benchmarks.items()}
    page = render_report(load_run(inputs.plans[0]), pictures, benchmarks)
    write_text(Path(outputs.report), page)
    record_key(outputs, outputs.key, params.key)
