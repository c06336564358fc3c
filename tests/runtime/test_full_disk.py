"""The private Redis on a real, small file system, which needs Linux's user namespaces."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.servers import wait_until
from tests.sites import KEY, Service

IN_OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-ec"]
MOUNT = 'mount -t tmpfs -o size=8m tmpfs "$0"; exec "$@"'


def test_a_full_disk_and_a_restart_lose_nothing_and_ads_go_out_uncounted(tmp_path):
    (tmp_path / "disk").mkdir()
    on_small_disk = [*IN_OWN_MOUNTS, MOUNT, tmp_path / "disk"]
    if sys.platform != "linux" or subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("this user cannot mount a file system of their own")
    scenario = [sys.executable, "-m", "tests.runtime.test_full_disk", tmp_path]
    subprocess.run([*on_small_disk, *scenario], cwd=Path(__file__).parents[2], check=True)


def fill_the_disk_and_restart(folder):
    disk = folder / "disk"
    os.environ["TMPDIR"] = str(disk)
    service = Service(folder / "log", data_dir=disk / "data", admin_key=KEY, deadline_ms=20_000)
    service.start()
    try:
        service.book()
        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(9 * 2**20))
        acknowledged = 0
        while service.select()["counted"]:
            acknowledged += 1
        service.stop()
        service.start()
        assert not service.select()["counted"], service.log
        assert "is full" in service.log
        (disk / "filler").unlink()
        wait_until(lambda: service.select()["counted"])
        assert service.counts() == (acknowledged + 1, 0, 0)
        assert "ended with status" not in service.log
    finally:
        service.stop()


if __name__ == "__main__":
    fill_the_disk_and_restart(Path(sys.argv[1]))
