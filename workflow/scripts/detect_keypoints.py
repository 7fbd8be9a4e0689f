from functools import partial
from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.pipeline.job import in_order, job, paths
from cuefuse.results.cache.images import open_pictures, reading_of, with_output, write_keypoints
from cuefuse.results.cache.lists import read_shard_lists
from cuefuse.steps.roles import loaded_states

with job(snakemake) as (inputs, outputs, params):
    detectors, images = from_settings(params.step), read_shard_lists(paths(inputs.images))
    pictures = open_pictures(detectors, images, *reading_of(params))
    detect = partial(with_output, detectors, loaded_states([detectors]))
    detected = in_order(detect, pictures, snakemake.threads)
    write_keypoints(Path(outputs.keypoints), detectors, detected)
