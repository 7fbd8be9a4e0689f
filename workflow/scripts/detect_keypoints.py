from pathlib import Path

from cuefuse.pipeline.job import job, paths
from cuefuse.runs.images import open_pictures, reading_of, write_keypoints
from cuefuse.runs.lists import read_shard_lists
from cuefuse.settings.registry import from_settings

with job(snakemake) as (inputs, outputs, params):
    detectors, images = from_settings(params.step), read_shard_lists(paths(inputs.images))
    pictures = open_pictures(detectors, images, *reading_of(params))
    write_keypoints(Path(outputs.keypoints), detectors, pictures)
