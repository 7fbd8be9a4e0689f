from functools import partial

import cuefuse.pipeline.start
from cuefuse.pipeline.job import in_order, job
from cuefuse.results.cache.earlier import with_earlier_tokens
from cuefuse.results.cache.images import open_pictures, with_output, write_descriptors
from cuefuse.results.cache.lists import read_shard_lists
from cuefuse.results.cache.networks import read_networks
from cuefuse.steps.roles import loaded_states

with job(snakemake) as (inputs, outputs, params):
    cue, images = params.step, read_shard_lists(inputs.images)
    kept = inputs.keypoints, inputs.descriptors
    pictures = open_pictures(cue, images, params.reading, *kept)
    states = loaded_states([cue]) | read_networks(inputs.networks)
    earlier = images, params.reading, outputs.descriptors
    pictures = with_earlier_tokens(pictures, cue, states, *earlier)
    described = in_order(partial(with_output, cue, states), pictures, snakemake.threads)
    write_descriptors(outputs.descriptors, cue, described, states)
