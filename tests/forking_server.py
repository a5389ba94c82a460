"""Starts a server for each line of input, and kills it at the next. Forking saves 100 restarts their imports."""

import asyncio
import os
import signal
import sys
from pathlib import Path

import psycopg  # noqa: F401

import ecr_server.store.log  # noqa: F401
from ecr_server.serve import serve
from ecr_server.settings import Settings

while sys.stdin.readline():
    if not (child := os.fork()):
        settings = Settings(database=sys.argv[1], socket=Path(sys.argv[2]))
        asyncio.run(serve(settings, lambda address: print(address, flush=True)))
        os._exit(0)
    sys.stdin.readline()
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    print("killed", flush=True)
