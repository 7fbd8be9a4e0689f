"""The built-in steps by their registered names, which configs, models and hashes use."""

STEP_TYPES = {
    "grid": "cuefuse.keypoints.samplers:Grid",
    "tiling": "cuefuse.keypoints.samplers:Tiling",
    "central_tiling": "cuefuse.keypoints.samplers:CentralTiling",
    "harris_laplace": "cuefuse.keypoints.detectors:HarrisLaplace",
    "blobs": "cuefuse.keypoints.detectors:Blobs",
    "mix": "cuefuse.keypoints.samplers:Mix",
    "foreground": "cuefuse.keypoints.foreground:Foreground",
    "sift": "cuefuse.cues.sift:Sift",
    "colour_sift": "cuefuse.cues.colour_sift:ColourSift",
    "hue": "cuefuse.cues.hue:Hue",
    "colour_names": "cuefuse.cues.colour_names:ColourNames",
    "colour_statistics": "cuefuse.cues.colour_statistics:ColourStatistics",
    "self_similarity": "cuefuse.cues.self_similarity:SelfSimilarity",
    "joined": "cuefuse.cues.joined:Joined",
    "unoriented": "cuefuse.cues.unoriented:Unoriented",
    "pretrained": "cuefuse.cues.network.pretrained:Pretrained",
    "network": "cuefuse.cues.network.tokens:Network",
    "patch_tokens": "cuefuse.cues.network.tokens:PatchTokens",
    "pooled_tokens": "cuefuse.cues.network.tokens:PooledTokens",
    "class_token": "cuefuse.cues.network.tokens:ClassToken",
    "middle_layers": "cuefuse.cues.network.tokens:MiddleLayers",
    "class_names": "cuefuse.cues.network.class_names:ClassNames",
    "kmeans": "cuefuse.dictionary.kmeans:KMeans",
    "gmm": "cuefuse.dictionary.mixture:Gmm",
    "pyramid": "cuefuse.encoding.pyramid:Pyramid",
    "sparse_codes": "cuefuse.encoding.sparse_codes:SparseCodes",
    "attention": "cuefuse.encoding.attention:Attention",
    "fisher": "cuefuse.encoding.residuals:Fisher",
    "vlad": "cuefuse.encoding.residuals:Vlad",
    "merged_words": "cuefuse.compression.words:MergedWords",
    "ditc": "cuefuse.compression.steps:DitcBins",
    "aib": "cuefuse.compression.steps:AibBins",
    "pca": "cuefuse.compression.steps:Pca",
    "pls": "cuefuse.compression.steps:Pls",
    "intersection": "cuefuse.classifiers.kernels:Intersection",
    "chi_squared": "cuefuse.classifiers.kernels:ChiSquared",
    "hellinger": "cuefuse.classifiers.kernels:Hellinger",
    "cosine": "cuefuse.classifiers.kernels:Cosine",
    "kernel_map": "cuefuse.classifiers.kernel_map:KernelMap",
    "linear": "cuefuse.classifiers.kernels:Linear",
    "svm": "cuefuse.classifiers.svm:Svm",
    "named_svm": "cuefuse.classifiers.named_svm:NamedSvm",
    "streaming_svm": "cuefuse.classifiers.svm:StreamingSvm",
    "logistic": "cuefuse.classifiers.lrff:Logistic",
    "lrff": "cuefuse.classifiers.lrff:Lrff",
    "choice": "cuefuse.classifiers.choice:Choice",
    "cautious_choice": "cuefuse.classifiers.choice:CautiousChoice",
}
_NAMES = {path: name for name, path in STEP_TYPES.items()}


def type_name(step: object) -> str:
    """Return a step's registered name, or `module:Class` for a user's own."""
    path = f"{type(step).__module__}:{type(step).__name__}"
    return _NAMES.get(path, path)
