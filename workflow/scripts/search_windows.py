import cuefuse.pipeline.start
from cuefuse.location.kernel_detector import DETECTORS
from cuefuse.pipeline.job import job
from cuefuse.results.cache.boxes import Found, by_windows, read_true_boxes, write_records
from cuefuse.results.cache.features import Features
from cuefuse.results.cache.headers import by_step
from cuefuse.results.cache.lists import Split

with job(snakemake) as (inputs, outputs, params):
    split, true = Split.read(inputs.splits[0]), read_true_boxes(inputs.objects[0])
    features = Features(by_step(inputs.encodings))
    found = by_windows(DETECTORS[params.method].of(params.step), split, features, true)
    write_records(outputs.boxes, Found, found)
