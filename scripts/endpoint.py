"""A scripted model on loopback, for measuring fixdeck and not a model."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Answer = Callable[[list[str]], str | Iterator[str]]


@contextmanager
def endpoint(answer: Answer) -> Iterator[dict[str, str]]:
    """Answer each request's messages with a text or a stream, and give the variables for it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            reply = answer([message["content"] for message in request["messages"]])
            self.send_response(200)
            kind = "application/json" if isinstance(reply, str) else "text/event-stream"
            self.send_header("content-type", kind)
            self.end_headers()
            if isinstance(reply, str):
                message = {"role": "assistant", "content": reply}
                choice = {"index": 0, "message": message, "finish_reason": "stop"}
                self.wfile.write(json.dumps({"choices": [choice]}).encode())
                return
            # A stream may last until its listener hangs up.
            with suppress(OSError):
                for part in reply:
                    chunk = json.dumps({"choices": [{"delta": {"content": part}}]})
                    self.wfile.write(f"data: {chunk}\n\n".encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    try:
        yield {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "dummy", "FIXDECK_MODEL": "scripted"}
    finally:
        server.shutdown()
