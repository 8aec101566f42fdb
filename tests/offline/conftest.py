import runpy

import pandas as pd
import pytest
from pages import ROOT

from montecontrol.offline import read_log


@pytest.fixture(scope="session")
def shop_file():
    return ROOT / "examples/logs/shop.csv"


@pytest.fixture
def shop_frame(shop_file):
    return pd.read_csv(shop_file)


@pytest.fixture(scope="session")
def shop(shop_file):
    return read_log(shop_file, ["stock", "day"])


@pytest.fixture(scope="session")
def simulator():
    return runpy.run_path(str(ROOT / "examples/logs/simulate.py"))
