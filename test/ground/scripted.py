"""A loopback server with scripted replies and faults."""

import base64
import json
import math
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import cv2
import numpy as np

from harness.fakes import ColourSam
from orvos_core import Segmenter
from orvos_core.config.ground import GroundConfig
from orvos_core.config.profiles import Profile
from orvos_core.engine.models import LoadedModels
from orvos_core.reasoners.ground.loading import load_ground

OVERFLOW = '{"error": "request (9300 tokens) exceeds the available context size (8192 tokens)"}'


def completion(text, yes=None, refusal=None, finish_reason="stop"):
    choice = {"message": {"content": text, "refusal": refusal}, "finish_reason": finish_reason}
    if yes is not None:
        top = [{"token": t, "logprob": math.log(p)} for t, p in (("Yes", yes), ("No", 1 - yes))]
        choice["logprobs"] = {"content": [{**top[0], "top_logprobs": top}]}
    return 200, json.dumps({"choices": [choice]})


class Server(ThreadingHTTPServer):
    """`locate` and `verify` are a status and a body, or "hang", "trickle" or "drop"."""

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.location = ""
        self.most_images = math.inf
        self.ended = threading.Event()
        self.answer()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, *boxes, yes=0.9):
        self.locate = completion(json.dumps([{"bbox_2d": box} for box in boxes]))
        self.verify = completion("Yes" if yes > 0.5 else "No", yes)

    def close(self):
        self.ended.set()
        self.shutdown()
        self.server_close()

    def ground(self, model="Qwen/Qwen3-VL-8B-Instruct", **settings):
        return GroundConfig(server=self.url, model=model, **{"frame_tokens": 48} | settings)

    def segmenter(self, profile=(), **settings):
        ground = self.ground(**settings)
        profile = Profile(reasoner="ground", ground=ground, **dict(profile))
        reasoner = load_ground(ground, None, with_select=False)
        return Segmenter(LoadedModels(profile, reasoner, ColourSam()), "fake")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        parts = body["messages"][0]["content"]
        texts = [part["text"] for part in parts if "text" in part]
        images = [_decode(part["image_url"]["url"]) for part in parts if "image_url" in part]
        reply = server.verify if "Yes or No" in texts[-1] else server.locate
        if len(images) > server.most_images:
            reply = 400, OVERFLOW
        server.requests.append(
            SimpleNamespace(body=body, headers=self.headers, texts=texts, images=images)
        )
        if reply == "hang":
            server.ended.wait()
        if reply in ("hang", "drop"):
            return
        with suppress(ConnectionError):
            self.send_response(200 if reply == "trickle" else reply[0])
            self.send_header("content-type", "application/json")
            self.send_header("location", server.location)
            self.end_headers()
            while reply == "trickle" and not server.ended.wait(0.02):
                self.wfile.write(b" ")
            self.wfile.write(reply[1].encode())

    def log_message(self, *_):
        pass


def _decode(url):
    jpeg = base64.b64decode(url.removeprefix("data:image/jpeg;base64,"))
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
