import torch
from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.methods.cec import Cec
from fscil_tui.methods.head import Batch, Head, Outcome, Published, Targets
from fscil_tui.methods.margins import MarginClassifier
from fscil_tui.methods.network import Network
from fscil_tui.methods.rotation import rotated
from fscil_tui.methods.settings import Task


class PrototypeAttention(nn.Module):
    """Single-head self-attention over the prototypes and a query, with a residual and LayerNorm."""

    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (
            nn.Linear(dimension, dimension, bias=False) for _ in range(3)
        )
        self.output, self.norm = nn.Linear(dimension, dimension), nn.LayerNorm(dimension)
        for layer in (self.query, self.key, self.value, self.output):
            nn.init.xavier_normal_(layer.weight)

    def forward(self, prototypes: Tensor, features: Tensor) -> Tensor:
        """Return the N x C cosines between each updated image and its own C updated prototypes.

        What the prototypes take from each other is the same for every image, so it is computed
        once, and each image only adds its share. That costs N C D instead of N C C D.
        """
        c_query, c_key, c_value = self._query_key_value(prototypes)
        n_query, n_key, n_value = self._query_key_value(features)
        logits = c_query @ c_key.T
        from_prototypes = logits.softmax(dim=1) @ c_value
        share = torch.sigmoid(n_key @ c_query.T - logits.logsumexp(dim=1))[:, :, None]
        updated = self.norm(prototypes + from_prototypes.lerp(n_value[:, None], share))
        to_itself = (n_query * n_key).sum(dim=1, keepdim=True)
        weights = torch.cat([n_query @ c_key.T, to_itself], dim=1).softmax(dim=1)
        images = self.norm(features + weights[:, :-1] @ c_value + weights[:, -1:] * n_value)
        products = (updated @ functional.normalize(images)[:, :, None])[:, :, 0]
        cosines: Tensor = products / torch.linalg.vector_norm(updated, dim=2).clamp(min=1e-8)
        return cosines

    def _query_key_value(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return queries, keys and values. Attention sums to 1, so `output` can act first."""
        scaled = self.query(rows) / rows.shape[1] ** 0.5
        return scaled, self.key(rows), self.output(self.value(rows))


class CecHead(Head):
    """CEC's two losses: the cosine classifier's in stage 0, and the episodes' in stage 1."""

    def __init__(self, settings: Cec, task: Task) -> None:
        super().__init__()
        self.temperature, self.way, self.shots = settings.temperature, settings.way, settings.shots
        self.base_classes, width = task.base_classes, task.feature_width
        self.classifier = MarginClassifier(task.base_classes, width, settings.temperature, 0, 0)
        self.attention = PrototypeAttention(width)

    def forward(self, features: Tensor, targets: Targets) -> Outcome:
        loss, scores = self.classifier(features, targets)
        return Outcome({"classification": loss}, scores)

    def training_step(self, network: Network, batch: Batch) -> Outcome:
        if batch.stage == 0:
            return super().training_step(network, batch)
        images, way = batch.views[0], self.way
        features = network(torch.cat([images, rotated(images, batch.draws[:, 0])]))
        # Rounds x 2 way x D: the upright classes, then their rotated copies.
        rounds = features.view(2, -1, way, features.shape[1]).transpose(0, 1).flatten(1, 2)
        queries, prototypes = rounds[: -self.shots], rounds[-self.shots :].mean(dim=0)
        cosines = self.attention(prototypes, queries.flatten(0, 1))
        labels = torch.arange(2 * way, device=images.device).repeat(len(queries))
        loss = functional.cross_entropy(self.temperature * cosines, labels)
        upright = cosines.detach().view(len(queries), 2 * way, -1)[:, :way, :way].flatten(0, 1)
        scores = upright.new_full((len(upright), self.base_classes), -1)
        return Outcome({"episode": loss}, scores.index_copy(1, batch.targets.labels[:way], upright))

    def session_tensors(self) -> dict[str, Tensor]:
        return self.attention.state_dict()

    def published_tensors(self) -> dict[str, Published]:
        theirs = {"query": "w_qs", "key": "w_ks", "value": "w_vs", "output": "fc"}
        return {
            f"attention.{layer}.{kind}": Published(f"slf_attn.{name}.{kind}")
            for layer, name in (theirs | {"norm": "layer_norm"}).items()
            for kind in ("weight", "bias")
        }
