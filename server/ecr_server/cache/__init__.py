"""One cache for scores and embeddings: memory, in front of Redis or a file."""

from ecr_server.cache.disk import DiskStore
from ecr_server.cache.tiers import Cache
from ecr_server.settings import Settings

__all__ = ["Cache", "open_cache"]


def open_cache(settings: Settings) -> Cache:
    memory_bytes = settings.memory_cache_mb << 20
    if settings.redis_url:
        from ecr_server.cache.redis import RedisStore

        return Cache(RedisStore(settings.redis_url), memory_bytes)
    return Cache(DiskStore(settings.cache_dir / "cache.sqlite", settings.disk_cache_mb << 20), memory_bytes)
