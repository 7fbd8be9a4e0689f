import cuefuse.jobs.start
from cuefuse.jobs.boxes import Found, by_windows, read_true_boxes, write_records
from cuefuse.jobs.context import job
from cuefuse.jobs.features import Features
from cuefuse.jobs.headers import by_step
from cuefuse.jobs.lists import Split
from cuefuse.location.kernel_detector import DETECTORS

with job(snakemake) as (inputs, outputs, params):
    split, true = Split.read(inputs.splits[0]), read_true_boxes(inputs.objects[0])
    features = Features(by_step(inputs.encodings))
    found = by_windows(DETECTORS[params.method].of(params.step), split, features, true)
    write_records(outputs.boxes, Found, found)
