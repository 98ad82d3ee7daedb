import pytest

from support import needs


@pytest.fixture(autouse=True, scope="session")
def av():
    return needs.module("av")
