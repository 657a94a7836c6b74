import torch
from torch.nn import functional

from fscil_tui.methods.closer import Closer
from fscil_tui.methods.head import Batch, Head, Outcome, class_weights, cosines
from fscil_tui.methods.network import Network
from fscil_tui.methods.settings import Task


class CloserHead(Head):
    def __init__(self, settings: Closer, task: Task) -> None:
        super().__init__()
        self.settings = settings
        self.weight = class_weights(task.base_classes, task.feature_width)

    def training_step(self, network: Network, batch: Batch) -> Outcome:
        settings, views = self.settings, len(batch.views)
        features, labels = network(torch.cat(batch.views)), batch.targets.labels.repeat(views)
        scores, similarities = cosines(features, self.weight), cosines(features, features)

        rows = torch.arange(len(features), device=features.device)
        images = rows % (len(features) // views)
        is_itself = rows[:, None] == rows
        is_other_view = (images[:, None] == images) & ~is_itself
        logits = settings.contrast_temperature * similarities
        positive = (logits * is_other_view).sum(dim=1) / (views - 1)
        contrast = (logits.masked_fill(is_itself, -torch.inf).logsumexp(dim=1) - positive).mean()

        differ = labels[:, None] != labels
        inter_class = (similarities * differ).sum() / differ.sum().clamp(min=1)
        losses = {
            "classification": functional.cross_entropy(settings.temperature * scores, labels),
            "contrast": settings.contrast_weight * contrast,
            "inter-class": -settings.inter_weight * inter_class,
        }
        return Outcome(losses, scores)
