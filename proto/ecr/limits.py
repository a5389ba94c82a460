"""The largest inputs that are accepted. docs/limits.md explains them."""

MESSAGE_BYTES = 256 << 20
DOCUMENT_CHARACTERS = 2_000_000
TRIGGER_CHARACTERS = 1_000
POOL_MENTIONS = 500_000
PAIRS_PER_CALL = 1_000_000
STATES_PER_CALL = 256
NAME_CHARACTERS = 100
TAXONOMY_LABELS = 200
ROUND_QUESTIONS = 2_000
CORPUS_FILE_BYTES = 1 << 30

GRPC_OPTIONS = (
    ("grpc.max_receive_message_length", MESSAGE_BYTES),
    ("grpc.max_send_message_length", MESSAGE_BYTES),
)


def of_requests() -> dict[str, int]:
    return {
        "message_bytes": MESSAGE_BYTES,
        "document_characters": DOCUMENT_CHARACTERS,
        "trigger_characters": TRIGGER_CHARACTERS,
        "pool_mentions": POOL_MENTIONS,
        "pairs_per_call": PAIRS_PER_CALL,
        "states_per_call": STATES_PER_CALL,
    }
