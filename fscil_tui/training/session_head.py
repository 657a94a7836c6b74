"""Putting a classifier's `SessionHead` on a model, either new or as a checkpoint holds it."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.classifiers.on_images.head import SessionHead
from fscil_tui.errors import InputError
from fscil_tui.sessions.protocol import Session
from fscil_tui.store.run import Run
from fscil_tui.training.model import Model
from fscil_tui.training.weights.checkpoint import State, Warn, fill, weights_of

HEAD = "model.head."  # the prefix of the head's tensors in a checkpoint


def new_head(model: Model, classifier: ImageClassifier, classes: int) -> SessionHead:
    """Replace the model's head by the classifier's, with room for at least so many classes."""
    torch.default_generator.manual_seed(model.recipe.seed)
    head = classifier.build_head(replace(model.task, classes=max(classes, model.task.classes)))
    head.meet_network(model.network())
    model.head = head.to(model.hardware.device)
    return head


def enter_session(head: SessionHead, session: Session) -> None:
    """Tell the head the session's class names, and its class counts before and after."""
    head.old_classes, head.classes = int(session.labels.min()), session.classes
    head.set_class_names(list(session.class_names))


@torch.no_grad()
def restore_head(
    model: Model, head: SessionHead, saved: State, sessions: list[Session], warn: Warn
) -> None:
    """Give the model and its new head the weights that were saved after these sessions."""
    device, fresh = model.hardware.device, head.state_dict(prefix=HEAD)
    of_head = [name for name in saved if name.startswith(HEAD)]
    if not all(name in fresh and _fits_inside(saved[name], fresh[name]) for name in of_head):
        # The head has grown. One mean feature for each class makes its hooks grow it again.
        for session in sessions:
            enter_session(head, session)
            labels = torch.arange(session.classes, device=device)
            means = saved["prototypes"][: session.classes].to(device)
            head.begin_session(model.network(), means, labels)
            head.to(device).end_session(means, labels)
    enter_session(head, sessions[-1])
    tensors = dict(saved)
    for name, tensor in head.to(device).state_dict(prefix=HEAD).items():
        if name in saved and _fits_inside(saved[name], tensor):  # `teach` may add classes
            tensors[name] = _padded(saved[name], tensor)
    fill(weights_of(model), tensors, model, "the checkpoint of the sessions", warn)


def saved_model(run: Run, number: int) -> Path:
    """Return the checkpoint of a result's classifier after the run's own shots."""
    result = run.result(number)
    if not result.on_own_protocol:  # it kept no model, but a plain result of its classifier did
        for other, plain in run.results().items():
            is_whole = plain.on_own_protocol and not plain.base_only
            if is_whole and plain.incremental == result.incremental:
                return saved_model(run, other)
    elif run.model_file(number).exists():
        return run.model_file(number)
    elif not result.overrides and run.sessions_file.exists():
        return run.sessions_file
    command = run.command("eval", *result.overrides)
    raise InputError(
        f"{run.name} has no model for its result {number}. This trains one, as a new result: "
        f"{command}"
    )


def _padded(tensor: Tensor, larger: Tensor) -> Tensor:
    """Return a copy of `larger` that starts with `tensor` along every dimension."""
    copy = larger.clone()
    copy[tuple(map(slice, tensor.shape))] = tensor.to(copy.device)
    return copy


def _fits_inside(tensor: Tensor, other: Tensor) -> bool:
    sides = zip(tensor.shape, other.shape, strict=False)
    return tensor.dim() == other.dim() and all(ours <= theirs for ours, theirs in sides)
