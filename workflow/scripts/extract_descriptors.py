from functools import partial

import cuefuse.jobs.start
from cuefuse.jobs.context import in_order, job
from cuefuse.jobs.descriptors import open_pictures, with_output, write_descriptors
from cuefuse.jobs.lists import read_shard_lists
from cuefuse.jobs.network_cache import DescriptorCache
from cuefuse.jobs.networks import read_networks
from cuefuse.steps.roles import loaded_states

with job(snakemake) as (inputs, outputs, params):
    cue, images = params.step, read_shard_lists(inputs.images)
    states = loaded_states([cue]) | read_networks(inputs.networks)
    cache = DescriptorCache(cue, states, images, params.preprocessing)
    pictures = open_pictures(
        cue, images, params.preprocessing, inputs.keypoints, inputs.descriptors
    )
    described = in_order(partial(with_output, cue, states), cache.fill(pictures), snakemake.threads)
    write_descriptors(outputs.descriptors, cue, cache.recording(described), states)
