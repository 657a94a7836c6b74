"""The keys that cannot change a recipe's result. Their values are no samples, and no ablation."""

from fscil_tui.classifiers import CLASSIFIERS
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.recipe.schema import Recipe
from fscil_tui.transforms import Augmentation

ONLY_IN_TRAINING = {*Augmentation.model_fields, "mixup", "cutmix"} - {"size", "interpolation"}


def is_idle(recipe: Recipe, key: str) -> bool:
    section, name, *_ = [*key.strip().split("."), ""]
    trains = recipe.method.trains and not recipe.checkpoint
    match section:
        case "description":
            return True
        case "seed":
            is_given = bool(recipe.checkpoint or recipe.backbone.pretrained) and not trains
            return is_given and ignores_seed(recipe.incremental.name)
        case "train":
            return not trains
        case "transform":
            on_images = isinstance(recipe.incremental, ImageClassifier)
            return name in ONLY_IN_TRAINING and not (trains or on_images)
        case "incremental" if isinstance(recipe.incremental, ImageClassifier):
            return name == "train" and not recipe.incremental.trains
        case "data":
            return name in recipe.data.idle_keys()
    return False


def ignores_seed(classifier: str) -> bool:
    """A plug-in may add random choices to the classifier that it extends, so it never does."""
    return CLASSIFIERS.is_built_in(classifier) and not CLASSIFIERS.load(classifier).uses_seed
