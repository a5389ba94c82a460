"""What client and server agree on outside the messages."""

from ipaddress import ip_address

REQUEST_ID_HEADER = "x-request-id"
RETRY_HEADER = "grpc-retry-pushback-ms"  # tells overload from the other causes of RESOURCE_EXHAUSTED


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def with_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
