from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.model.file import copy_model
from cuefuse.pipeline.job import job, paths, record_key
from cuefuse.reporting.results import origin_of, write_record, write_scores
from cuefuse.results.run import load_run
from cuefuse.storage.npz import read_arrays, verify_arrays

with job(snakemake) as (inputs, outputs, params):
    run = load_run(inputs.plans[0])
    write_scores(run)
    for model, saved in zip(inputs.model, paths(outputs.model), strict=True):
        verify_arrays(Path(model))
        seen = read_arrays(Path(inputs.fingerprints[0]), "")
        copy_model(Path(model), saved, origin_of(run, Path(model)), seen)
    written = {*outputs, *inputs.tables, *inputs.figures, *inputs.report} - {outputs.key}
    write_record(run, params.key, paths(written), params.configs)
    record_key(outputs, outputs.key, params.key)
