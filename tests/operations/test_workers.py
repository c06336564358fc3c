import json
import os
import signal
import socket
from urllib.parse import urlsplit

from tests.operations.processes import metrics, workers
from tests.servers import RedisServer, wait_until
from tests.sites import BROWSER, GOOGLEBOT, KEY, at_once

VISITOR = "203.0.113.77"


def test_metrics_are_summed_over_all_workers_living_and_dead(serve):
    service = serve(workers=2)
    service.book()

    def visit():
        token = service.select()["token"]
        return service.view(token), service.click(token), service.click(token)

    # While one worker is frozen the other takes every connection, so both have counted.
    for frozen in workers(service):
        os.kill(frozen, signal.SIGSTOP)
        try:
            at_once(visit, 10)
            service.select(user_agent=GOOGLEBOT)
        finally:
            os.kill(frozen, signal.SIGCONT)
    os.kill(frozen, signal.SIGKILL)
    wait_until(lambda: len(workers(service)) == 3, timeout=120)

    assert service.counts() == (20, 20, 20)
    for seen in at_once(lambda: metrics(service), 6):
        for measure in "impressions", "views", "clicks":
            assert seen[f"adbandit_{measure}_total",] == 20
        assert seen["adbandit_uncounted_total", "click", "duplicate"] == 20
        assert seen["adbandit_uncounted_total", "crawler", "select"] == 2


def test_sigterm_lets_a_request_in_flight_finish(serve, site):
    service = serve()
    service.book()
    body = json.dumps({"token": service.select()["token"]}).encode()
    address = "127.0.0.1", urlsplit(service.url).port
    with socket.create_connection(address, timeout=30) as connection:
        head = f"POST /feedback HTTP/1.1\r\nhost: x\r\ncontent-length: {len(body)}\r\n"
        connection.sendall(f"{head}expect: 100-continue\r\n\r\n".encode())
        assert b" 100 " in connection.recv(1000)
        service.process.terminate()
        wait_until(lambda: service.health() is None)
        connection.sendall(body)
        assert connection.makefile("rb").read().endswith(b'{"status":"counted"}')
    assert service.process.wait() == 0
    assert site.counts() == (1, 0, 1)


def test_neither_the_log_nor_redis_holds_an_address_a_token_or_a_key(serve, tmp_path):
    private = {"secret": "the-signing-secret", "selects_per_minute": 3}
    with RedisServer(tmp_path / "redis", password="the-redis-password") as redis:
        service = serve(redis_url=redis.url, **private)
        service.book()
        service.http.headers.update(
            {"x-forwarded-for": VISITOR, "user-agent": f"{BROWSER} the-browser"}
        )
        token = service.select()["token"]
        statuses = {service.http.get("/select").status_code for _ in range(4)}
        statuses.add(service.http.get(f"/click/{token}x").status_code)
        statuses.add(service.feedback(token, extra=KEY).status_code)
        wrong_key = {"authorization": f"Bearer {KEY}x"}
        statuses.add(service.http.get("/admin/campaigns", headers=wrong_key).status_code)
        with socket.create_connection(("127.0.0.1", urlsplit(service.url).port)) as connection:
            connection.sendall(f"GET /click/{token} nonsense\r\n\r\n".encode())
            assert b" 400 " in connection.recv(1000)
        redis.kill()
        statuses.add(service.http.get(f"/click/{token}").status_code)
        redis.start()
        wait_until(lambda: service.health() == "ok" and service.counts() == (3, 0, 1))
        service.stop()

    assert statuses == {200, 302, 400, 401, 422, 429}
    assert "Redis is away" in service.log
    assert "ADBANDIT_SELECTS_PER_MINUTE" in service.log
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("redis/appendonlydir/*"))
    assert b"shop.example" in stored
    for secret in VISITOR, "the-browser", token[-24:], KEY, private["secret"], redis.password:
        assert secret not in service.log
        assert secret.encode() not in stored
