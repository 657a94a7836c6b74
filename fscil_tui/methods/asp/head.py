import torch
from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.backbones.vit import Vit
from fscil_tui.methods.asp import Asp
from fscil_tui.methods.head import (
    Batch,
    Head,
    Outcome,
    TrainingImages,
    class_weights,
    cosines,
    cross_entropy,
)
from fscil_tui.methods.network import Network
from fscil_tui.methods.settings import Task

STD_SHIFT = 5  # before the softplus, so that the noise starts small


class AspVit(Vit):
    """A ViT with ASP's prompts. `untuned` features are N x D, and prompts N x blocks x L x D."""

    average: Tensor

    def __init__(self, backbone: nn.Module, settings: Asp, task: Task) -> None:
        super().__init__(backbone)
        self.average_share = settings.average_share
        shape = (len(self.blocks), settings.tokens, self.dimension)
        self.shared = nn.Parameter(torch.zeros(shape))
        self.register_buffer("average", torch.zeros(shape))
        self.mu, self.std = (
            nn.Sequential(
                nn.Linear(self.dimension + task.feature_width, settings.hidden_width),
                nn.Linear(settings.hidden_width, settings.tokens * self.dimension),
            )
            for _ in range(2)
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.with_prompts(images, self.distribution(self.untuned(images))[0])

    def distribution(self, untuned: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean and the standard deviation of each image's own prompts."""
        first = self.shared[:, 0].detach().expand(untuned.shape[0], -1, -1)
        inputs = torch.cat([first, untuned[:, None].expand(-1, len(self.blocks), -1)], dim=2)
        mu, std = (
            layers(inputs).unflatten(2, self.shared.shape[1:]).to(self.shared.dtype)
            for layers in (self.mu, self.std)
        )
        return mu, functional.softplus(std - STD_SHIFT)

    def with_prompts(self, images: Tensor, own: Tensor) -> Tensor:
        """Encode images with the shared prompts, and their `own` blended with the average."""
        own = own.lerp(self.average, self.average_share)
        prompts, tokens = torch.cat([self.shared.expand_as(own), own], dim=2), self.embed(images)
        for number, block in enumerate(self.blocks):
            tokens = block(tokens, prompts[:, number])
        return self.pool(tokens)

    def mean_prompts(self, untuned: Tensor) -> Tensor:
        """Return the images' mean prompts. The encoder is linear, so their mean feature will do."""
        return self.distribution(untuned.to(self.shared.dtype).mean(dim=0, keepdim=True))[0][0]


class AspHead(Head):
    """A cosine classifier with a learned scale, and each base class's anchor image."""

    anchors: Tensor
    anchors_untuned: Tensor

    def __init__(self, settings: Asp, task: Task) -> None:
        super().__init__()
        self.settings, classes, size = settings, task.base_classes, task.image_size
        self.weight = class_weights(classes, task.feature_width)
        self.scale = nn.Parameter(torch.ones(1))
        self.register_buffer("anchors", torch.zeros(classes, 3, size, size))
        self.register_buffer("anchors_untuned", torch.zeros(classes, task.feature_width))

    def before_epoch(self, network: Network, images: TrainingImages) -> None:
        """Refresh the average prompts, and each class's anchor: the image nearest its mean."""
        vit, features, untuned = asp_vit(network), [], []
        for batch in images.batches():
            with network.autocast(batch):
                untuned.append(vit.untuned(batch))
                features.append(vit.with_prompts(batch, vit.distribution(untuned[-1])[0]))
        all_features, all_untuned = (torch.cat(each).to(self.scale) for each in (features, untuned))
        vit.average.copy_(vit.mean_prompts(all_untuned))
        nearest = []
        for label in range(len(self.anchors)):
            (rows,) = torch.where(images.labels == label)
            own = all_features[rows]
            nearest.append(int(rows[cosines(own, own.mean(dim=0, keepdim=True)).argmax()]))
        self.anchors.copy_(torch.cat(list(images.batches(nearest))))
        self.anchors_untuned.copy_(all_untuned[nearest])

    def after_training(self, network: Network, images: TrainingImages) -> None:
        """Store the final average prompts, and blank the anchor images."""
        asp_vit(network).average.copy_(mean_prompts(network, images))
        self.anchors.zero_()  # a finished checkpoint must not pass training images on

    def training_step(self, network: Network, batch: Batch) -> Outcome:
        vit, images, labels = asp_vit(network), batch.views[0], batch.targets.labels
        with network.autocast(images):
            # Each image brings its class's anchor, which gets noise of its own.
            untuned = torch.cat([vit.untuned(images), self.anchors_untuned[labels]])
            mu, std = vit.distribution(untuned)
            own, of_anchors = (mu + std * torch.randn_like(std)).chunk(2)
            features = vit.with_prompts(images, own).to(self.scale.dtype)
            with torch.no_grad():
                anchors = vit.with_prompts(self.anchors[labels], of_anchors).to(self.scale.dtype)
        scores, same_class = cosines(features, self.weight), labels[:, None] == labels
        distances = ((1 - cosines(anchors, features)) * same_class).sum(1) / same_class.sum(1)
        divergence = (mu.square() + std.square() - 2 * std.log() - 1).sum(dim=(2, 3)).mean() / 2
        losses = {
            "classification": cross_entropy(self.scale * scores, batch.targets),
            "anchor": self.settings.anchor_weight * distances.mean(),
            "divergence": self.settings.kl_weight * divergence,
        }
        return Outcome(losses, scores)


def asp_vit(network: Network) -> AspVit:
    assert isinstance(network.backbone, AspVit)
    return network.backbone


def mean_prompts(network: Network, images: TrainingImages) -> Tensor:
    vit, untuned = asp_vit(network), []
    for batch in images.batches():
        with network.autocast(batch):
            untuned.append(vit.untuned(batch))
    return vit.mean_prompts(torch.cat(untuned))
