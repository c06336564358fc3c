import pytest

from adbandit.errors import UserError
from adbandit.store.address import parse_address


@pytest.mark.parametrize(
    ("url", "layout", "nodes", "name", "db"),
    [
        ("redis://cache", "single", [("cache", 6379)], "", 0),
        (" REDIS://cache:7000/3\n", "single", [("cache", 7000)], "", 3),
        ("unix:///run/a%20b.sock?db=2", "unix", [], "/run/a b.sock", 2),
        ("redis+sentinel://a,b:1/ads/4", "sentinel", [("a", 26379), ("b", 1)], "ads", 4),
        ("rediss+cluster://[::1]:1,[::1]", "cluster", [("::1", 1), ("::1", 6379)], "", 0),
    ],
)
def test_each_form_is_read(url, layout, nodes, name, db):
    address = parse_address(url)
    assert (address.layout, address.nodes, address.name, address.db) == (layout, nodes, name, db)


def test_passwords_are_read_as_typed_or_escaped_and_never_shown():
    address = parse_address("redis+sentinel://ads:p@ss:w%2F+d@a/ads?sentinel_password=x+y%26=")
    assert address.login == {"username": "ads", "password": "p@ss:w/+d"}
    assert address.sentinel_login == {"username": None, "password": "x+y&="}
    assert "p@ss" not in repr(address)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("cache:6379", "must start with redis://"),
        ("http://:hunter2@cache", "must start with redis://"),
        ("redis://:hunter2@", "host is missing"),
        ("redis://:hunter2@cache:port", "port is not valid"),
        ("redis://:hunter2/x@cache", "%2F"),
        ("redis://:hunter2#x@cache", "%23"),
        ("redis://:hunter2?x@cache", "%3F"),
        ("redis://ads:1234?hunter2@cache", "%3F"),
        ("redis://:hunter2@a,b", "several hosts"),
        ("redis://:hunter2@cache/first", "must be a number"),
        ("redis://cache?pasword=hunter2", "not one of db, password"),
        ("redis://:hunter2@cache?ssl_ca_certs=ca.pem", "starts with rediss"),
        ("rediss://:hunter2@cache?ssl_ca_certs=/absent.pem", "ssl_ca_certs: No such file"),
        ("rediss://:hunter2@cache?ssl_keyfile=/absent.pem", "cannot load ssl_certfile"),
        ("redis+sentinel://:hunter2@a,b", "primary's name is missing"),
        ("redis+cluster://:hunter2@a,b/1", "only database 0"),
        ("unix://redis.sock", "must be absolute"),
    ],
)
def test_a_bad_url_names_the_setting_and_the_cause_but_no_password(url, cause):
    with pytest.raises(UserError, match=f"^ADBANDIT_REDIS_URL: .*{cause}") as refusal:
        parse_address(url)
    assert "hunter2" not in str(refusal.value)
