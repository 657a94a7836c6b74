import pytest

from fscil_tui.backbones import BACKBONES


@pytest.mark.parametrize(
    ("backbone", "weights", "resolved"),
    [
        ("timm", "resnet18", "resnet18.a1_in1k"),
        ("timm", "hf-hub:timm/resnet18.tv_in1k", "resnet18.tv_in1k"),
        ("timm", "tv_resnet34", "resnet34.tv_in1k"),  # a name that timm has replaced
        ("timm", "owner/model", None),
        ("resnet18", "timm/resnet18", "resnet18.a1_in1k"),
        ("resnet18", "imagenet", None),
        ("resnet18", "/weights/resnet18.pth", None),
        ("resnet18", None, None),
    ],
)
def test_a_timm_name_resolves_to_its_tag(backbone, weights, resolved):
    assert BACKBONES.load(backbone)(name=backbone, weights=weights).resolved_weights() == resolved
