from functools import partial
from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.cues.network.tokens import Network
from cuefuse.pipeline.job import in_order, job, paths
from cuefuse.results.cache.images import open_pictures, reading_of, with_output, write_descriptors
from cuefuse.results.cache.lists import read_shard_lists
from cuefuse.results.cache.networks import read_networks
from cuefuse.steps.roles import loaded_states

with job(snakemake) as (inputs, outputs, params):
    cue, images = from_settings(params.step), read_shard_lists(paths(inputs.images))
    kept = paths(inputs.keypoints), paths(inputs.descriptors)
    pictures = open_pictures(cue, images, *reading_of(params), *kept)
    states = loaded_states([cue]) | read_networks(paths(inputs.networks))
    pictures = cue.in_batches(pictures) if isinstance(cue, Network) else pictures
    described = in_order(partial(with_output, cue, states), pictures, snakemake.threads)
    write_descriptors(Path(outputs.descriptors), cue, described, states)
