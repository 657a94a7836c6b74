"""Recording what a run's model costs, once base training is over."""

from contextlib import suppress
from itertools import pairwise

from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from fscil_tui.backbones.vit import Block
from fscil_tui.store.events import EventTail
from fscil_tui.store.provenance import ModelCosts
from fscil_tui.store.run import Run
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.model import Model


def record_costs(run: Run, model: Model) -> None:
    record = run.provenance()
    trainable, total = model.parameter_counts()
    seconds = None if model.recipe.checkpoint or record.model_from else _training_seconds(run)
    record.costs = ModelCosts(
        trainable_parameters=trainable,
        parameters=total,
        flops=_flops(model),  # a reused model may have had other `features` keys
        training_seconds=record.costs.training_seconds if record.costs else seconds,
    )
    record.write(run.provenance_file)


def _flops(model: Model) -> int:
    """Count the FLOPs of one image's features, with unfused attention that the counter can see."""
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    model.requires_grad_(False)  # the counter fails where a layer is given a parameter's slice
    # A tuned ViT's last block leaves out the other tokens, which a library's does not.
    shortened = [m for m in model.modules() if isinstance(m, Block) and m.class_token_only]
    for block in shortened:
        block.class_token_only = False
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        Encoder(model).encoded_dimension()
    for block in shortened:
        block.class_token_only = True
    for parameter in trainable:
        parameter.requires_grad_(True)
    return int(counter.get_total_flops())


def _training_seconds(run: Run) -> float:
    """Sum base training's time from the events, without previews and pauses."""
    seconds = 0.0
    for before, event in pairwise(EventTail(run.events_file).read()):
        if event["kind"] == "session":
            break
        if event["kind"] == "train":
            with suppress(KeyError, TypeError):
                seconds += event["time"] - before["time"]
    return round(seconds, 3)
