"""CLOM's two branches: a negative margin on the feature f, and a positive one on g(f)."""

from torch import Tensor, nn

from fscil_tui.methods.clom import Clom, Margin
from fscil_tui.methods.face_losses import CLASSIFIER_FOR
from fscil_tui.methods.head import Head, Outcome, Published, Targets
from fscil_tui.methods.margins import MarginClassifier
from fscil_tui.methods.settings import Task


class ClomHead(Head):
    def __init__(self, settings: Clom, task: Task) -> None:
        super().__init__()

        def classifier(width: int, margin: Margin) -> MarginClassifier:
            upper = margin.upper if settings.relation_mapping else margin.average
            return CLASSIFIER_FOR[settings.loss](
                task.base_classes, width, settings.temperature, margin.average, upper
            )

        width = settings.projection_width
        linear = nn.Linear(task.feature_width, width, bias=False)
        # The authors' matrix is stored transposed, so its bound comes from the output width.
        nn.init.uniform_(linear.weight, -(width**-0.5), width**-0.5)
        self.projection = nn.Sequential(linear, nn.BatchNorm1d(width), nn.LeakyReLU(0.1))
        self.negative = classifier(task.feature_width, settings.negative_margin)
        self.positive = classifier(width, settings.positive_margin)
        self.positive_weight = settings.positive_weight

    def start_epoch(self) -> None:
        self.negative.refresh_margins()
        self.positive.refresh_margins()

    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        """Return both branches' margin losses (Eq. 8), and the sum of their cosines."""
        negative, negative_scores = self.negative(features, targets)
        positive, positive_scores = self.positive(self.projection(features), targets)
        losses = {"negative": negative, "positive": self.positive_weight * positive}
        return Outcome(losses, negative_scores + positive_scores)

    def parts(self, features: Tensor) -> list[Tensor]:
        return [features, self.projection(features)]

    def published_tensors(self) -> dict[str, Published]:
        norm = ("weight", "bias", "running_mean", "running_var")
        names = {f"projection.1.{each}": Published(f"in_domain_bn.{each}") for each in norm}
        return names | {"projection.0.weight": Published("in_domain_w", Tensor.t)}
