import pytest

from cuefuse.networks.architectures import by_any_name

#: Under Transformers 4.46 and 5.27: DINOv2's, and then ViT's.
NAMES = [
    ("encoder.layer.0.attention.attention.query.bias", "encoder.layer.0.attention.q_proj.bias"),
    ("encoder.layer.0.attention.attention.value.bias", "encoder.layer.0.attention.v_proj.bias"),
    ("encoder.layer.0.attention.output.dense.bias", "encoder.layer.0.attention.o_proj.bias"),
    ("encoder.layer.0.mlp.weights_out.bias", "encoder.layer.0.mlp.down_proj.bias"),
    ("encoder.layer.1.attention.attention.key.bias", "layers.1.attention.k_proj.bias"),
    ("encoder.layer.1.intermediate.dense.bias", "layers.1.mlp.fc1.bias"),
    ("encoder.layer.1.output.dense.bias", "layers.1.mlp.fc2.bias"),
]
OLD, NEW = ({names[side]: [index] for index, names in enumerate(NAMES)} for side in (0, 1))
OLD |= {"mlp.weights_in.bias": [8, 9]}
NEW |= {"mlp.gate_proj.bias": [8], "mlp.up_proj.bias": [9]}


@pytest.mark.parametrize("stored", [OLD, NEW])
def test_weights_are_found_under_either_version_s_names(stored):
    weights = by_any_name(stored, stored.__getitem__)
    assert {name: weights(name).tolist() for name in OLD} == OLD
