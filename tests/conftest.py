import gc
from contextlib import ExitStack
from itertools import count

import pytest
from hypothesis import settings as hypothesis_settings

from adbandit.processes import GC_THRESHOLDS
from adbandit.settings import Settings
from tests.servers import RedisServer
from tests.sites import KEY, Clock, Service, threaded_site

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

gc.set_threshold(*GC_THRESHOLDS)

_namespaces = count()


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """Start one process more than there are cores, as a test often waits for a server."""
    return (yield) + 1


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def own_redis(tmp_path):
    """A Redis that the test may break."""
    with RedisServer(tmp_path / "redis") as server:
        yield server


@pytest.fixture
def defaults(shared_redis, tmp_path):
    """The settings of an empty site. A busy test machine must not be taken for an outage."""
    return {
        "redis_url": shared_redis.url,
        "namespace": f"site{next(_namespaces)}",
        "data_dir": tmp_path / "data",
        "admin_key": KEY,
        "deadline_ms": 20_000,
    }


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def open_site(defaults, clock):
    """Start a worker in this process. All those of one test serve the same site."""
    with ExitStack() as stack:

        def start(**settings):
            given = Settings(_env_prefix="NO_SUCH_PREFIX_", **defaults | settings)
            return stack.enter_context(threaded_site(given, clock))

        yield start


@pytest.fixture
def site(open_site):
    return open_site()


@pytest.fixture
def serve(defaults, tmp_path):
    """Start `adbandit serve`. A setting given as None is left unset."""
    services = []

    def start(workers=1, **settings):
        log_path = tmp_path / f"serve{len(services)}.log"
        services.append(Service(log_path, workers, **defaults | settings))
        return services[-1].start()

    yield start
    for service in services:
        service.stop()
        service.close()


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "file"
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.fixture
def anyio_backend():
    return "asyncio"
