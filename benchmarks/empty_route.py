"""The baseline for sends: an empty POST route on the same stack, with no token, limit or body."""

import json

import uvicorn
from fastapi import FastAPI

from coordinator.daemon.http import listen, tune_garbage_collector

app = FastAPI()


@app.post("/api/messages")
async def empty() -> None:
    return None


if __name__ == "__main__":
    listener = listen("127.0.0.1", 0)
    print(json.dumps({"url": f"http://127.0.0.1:{listener.getsockname()[1]}"}), flush=True)
    config = uvicorn.Config(app, http="h11", log_config=None, access_log=False, lifespan="off")
    tune_garbage_collector()
    uvicorn.Server(config).run([listener])
