"""The load tester's HTTP client, against a server that misbehaves on cue."""

import asyncio

import pytest

from adbandit_loadtest.connection import Origin

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n"


async def ask_three_times(second_answer):
    """What came of each request, and the number of the connection on which each arrived."""
    answers, arrivals, writers = [CHUNKED, second_answer, CHUNKED], [], []

    async def serve(reader, writer):
        writers.append(writer)
        while request := await reader.read(4096):
            assert request.startswith(b"GET /ads/select HTTP/1.1")
            arrivals.append(writers.index(writer))
            if (answer := answers.pop(0)) is None:
                break
            writer.write(answer)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        origin = Origin(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/ads/")
        results = []
        for seconds in (60, 0.05 if second_answer == b"" else 60, 60):
            try:
                results.append(await origin.request("GET", "/select", "", b"", seconds))
            except OSError as error:
                results.append(type(error))
        origin.close()
        for writer in writers:
            writer.close()
    return results, arrivals


@pytest.mark.parametrize(
    ("answer", "result", "arrivals"),
    [
        (b"HTTP/1.1 204 No Content\r\n\r\n", (204, b""), [0, 0, 0]),
        (b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n", (204, b""), [0, 0, 1]),
        (None, ConnectionError, [0, 0, 1]),
        (b"not HTTP", ConnectionError, [0, 0, 1]),
        (b"", TimeoutError, [0, 0, 1]),
    ],
)
def test_a_request_is_sent_once_and_only_a_sound_connection_is_reused(answer, result, arrivals):
    assert asyncio.run(ask_three_times(answer)) == ([(200, b"ok"), result, (200, b"ok")], arrivals)
