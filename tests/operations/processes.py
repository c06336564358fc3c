"""Looking at a running `adbandit serve`, and keeping it busy."""

import re
import threading
from collections import Counter
from contextlib import contextmanager, suppress

import httpx
import redis
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import wait_until


def workers(service):
    """The process ids of all that have started, oldest first."""
    return [int(pid) for pid in re.findall(r"Worker (\d+) started", service.log)]


def private_redis_pid(service):
    """None while no server answers."""
    url = f"unix://{service.settings['data_dir']}/redis/redis.sock"
    with suppress(redis.ConnectionError), redis.from_url(url) as client:
        return client.info()["process_id"]
    return None


def metrics(site):
    """Each sample by its name and its label values."""
    families = text_string_to_metric_families(site.admin.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return Counter({(s.name, *sorted(s.labels.values())): s.value for s in samples})


class Load:
    """Visitors who click every ad, and remember what was acknowledged."""

    VISITORS = 4

    def __init__(self):
        self.served, self.clicked = [], []

    def wait_for(self, more):
        goal = len(self.clicked) + more
        wait_until(lambda: len(self.clicked) >= goal, timeout=60)

    def visit(self, site):
        with suppress(httpx.TransportError):
            answer = site.http.get("/select")
            if answer.status_code == 200 and answer.json()["counted"]:
                self.served.append(token := answer.json()["token"])
                if site.feedback(token).json().get("status") == "counted":
                    self.clicked.append(token)
                    return True
        return False


@contextmanager
def under_load(*sites):
    load, over = Load(), threading.Event()

    def keep_visiting(site):
        while not over.wait(0 if load.visit(site) else 0.02):
            pass

    threads = [
        threading.Thread(target=keep_visiting, args=[sites[number % len(sites)]])
        for number in range(load.VISITORS)
    ]
    for thread in threads:
        thread.start()
    try:
        yield load
    finally:
        over.set()
        for thread in threads:
            thread.join()
