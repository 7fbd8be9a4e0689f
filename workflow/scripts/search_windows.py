from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.pipeline.job import job, paths
from cuefuse.results.cache.boxes import Found, by_windows, read_true_boxes, write_records
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.lists import Split

with job(snakemake) as (inputs, outputs, params):
    split, true = Split.read(Path(inputs.splits[0])), read_true_boxes(Path(inputs.objects[0]))
    features = Features(paths(inputs.encodings))
    found = by_windows(from_settings(params.step), split, features, true)
    write_records(Path(outputs.boxes), Found, found)
