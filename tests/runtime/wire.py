"""HTTP as bytes on a socket, for what an ordinary client would not send."""

import socket
from http.client import parse_headers
from typing import NamedTuple

from tests.sites import BROWSER


def request(method, path, body="", headers="", version="1.1"):
    head = f"{method} {path} HTTP/{version}\r\nHost: ads\r\nUser-Agent: {BROWSER}\r\n{headers}"
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


class Answer(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


class Connection:
    def __init__(self, address):
        self.socket = socket.create_connection(address, timeout=20)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = self.socket.makefile("rb")
        self.send = self.socket.sendall

    def ask(self, sent):
        self.send(sent)
        return self.answer(has_body=not sent.startswith(b"HEAD"))

    def answer(self, has_body=True):
        status, headers = int(self.file.readline().split()[1]), dict(parse_headers(self.file))
        headers.pop("date", None)
        length = has_body * int(headers.get("content-length", 0))
        return Answer(status, headers, self.file.read(length))

    def ends(self):
        """Wait for what comes next, and return whether that is the end of the connection."""
        try:
            return self.file.read(1) == b""
        except ConnectionResetError:
            return True

    def close(self):
        self.file.close()
        self.socket.close()
