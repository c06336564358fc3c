from functools import partial

import pytest

from tests.sites import KEY, adbandit


@pytest.fixture
def run(site):
    """Run a client command against `site`."""
    return partial(adbandit, url=site.url, admin_key=KEY)
