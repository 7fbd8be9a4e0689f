from pathlib import Path

from cuefuse.datasets.images import WorkingSize
from cuefuse.pipeline.job import job, paths
from cuefuse.runs.images import open_pictures, write_keypoints
from cuefuse.runs.lists import read_shard_lists
from cuefuse.settings.registry import from_settings

with job(snakemake) as (inputs, outputs, params):
    detectors, images = from_settings(params.step), read_shard_lists(paths(inputs.images))
    pictures = open_pictures(detectors, images, WorkingSize(*params.image_size))
    write_keypoints(Path(outputs.keypoints), detectors, pictures)
