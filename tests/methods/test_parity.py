"""Against what each method's authors' training code gave, on the same weights and batches.

authors_values.json holds its losses over four steps in float64, and digests of what the steps
changed. To make them, the authors' network got the weights of tests/support/parity.py or
vit_parity.py, and their training function got those files' batches and noise. Both draw from
NumPy's seeded generator alone, so anyone can repeat this with these commits:

    icoz69/CEC-CVPR2021 3a5d335                 LAMDA-CL/LAMDA-PILOT 5240714
    JungHunOh/CLOSER_ECCV2024 d6ef526           huangshuai0605/CASP 3309451
    zhoudw-zdw/CVPR22-Fact 825933b              DawnLIU35/FSCIL-ASP 024d9b9
    zysong0113/SAVC 1543c9c                     yeyeyeye33/SEC-Prompt d9694fc
    NeuralCollapseApplications/FSCIL 37a5475    Zoilsen/CLOM a3acdd5
"""

import copy
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import softmax

from fscil_tui.classifiers import CLASSIFIERS, TrainedModel
from fscil_tui.methods.cec.head import PrototypeAttention
from tests.support import vit_parity
from tests.support.parity import (
    IMAGES,
    KEYS,
    STEPS,
    digests,
    seeded_batch,
    seeded_sessions,
    seeded_step,
)

AUTHORS = json.loads(Path(__file__).with_name("authors_values.json").read_bytes())


@pytest.mark.slow
@pytest.mark.parametrize("method", KEYS)
def test_losses_and_updates_equal_the_authors(method):
    step, losses = seeded_step(method), []
    before = copy.deepcopy(step.model.state_dict())
    for number in range(STEPS):
        if number % 2 == 0:  # two epochs, since CLOM's margins change only between them
            step.model.head.start_epoch()
        step.accumulate(seeded_batch(step, number))
        step.update()
        losses.append(sum(step.take_totals()[:-1]) / IMAGES)
    assert losses == pytest.approx(AUTHORS[method]["losses"], rel=1e-10)
    changes = digests(step.model.state_dict(), before)
    assert changes == pytest.approx(AUTHORS[method]["changes"], rel=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("method", vit_parity.KEYS)
def test_tuning_and_its_sessions_equal_the_authors(method):
    found = vit_parity.values(method)
    assert found.keys() == AUTHORS[method].keys()
    for name, values in found.items():
        assert values == pytest.approx(AUTHORS[method][name], rel=1e-8), name


def test_nc_fscils_sessions_equal_the_authors(request):
    learner, sessions = seeded_sessions()
    before = copy.deepcopy(learner.network.state_dict())
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_default_dtype(torch.float64)  # for the balance weights
    for features, labels in sessions:
        learner.learn(features, labels)
    changes = digests(learner.network.state_dict(), before)
    assert changes == pytest.approx(AUTHORS["nc-fscil sessions"]["changes"], rel=1e-8)


def test_cec_scores_by_self_attention_over_the_prototypes_and_one_image():
    torch.manual_seed(0)
    layer, shots, images = PrototypeAttention(8), torch.randn(6, 8), torch.randn(5, 8)
    head = {name: tensor.numpy() for name, tensor in layer.state_dict().items()}
    learner = CLASSIFIERS.load("cec")(name="cec").build(TrainedModel({"backbone": 8}, head))
    learner.learn(shots[:4].numpy(), np.array([0, 0, 1, 1]))
    learner.learn(shots[4:].numpy(), np.array([2, 2]))
    for image, scores in zip(images, learner.scores(images.numpy()), strict=True):
        rows = torch.cat([shots.view(3, 2, 8).mean(dim=1), image[None]])
        attended = torch.nn.functional.scaled_dot_product_attention(
            layer.query(rows), layer.key(rows), layer.value(rows)
        )
        rows = layer.norm(rows + layer.output(attended)).detach()
        np.testing.assert_allclose(scores, torch.cosine_similarity(rows[:3], rows[3:]), atol=1e-5)


def test_fact_scores_by_hand():
    model = TrainedModel({"backbone": 2}, {"virtual": np.array([[2, 0], [0, 5]], "f4")})
    learner = CLASSIFIERS.load("fact")(name="fact", top=1, eta=0.25, temperature=2.0).build(model)
    learner.learn(np.array([[3, 0], [0, 5]], "f4"), np.array([0, 1]))
    image = np.array([[3, 4]], "f4")
    np.testing.assert_allclose(learner.scores(image)[0], softmax([1.2, 1.6]), rtol=1e-6)
    learner.learn(np.array([[0, 12]], "f4"), np.array([2]))
    # Only the second virtual prototype votes, with 0.8, and the second channels are (0, 5, 12).
    expected = 0.75 * softmax([1.2, 1.6, 1.6]) + 0.25 * softmax(0.8 * np.array([0, 5, 12]) / 13)
    np.testing.assert_allclose(learner.scores(image)[0], expected, rtol=1e-6)
