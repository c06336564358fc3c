from tests.sites import adbandit


def test_a_private_redis_is_backed_up_while_serving_and_restored_while_stopped(serve, tmp_path):
    first, file = serve(redis_url=None), tmp_path / "site.backup"
    first.book()
    clicked, unclicked = first.select()["token"], first.select()["token"]
    first.click(clicked)
    saved = first.run("backup", file)
    assert saved.stdout == f"Saved to {file}: 1 campaign, 2 impressions, 1 click\n"
    refused = first.run("restore", file)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "--replace" in refused.stderr

    elsewhere = {"data_dir": tmp_path / "elsewhere", "namespace": "moved"}
    restored = adbandit("restore", file, **elsewhere)
    assert restored.stdout.endswith(": 1 campaign, 2 impressions, 1 click\n")
    second = serve(redis_url=None, **elsewhere)
    assert [second.click(clicked), second.click(unclicked)] == ["duplicate", "counted"]
    assert second.counts() == (2, 0, 2)


def test_a_mistyped_namespace_is_not_backed_up_as_an_empty_site(defaults, tmp_path):
    result = adbandit("backup", tmp_path / "site.backup", **defaults)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "check ADBANDIT_NAMESPACE" in result.stderr
    assert not (tmp_path / "site.backup").exists()


def test_a_redis_that_is_away_is_named(own_redis, tmp_path):
    own_redis.kill()
    result = adbandit("backup", tmp_path / "site.backup", redis_url=own_redis.url)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "Redis is away" in result.stderr
