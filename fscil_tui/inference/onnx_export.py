"""Normalisation, backbone and classifier as one ONNX model."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from packaging.version import Version
from torch import Tensor, nn
from torch.nn import functional

from fscil_tui import __version__
from fscil_tui.classifiers.on_images.head import SessionHead
from fscil_tui.data.benchmark import Images
from fscil_tui.errors import InputError, RunError
from fscil_tui.files import output_file, write_output
from fscil_tui.inference.loading import cached_precision
from fscil_tui.inference.onnx_classifiers import Scorer, scorer_of
from fscil_tui.inference.predictor import Predictor
from fscil_tui.inference.stored_result import StoredResult
from fscil_tui.store.provenance import Inputs
from fscil_tui.store.store import Store
from fscil_tui.transforms import Transform

logger = logging.getLogger(__name__)

LIBRARIES = ("onnx", "onnxruntime", "onnxscript")
FIRST_SOUND_ONNXSCRIPT = Version("0.7")
INPUT, OUTPUT, UNKNOWN = "images", "scores", "unknown"
LARGEST_FILE = 2**31 - 1  # protobuf's limit, in bytes
TOLERANCE = 2e-3  # of the range of the scores


class WholeModel(nn.Module):
    """Maps uint8 RGB images, N x size x size x 3, to float32 scores, N x classes.

    If the run can tell, a second output says which of the N are probably of no known class.
    """

    def __init__(self, predictor: Predictor) -> None:
        super().__init__()
        self.encoder, self.model = predictor.files.encoder, predictor.files.encoder.model
        columns = predictor.columns
        self.columns = None if columns.all() else torch.tensor(columns.nonzero()[0])
        self.scorer, self.dtype = _scorer(predictor)
        self.thresholds = predictor.thresholds

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        features = chosen = self.features(images)
        if self.columns is not None:
            chosen = features.index_select(1, self.columns)
        scores = self.scorer(chosen.to(self.dtype)).float()
        if self.thresholds is None:
            return (scores,)
        means, least = torch.tensor(self.thresholds.means), torch.tensor(self.thresholds.least)
        cosines = functional.normalize(features[:, : means.shape[1]]) @ means.T
        return scores, (cosines - least).amax(dim=1) < 0

    def features(self, images: Tensor) -> Tensor:
        augmenter = self.model.augmenter
        normalised = (images.float() - augmenter.mean) / augmenter.deviation
        return self.encoder.features(normalised.permute(0, 3, 1, 2))


def export_onnx(
    store: Store, reference: str, path: Path, accept: float | None = None, *, force: bool
) -> dict[str, str]:
    """Write the model, if ONNX Runtime gives the run's scores, and return its metadata."""
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        raise InputError(
            f"ONNX needs the onnx extra; install it with: pip install {' '.join(missing)}"
        )
    target = output_file(path, force=force)
    predictor = Predictor(StoredResult.find(store, reference), "cpu", "fp32", accept)
    whole, metadata = WholeModel(predictor).eval(), metadata_of(predictor)
    if sum(tensor.nbytes for tensor in whole.model.backbone.state_dict().values()) > LARGEST_FILE:
        raise InputError(f"the backbone of {reference} is over the 2 GiB that an ONNX file holds")
    probes = _probes(predictor.stored.recipe.transform.size)
    try:
        content = _exported(whole, torch.from_numpy(probes[:2]), metadata)
        found = _run(content, probes)
    except Exception as error:  # the exporter, protobuf and the runtime each have their own
        cause = f"{type(error.__cause__ or error).__name__}: {error.__cause__ or error}"
        is_old = Version(version("onnxscript")) < FIRST_SOUND_ONNXSCRIPT
        hint = "; run: pip install -U onnxscript" if is_old else ""
        raise RunError(f"{reference} cannot be exported ({cause.splitlines()[0]}){hint}") from error
    _check_scores(predictor, whole, probes, found)
    write_output(target, content)
    if (precision := cached_precision(predictor.stored.run)) != "fp32":
        logger.warning(
            "the run computes in %s and the ONNX model in fp32, so a near tie may fall the other "
            "way. `fscil predict --precision fp32` computes as the ONNX model does",
            precision,
        )
    return metadata


def metadata_of(predictor: Predictor) -> dict[str, str]:
    stored, transform = predictor.stored, predictor.stored.recipe.transform
    steps = resizing_steps(transform, predictor.files.inputs)
    rule = ["turn the image upright, in RGB", *map(_describe_step, steps)]
    return {
        "class_names": json.dumps(predictor.class_names, ensure_ascii=False),
        "input": f"uint8 RGB, N x {transform.size} x {transform.size} x 3",
        "resizing": json.dumps(steps),
        "resizing_rule": "; then ".join(rule),
        "run": f"{stored.run.name}@{stored.number}",
        "backbone": stored.info.backbone,
        "classifier": stored.classifier.name,
        "fscil_tui": __version__,
    }


def resizing_steps(transform: Transform, inputs: Inputs) -> list[dict[str, Any]]:
    """List the resizing steps of `images.decode` and the test transform, without the no-ops."""
    size, side = transform.size, transform.test_resize or transform.size
    stored = {"height": inputs.height, "width": inputs.width, "filter": "bicubic"}
    keeps_own_aspect = transform.test_keep_aspect and inputs.stretched
    is_fitted = transform.test_keep_aspect and not inputs.stretched
    steps: list[dict[str, Any]] = [{"do": "fit" if is_fitted else "resize", **stored}]
    if not inputs.shape_is_known:
        steps[0]["unless_smaller"] = True
    height = width = side
    if is_fitted:
        short = min(inputs.height, inputs.width)
        height, width = side * inputs.height // short, side * inputs.width // short
    if keeps_own_aspect:
        steps.append({"do": "short_side", "length": side, "filter": transform.interpolation})
    elif (height, width) != (inputs.height, inputs.width) or not inputs.shape_is_known:
        sides = {"height": height, "width": width}
        steps.append({"do": "resize", **sides, "filter": transform.interpolation})
    if keeps_own_aspect or (height, width) != (size, size):
        steps.append({"do": "centre_crop", "height": size, "width": size})
    return steps


def _describe_step(step: dict[str, Any]) -> str:
    sentences = {
        "resize": "resize it to a height of {height} and a width of {width} ({filter})",
        "fit": "resize its largest central part of that aspect to a height of {height} and a "
        "width of {width} ({filter})",
        "short_side": "resize it to the original's aspect, with a short side of {length} and the "
        "long side rounded down ({filter})",
        "centre_crop": "crop the central {height} x {width} pixels",
    }
    exception = ", unless both its sides are smaller" if step.get("unless_smaller") else ""
    return sentences[step["do"]].format(**step) + exception


def _scorer(predictor: Predictor) -> tuple[Scorer, torch.dtype]:
    learner, stored = predictor.scorer, predictor.stored
    if isinstance(learner, SessionHead):
        return learner.scores, torch.float32
    if (scorer := scorer_of(learner)) is None:
        raise InputError(
            f"incremental.name={stored.classifier.name} cannot be exported: it is a plug-in, "
            "whose scores are NumPy code. Every built-in classifier can, so add a result such as "
            f"`{stored.run.command('eval', 'incremental.name=class_mean')}`, and export that"
        )
    return scorer, torch.from_numpy(learner.in_precision(np.zeros(1))).dtype


def _probes(size: int) -> Images:
    """Return images of smooth random colours, whose features are nearer a photo's than noise's."""
    coarse = 255 * torch.rand(4, 3, 4, 4, generator=torch.Generator().manual_seed(0))
    smooth = functional.interpolate(coarse, size, mode="bilinear")
    return smooth.permute(0, 2, 3, 1).contiguous().to(torch.uint8).numpy()


def _exported(whole: WholeModel, example: Tensor, metadata: dict[str, str]) -> bytes:
    import onnx

    with _quietly(), torch.no_grad():
        program = torch.onnx.export(
            whole,
            (example,),
            input_names=[INPUT],
            output_names=[OUTPUT, UNKNOWN] if whole.thresholds else [OUTPUT],
            dynamic_shapes={INPUT: {0: "batch"}},
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    del model.graph.metadata_props[:]
    for node in model.graph.node:  # the exporter notes this machine's source files in each
        del node.metadata_props[:]
    onnx.helper.set_model_props(model, metadata)
    content: bytes = model.SerializeToString()
    return content


def _run(content: bytes, images: Images) -> Any:
    """Return ONNX Runtime's scores, from batches of other sizes than the export's example."""
    import onnxruntime

    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return np.vstack([session.run([OUTPUT], {INPUT: each})[0] for each in (images[:1], images[1:])])


@torch.no_grad()
def _check_scores(predictor: Predictor, whole: WholeModel, probes: Images, found: Any) -> None:
    ours = predictor.scores(whole.features(torch.from_numpy(probes)).numpy())
    if not np.allclose(found, ours, rtol=0, atol=TOLERANCE * np.ptp(ours)):
        raise RunError(
            f"ONNX Runtime's scores are up to {np.abs(found - ours).max():.2g} away from those of "
            f"{predictor.stored.run.name}, so nothing was written"
        )


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence the exporter's logs and warnings. Its failures come as exceptions."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)
