import torch
from torch import Tensor, nn

from fscil_tui.classifiers.on_images.head import SessionHead
from fscil_tui.methods.head import Batch, Outcome, cosines
from fscil_tui.methods.network import Network
from fscil_tui.methods.sec_prompt.classifier import SecPrompt
from fscil_tui.methods.sec_prompt.head import sec_prompt_losses, sec_prompt_vit, trained_from
from fscil_tui.methods.settings import Task


class SecPromptSessionHead(SessionHead):
    """A cosine classifier of which only the session's own rows train."""

    def __init__(self, settings: SecPrompt, task: Task) -> None:
        super().__init__()
        self.settings = settings
        self.weight = nn.Parameter(torch.zeros(task.classes, task.feature_width))

    def meet_network(self, network: Network) -> None:
        """Freeze the non-discriminative prompt pools."""
        sec_prompt_vit(network).nd_pools.requires_grad_(False)

    def prepare_backbone(self, network: Network) -> None:
        """Grow the prompt pools for this session's new classes."""
        sec_prompt_vit(network).add_components(self.classes - self.old_classes)

    def begin_session(self, network: Network, features: Tensor, labels: Tensor) -> None:
        self.end_session(features, labels)

    def training_step(self, network: Network, batch: Batch) -> Outcome:
        settings, rows = self.settings, trained_from(self.old_classes, self.weight[: self.classes])
        return sec_prompt_losses(
            network, batch, rows, settings.clustering_weight, settings.copies, settings.noise
        )

    def end_session(self, features: Tensor, labels: Tensor) -> None:
        self.weight[self.old_classes : self.classes] = self.new_means(features, labels)

    def scores(self, features: Tensor) -> Tensor:
        return cosines(features, self.weight[: self.classes])
