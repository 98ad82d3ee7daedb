import importlib.util
import os

import pytest
from hypothesis import HealthCheck, settings

from support import needs

# TensorFlow and the cloud clients look for metadata servers unless told not to.
os.environ.update(NO_GCE_CHECK="true", AWS_EC2_METADATA_DISABLED="true", TF_CPP_MIN_LOG_LEVEL="3")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# These need an environment of their own. Naming the folder runs them, or fails for want of it.
collect_ignore = [] if importlib.util.find_spec("tensorflow") else ["oracle"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        arguments = item.callspec.params.values() if hasattr(item, "callspec") else ()
        used = {*item.fixturenames, *(each for each in arguments if isinstance(each, str))}
        # Accelerate needs a newer PyTorch than tfrkit does.
        if used & {"browser", "hdfs", "spark"} or item.path.stem == "test_accelerate":
            item.add_marker("slow")


@pytest.fixture(scope="session")
def corpus():
    return needs.corpus()


@pytest.fixture(scope="session")
def taxi(corpus):
    return corpus / "tfreader/part-00000-of-00004.tfrecords"
