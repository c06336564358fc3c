"""Whatever the user got wrong, a command ends with one line that names it."""

import socket

import pytest

from tests.cli.commands import one_line
from tests.sites import KEY, adbandit

READERS = ["apply", "import-history", "loadtest --counts", "loadtest --worlds", "restore"]


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize("content", [None, b"PK\x03\x04\x00\x00\x81", b"just = some text"])
def test_a_bad_file(command, content, tmp_path):
    file = tmp_path / "bad file"
    if content:
        file.write_bytes(content)
    assert str(file) in one_line(adbandit(*command.split(), file, data_dir=tmp_path))


@pytest.mark.parametrize("command", ["key", "report", "loadtest", "rotate-secret", "reconfigure"])
def test_a_wrong_setting(command, tmp_path):
    message = one_line(adbandit(command, click_window="a day", data_dir=tmp_path))
    assert "ADBANDIT_CLICK_WINDOW" in message


@pytest.mark.parametrize("command", ["report", "loadtest"])
def test_a_service_that_is_not_running(command):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"cannot reach {url}" in one_line(adbandit(command, url=url, admin_key=KEY))


def test_a_wrong_key(run):
    assert "refused the admin key" in one_line(run("report", admin_key="wrong"))


def test_a_url_that_is_not_the_service(run, site):
    assert "check ADBANDIT_URL" in one_line(run("report", url=f"{site.url}/elsewhere"))


def test_an_unknown_policy(run):
    assert "thompson" in one_line(run("loadtest", "--policy", "psychic"))
