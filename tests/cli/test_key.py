from tests.cli.commands import one_line
from tests.sites import adbandit


def test_the_key_is_made_once_kept_private_and_opens_the_service(serve, defaults):
    service = serve(admin_key=None)
    key = service.run("key").stdout.strip()
    file = defaults["data_dir"] / "admin-key"
    assert (file.read_text(), file.stat().st_mode & 0o777) == (f"{key}\n", 0o600)
    assert service.admin.get("/admin/campaigns").status_code == 401
    assert service.http.get("/metrics", headers={"authorization": f"Bearer {key}"}).is_success
    assert service.run("report").returncode == 0
    assert key not in service.log


def test_a_configured_key_is_printed_and_not_stored(tmp_path):
    assert adbandit("key", admin_key="mine", data_dir=tmp_path).stdout == "mine\n"
    assert not list(tmp_path.iterdir())


def test_a_data_directory_that_is_a_file_is_named(saved):
    assert "ADBANDIT_DATA_DIR" in one_line(adbandit("key", data_dir=saved("")))
