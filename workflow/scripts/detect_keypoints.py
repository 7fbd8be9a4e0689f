from functools import partial

import cuefuse.jobs.start
from cuefuse.jobs.context import in_order, job
from cuefuse.jobs.descriptors import open_pictures, with_output, write_keypoints
from cuefuse.jobs.lists import read_shard_lists
from cuefuse.steps.roles import loaded_states

with job(snakemake) as (inputs, outputs, params):
    detectors, images = params.step, read_shard_lists(inputs.images)
    pictures = open_pictures(detectors, images, params.preprocessing)
    detect = partial(with_output, detectors, loaded_states([detectors]))
    detected = in_order(detect, pictures, snakemake.threads)
    write_keypoints(outputs.keypoints, detectors, detected)
