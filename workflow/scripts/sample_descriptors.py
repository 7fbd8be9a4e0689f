from pathlib import Path

import cuefuse.pipeline.start
from cuefuse.core.roles import ImageContext, loaded_states
from cuefuse.dictionary.sampling import draw_descriptors
from cuefuse.pipeline.job import in_order, job, paths
from cuefuse.runs.dictionaries import write_samples
from cuefuse.runs.images import open_pictures, reading_of
from cuefuse.runs.lists import read_shard_lists
from cuefuse.runs.networks import read_networks
from cuefuse.settings.registry import from_settings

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
