from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.pipeline.job import job, paths
from cuefuse.runs.boxes import Found, by_windows, read_true_boxes, write_records
from cuefuse.runs.features import Features
from cuefuse.runs.lists import Split
from cuefuse.settings.registry import from_settings

with job(snakemake) as (inputs, outputs, params):
    split, true = Split.read(Path(inputs.splits[0])), read_true_boxes(Path(inputs.objects[0]))
    features = Features(paths(inputs.encodings))
    found = by_windows(from_settings(params.step), split, features, true)
    write_records(Path(outputs.boxes), Found, found)
