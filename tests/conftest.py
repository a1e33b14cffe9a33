import os
from pathlib import Path

import pytest

from tests.support import ROOT

os.environ.setdefault("MPLBACKEND", "Agg")
if "PYTEST_XDIST_WORKER" in os.environ:  # idle BLAS threads would spin on other workers' cores
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of data sets with known answers, which is not part of the project."""
    folder = Path(os.environ.get("SEPARABILITY_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no data folder; set SEPARABILITY_DATA")
    return folder
