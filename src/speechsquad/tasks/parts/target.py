"""The server that the load generator is pointed at."""

from speechsquad.config import Config
from speechsquad.endpoint import endpoint
from speechsquad.errors import Problem
from speechsquad.loadgen.plan import Server

METADATA = "SPEECHSQUAD_METADATA"


def target_server(config: Config) -> Server:
    """Without `target` the address is left empty, and nothing meant for another server is sent."""
    connection = dict(config.connection)
    if not config.target:
        if any(connection.values()) or config.answer_format != "float32":
            raise Problem("connection.* and answer_format describe a server given as target=HOST:PORT")
        return Server("", timeout_s=config.timeout_s)
    reached = endpoint(config.target, "connection", METADATA, **connection)
    return Server(**vars(reached), answer_format=config.answer_format, timeout_s=config.timeout_s)
