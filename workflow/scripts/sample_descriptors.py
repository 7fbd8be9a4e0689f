from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.config.registry import from_settings
from cuefuse.dictionary.sampling import draw_descriptors
from cuefuse.pipeline.job import in_order, job, paths
from cuefuse.results.cache.dictionaries import write_samples
from cuefuse.results.cache.images import open_pictures, reading_of
from cuefuse.results.cache.lists import read_shard_lists
from cuefuse.results.cache.networks import read_networks
from cuefuse.steps.roles import ImageContext, loaded_states

with job(snakemake) as (inputs, outputs, params):
    cue, listed = from_settings(params.step), read_shard_lists(paths(inputs.images))
    images = {image: listed[image] for image in params.images}
    states = loaded_states([cue]) | read_networks(paths(inputs.networks))
    kept = paths(inputs.keypoints), paths(inputs.descriptors)
    pictures = open_pictures(cue, images, *reading_of(params), *kept)

    def draw(opened):
        image, context = opened[0], ImageContext(opened[1], states)
        return image, draw_descriptors(context, cue, params.each, int(image, 16))

    write_samples(Path(outputs.samples), cue, dict(in_order(draw, pictures, snakemake.threads)))
