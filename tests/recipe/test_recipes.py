import shlex
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fscil_tui.errors import InputError
from fscil_tui.recipe import yaml_text
from fscil_tui.recipe.departures import departures, published_as
from fscil_tui.recipe.loading import bundled_names, load_recipe, recipe_text
from fscil_tui.report.published.measured import OURS, read_measured
from fscil_tui.store.marks import is_variant
from tests.support.helpers import marks_of


def written(text, name="mine.yaml", encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def refusal(reference, *overrides):
    with pytest.raises(InputError) as error:
        load_recipe(reference, overrides)
    return str(error.value)


@pytest.mark.parametrize("name", bundled_names())
def test_a_bundled_recipe_survives_being_written_out(name):
    recipe = load_recipe(name)
    assert recipe.description
    assert load_recipe(written(recipe_text(recipe))) == recipe


def test_the_clom_recipe_has_the_papers_settings():
    recipe = load_recipe("cifar100/clom")
    assert (recipe.train.epochs, recipe.train.lr, recipe.train.weight_decay) == (100, 0.1, 0.0005)
    assert recipe.method.negative_margin.model_dump() == {"average": -0.2, "upper": -0.5}
    assert recipe.method.positive_margin.model_dump() == {"average": 0.1, "upper": 0.2}


def test_milestones_fall_on_the_authors_epochs():
    expected = {"mini_imagenet/clom": [130, 140], "cub200/clom": [40, 50, 60]}
    for name, epochs in (expected | {"mini_imagenet/nc-fscil": [200, 300, 350, 400, 450]}).items():
        train = load_recipe(name).train
        assert [round(share * train.epochs) for share in train.milestones] == epochs


def test_paths_are_relative_to_whatever_gives_them(tmp_path):
    text = "extends: cub200/clom\ndata: {name: folder, root: ..\\my birds, base_classes: 2}"
    recipe = load_recipe(written(text, "recipes/mine.yaml"), ["backbone.weights=start.pth"])
    assert Path(recipe.data.root) == tmp_path.resolve() / "my birds"
    assert Path(recipe.backbone.weights) == tmp_path.resolve() / "start.pth"


def test_overrides_beat_the_file_which_beats_its_parent():
    path = written("extends: cifar100/clom\ntrain: {epochs: 5, lr: 1e-2}")
    train = load_recipe(path, ["train.epochs=7"]).train
    assert (train.epochs, train.lr, train.batch_size) == (7, 0.01, 128)


def test_extends_is_relative_to_the_file():
    written("extends: digits/clom\nseed: 4", "my recipes/pärent.yaml")
    assert load_recipe(written("extends: pärent.yaml", "my recipes/child.yaml")).seed == 4


@pytest.mark.parametrize(
    "overrides",
    [
        ["method.name=baseline", "method.margin=0.1"],
        ["method.margin=0.1", "method.name=baseline"],
        ["method={name: baseline, margin: 0.1}"],
    ],
)
def test_a_renamed_component_loses_the_old_ones_keys(overrides):
    path = written("extends: cifar100/clom\nmethod: {temperature: 8}")
    method = load_recipe(path, overrides).method
    assert (method.name, method.margin, method.temperature) == ("baseline", 0.1, 16)


def test_a_component_named_again_keeps_its_keys():
    assert load_recipe("digits/ctrl", ["incremental.name=ctrl"]).incremental.steps == 50


def test_one_key_of_a_nested_section_keeps_the_others():
    recipe = load_recipe(
        "digits/clom", ["method.negative_margin.upper=-0.3", "transform.mixup.probability=0.5"]
    )
    assert recipe.method.negative_margin.average == -0.2
    assert recipe.transform.mixup.alpha == 0.8


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("train: {epoch: 3}", "train.epoch: unknown key; did you mean 'train.epochs'?"),
        ("epochs: 3", "mine.yaml: epochs: unknown key; did you mean 'train.epochs'?"),
        ("train.epochs: 3", "nest keys"),
        ("extend: x", "did you mean 'extends'?"),
        ("method: {negative_margin: {uper: 1}}", "negative_margin.uper: unknown key; did you mean"),
        ("method: {name: clon}", "method.name: unknown name 'clon'; did you mean 'clom'?"),
        ("train: {epochs: true}", "train.epochs: should be a valid integer, not True"),
        ("train: {epochs: 2.5}", "train.epochs: should be a valid integer"),
        ("train: {lr: .nan}", "train.lr: should be a valid number"),
        ("train: {lr: 1e999}", "train.lr: should be a finite number"),
        ("train:\n  lr: 0,1", "train.lr: should be a valid number, not '0,1'"),
        ("train: {epochs: 0}", "train.epochs: should be greater than 0"),
        ("train: 5", "train: should be a section of keys"),
        ("train:\n  lr: 1\n  lr: 2", "train.lr is repeated, on lines 3 and 4"),
        ("train:\n\tlr: 1", "line 3: not valid YAML"),
        ("incremental: {name: ctrl}", "needs the head that method.name=ctrl trains"),
        ("incremental: {parts: [negativ]}", "did you mean 'negative'?"),
        ("backbone: {name: resnet12}", "transform.size of at least 16"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_file_and_cause(text, expected):
    message = refusal(written(f"extends: digits/clom\n{text}"))
    assert expected in message
    assert message.startswith("mine.yaml")


def test_the_blame_falls_on_the_file_that_set_the_key():
    written("extends: digits/clom\ntrain: {lr: fast}", "parent.yaml")
    child = written("extends: parent.yaml\ntrain: {epochs: 2}")
    assert refusal(child).startswith("parent.yaml: train.lr")


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["train.epochs"], "is not KEY=VALUE; write it like train.epochs=VALUE"),
        (["train.lr=0.1,0.2"], "not '0.1,0.2'; `fscil sweep` takes several values"),
        (["train.epochs="], "has no value"),
        (["train.epochs=1", "train.epochs=2"], "train.epochs is repeated"),
        (["train.epochs=1", "train=2"], "train is repeated"),
        (["train.lr=[1"], "override train.lr"),
        (["train.epochs.x=1"], "train.epochs: should be a valid integer"),
    ],
)
def test_a_bad_override_is_refused(overrides, expected):
    assert expected in refusal("digits/clom", *overrides)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_as_windows_saves_it(encoding):
    text = "# café\r\n\r\nextends: digits\\clom\r\ntrain:  \r\n    epochs: 010\r\nruntime:\r\n"
    assert load_recipe(written(text, encoding=encoding)).train.epochs == 10


def test_oversized_recipes_are_refused_quickly():
    laughs = "a0: &a0 [x, x]\n" + "".join(
        f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
    )
    started = time.process_time()
    assert "10,000 values" in refusal(written(laughs))
    assert "64 KiB" in refusal(written("#" * 70_000))
    assert "levels deep" in refusal(written("a: &a [*a]"))
    assert "circle" in refusal(written("extends: mine.yaml"))
    assert time.process_time() - started < 2


@given(
    st.one_of(
        st.floats(allow_nan=False, allow_infinity=False),
        st.integers(),
        st.none(),
        st.sampled_from(["1e3", "010", "no", "2024-01-01", "a: b", "[x]", "1:30", "é"]),
        st.lists(st.integers(), max_size=3),
    )
)
def test_a_value_spelled_inline_reads_back_the_same(value):
    assert yaml_text.parse(yaml_text.dump_inline(value), "value") == value


@pytest.mark.parametrize(
    ("overrides", "marks"),
    [
        (["seed=3", "runtime.previews=0", "train.epochs=100"], []),
        (["train.epochs=10"], ["fewer epochs (10 of 100)"]),
        (["method.negative_margin.upper=-0.3"], ["method.negative_margin.upper=-0.3"]),
        (["backbone.name=resnet12"], ["backbone.name=resnet12"]),
    ],
)
def test_departures_from_the_standard_recipe_are_marked(overrides, marks):
    recipe = load_recipe("cifar100/clom", overrides)
    assert marks_of(recipe) == marks
    assert marks_of(load_recipe(written(recipe_text(recipe)))) == marks


def test_our_own_recipe_is_a_standard_beside_its_methods():
    for name in ("cifar100/best", "cifar100/best-resnet20", "cifar100/baseline"):
        assert marks_of(load_recipe(name)) == []
        assert marks_of(load_recipe(name, ["train.lr=0.7"])) == ["train.lr=0.7"]


@pytest.mark.parametrize(
    ("name", "overrides", "paper"),
    [
        ("cifar100/clom", [], "CLOM"),
        ("cifar100/clom", ["train.muon_lr=0.03", "transform.autoaugment=cifar10"], "CLOM"),
        ("cifar100/best-resnet20", [], None),
        ("cifar100/best-resnet20", ["train.epochs=3", "checkpoint=reference"], None),
        ("cifar100/best-resnet20", ["data.name=folder", "data.root=photos"], None),
    ],
)
def test_our_own_recipe_is_not_set_against_the_paper_of_its_loss(name, overrides, paper):
    assert published_as(load_recipe(name, overrides)) == paper


@pytest.mark.parametrize(
    ("name", "overrides", "expected"),
    [
        ("cifar100/cec", [], False),
        ("cifar100/ctrl", ["train.epochs=100"], False),
        ("cifar100/clom-no-margin", [], True),
        ("cifar100/ctrl-no-balance", [], True),
        ("cub200/clom", ["method.relation_mapping=false"], True),
        ("cifar100/cec", ["incremental.name=class_mean"], True),
    ],
)
def test_another_loss_or_classifier_makes_a_variant_of_the_papers_method(name, overrides, expected):
    assert is_variant(departures(load_recipe(name, overrides))) is expected


def test_no_shipped_variant_is_set_against_the_row_of_the_whole_method():
    for line in read_measured(OURS):
        recipe = load_recipe(line.recipe, shlex.split(line.overrides))
        paper = None if is_variant(departures(recipe)) else published_as(recipe)
        assert line.published_as == (paper or "")


def test_only_a_papers_own_recipe_stands_unmarked_beside_its_row():
    for name in bundled_names():
        recipe = load_recipe(name)
        if published_as(recipe) and not marks_of(recipe):
            assert name == f"{recipe.data.name}/{recipe.method.name.replace('_', '-')}"


def test_the_recipes_commands(fscil):
    assert "cifar100/ctrl" in fscil("recipes", "list").out
    assert "epochs: 7" in fscil("recipes", "show", "cifar100/clom", "train.epochs=7").out
    assert fscil("recipes", "copy", "digits/clom", "a.yaml").code == 0
    assert "exists" in fscil("recipes", "copy", "digits/ctrl", "a.yaml").err
    assert load_recipe("a.yaml") == load_recipe("digits/clom")
    checked = fscil("recipes", "check", "a.yaml", "digits/clon")
    assert (checked.code, checked.out) == (2, "a.yaml: ok\n")
    assert "did you mean 'digits/clom'" in checked.err


def test_an_empty_description_is_none():
    Path("mine.yaml").write_text("extends: digits/clom\ndescription:\n")
    assert load_recipe("mine.yaml").description == ""


def test_a_stored_recipe_with_a_removed_key_loads(tmp_path):
    stored = tmp_path / "recipe.yaml"
    stored.write_text("extends: digits/clom\nruntime: {overlap_gradients: true, previews: 1}")
    assert load_recipe(stored).runtime == load_recipe("digits/clom", ["runtime.previews=1"]).runtime
