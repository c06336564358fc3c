"""HTTP requests as a browser would send them, in bytes."""

import json

BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
HEADERS = f"Host: ads.example\r\nUser-Agent: {BROWSER}\r\nAccept: */*\r\n"


def get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\n{HEADERS}\r\n".encode()


def post(path: str, **fields: object) -> bytes:
    body = json.dumps(fields)
    return f"POST {path} HTTP/1.1\r\n{HEADERS}Content-Length: {len(body)}\r\n\r\n{body}".encode()
