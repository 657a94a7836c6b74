import subprocess
import sys

import pytest

from tests.support.helpers import SHARED


@pytest.fixture(scope="session")
def cifar100(tmp_path_factory):
    """A folder for --data."""
    if not (SHARED / "data").exists():
        pytest.skip("the real CIFAR-100 is not at hand")
    root = tmp_path_factory.mktemp("cifar100")
    subprocess.run([sys.executable, SHARED / "data/cifar100/unpack.py", root], check=True)
    (root / "index_list").symlink_to(SHARED / "data/index_list")
    return root
