import pytest

from tests.support.photos import frozen_run, save_digits


@pytest.fixture(scope="session")
def digits(tmp_path_factory):
    return save_digits(tmp_path_factory.mktemp("digits"))


@pytest.fixture
def birds(store):
    return frozen_run(store)
