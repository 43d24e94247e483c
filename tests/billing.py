"""A provider with a ledger of its own. It bills each call in full on arrival, whatever becomes of it."""

import json
import random
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PRICE = 3, 15


class Biller(ThreadingHTTPServer):
    """Replies take up to `longest` tokens, within the cap. Clear `is_open` to hold them back."""

    daemon_threads, request_queue_size = True, 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.shortest, self.longest = 1, 6000
        self.thinking = 0  # tokens, within the cap
        self.uncapped_thinking = 0  # tokens, beyond it
        self.gateway_timeouts = 0.0  # the share of calls
        self.hold_after = None  # calls; `is_open` is then cleared
        self.billed, self.caps, self.held = 0.0, [], 0
        self.is_open = threading.Event()
        self.is_open.set()
        self._lock, self._rng = threading.Lock(), random.Random(0)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.is_open.set()
        self.shutdown()
        self.server_close()

    def members(self, names="abc", price=PRICE):
        options = [word for name in names for word in ("-m", f"{name}@{self.url}")]
        return options + [word for name in names if price for word in ("--price", f"{name}={price[0]},{price[1]}")]

    def answer(self, body):
        cap = body.get("max_tokens") or body["max_completion_tokens"]
        with self._lock:
            wanted = self.thinking + self._rng.randint(self.shortest, self.longest)
            sent, written = len(json.dumps(body["messages"])) // 4, min(cap, wanted)
            self.billed += (sent * PRICE[0] + (written + self.uncapped_thinking) * PRICE[1]) / 1e6
            self.caps.append(cap)
            times_out = self._rng.random() < self.gateway_timeouts
            if self.hold_after is not None and len(self.caps) > self.hold_after:
                self.hold_after = None
                self.is_open.clear()
            self.held += not self.is_open.is_set()
        self.is_open.wait()
        if times_out:
            return 504, "text/html", "<h1>504 Gateway Time-out</h1>"
        message = {"role": "assistant", "content": "" if wanted > cap else "Final answer: 7"}
        choice = {"index": 0, "finish_reason": "length" if wanted > cap else "stop"}
        usage = {"prompt_tokens": sent, "completion_tokens": written}
        usage["total_tokens"] = sent + written + self.uncapped_thinking
        usage["completion_tokens_details"] = {"reasoning_tokens": self.uncapped_thinking}
        if not body.get("stream"):
            return 200, "application/json", json.dumps({"choices": [choice | {"message": message}], "usage": usage})
        chunk = json.dumps({"choices": [choice | {"delta": message}], "usage": usage})
        return 200, "text/event-stream", f"data: {chunk}\n\ndata: [DONE]\n\n"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with suppress(OSError, ValueError):  # the client has gone
            status, kind, text = self.server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
