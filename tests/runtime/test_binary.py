import pytest

from adbandit.errors import UserError
from adbandit.runtime import binary
from adbandit.runtime.binary import find_server


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(binary, "user_cache_path", lambda name: tmp_path / "cache" / name)


def test_valkey_on_the_path_is_used(tmp_path):
    (tmp_path / "valkey-server").touch(mode=0o755)
    assert find_server() == tmp_path / "valkey-server"


def test_a_failed_install_says_how_to_install_by_hand(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(binary, "CHANNEL", (tmp_path / "no-such-channel").as_uri())
    with pytest.raises(UserError, match="apt install redis-server") as refusal:
        find_server()
    assert "\n" not in str(refusal.value)
    assert "No redis-server or valkey-server on PATH" in capsys.readouterr().err


def test_redis_6_on_the_path_is_passed_over_for_our_own(tmp_path, monkeypatch):
    async def solve(*_, **__):
        return []

    async def install(_, prefix, **__):
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin" / "redis-server").touch()

    monkeypatch.setattr("rattler.solve", solve)
    monkeypatch.setattr("rattler.install", install)
    for version, home in ("7.0.15", tmp_path), ("6.0.16", tmp_path / "cache/adbandit/redis/bin"):
        (tmp_path / "redis-server").write_text(f"#!/bin/sh\necho Redis server v={version} sha=0\n")
        (tmp_path / "redis-server").chmod(0o755)
        assert find_server() == home / "redis-server"
