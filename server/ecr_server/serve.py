"""Assembles the gRPC server, and runs it until it is told to stop."""

import asyncio
import signal
from collections.abc import Callable

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from threadpoolctl import threadpool_limits

from ecr import limits
from ecr.v1 import annotation_pb2, annotation_pb2_grpc, ranking_pb2, ranking_pb2_grpc
from ecr_server.annotation.service import AnnotationService
from ecr_server.cache import open_cache
from ecr_server.errors import NotReadyError
from ecr_server.rankers.registry import Rankers
from ecr_server.ranking_service import RankingService
from ecr_server.settings import Settings

_DRAIN_SECONDS = 10


async def serve(settings: Settings, on_ready: Callable[[str], None], lifeline: int | None = None) -> None:
    """Serves until SIGINT or SIGTERM, or until the file descriptor `lifeline` is closed."""
    threadpool_limits(1, "blas")  # its idle threads spin, and would take the cores from ONNX Runtime
    if settings.device != "cpu":
        from ecr_server.inference.runtime import require_device

        require_device(settings)
    cache = open_cache(settings)
    # With SO_REUSEPORT, a second server on a busy port would start, and get half of the calls.
    server = grpc.aio.server(options=[*limits.GRPC_OPTIONS, ("grpc.so_reuseport", 0)])
    rankers = Rankers(settings, cache)
    ranking_pb2_grpc.add_RankingServiceServicer_to_server(RankingService(rankers, cache.kind, settings.device), server)
    annotation_pb2_grpc.add_AnnotationServiceServicer_to_server(AnnotationService(rankers, settings.database), server)
    names = [own.full_name for pb in (ranking_pb2, annotation_pb2) for own in pb.DESCRIPTOR.services_by_name.values()]
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    for name in names:
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    address = _listen(server, settings)

    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    if lifeline is not None:
        loop.add_reader(lifeline, stop.set)
    await server.start()
    on_ready(address)
    await stop.wait()
    if lifeline is not None:
        loop.remove_reader(lifeline)
    await checks.enter_graceful_shutdown()
    await server.stop(_DRAIN_SECONDS)


def _listen(server: grpc.aio.Server, settings: Settings) -> str:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    address = f"unix:{settings.socket}" if settings.socket else f"{host}:{settings.port}"
    try:
        port = server.add_insecure_port(address)
    except RuntimeError:
        raise NotReadyError(f"cannot listen on {address}; is it in use?") from None
    return address if settings.socket else f"{host}:{port}"
