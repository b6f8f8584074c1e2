"""Start one of the apps: `python3 -m demo shop|mail`."""

import gc
import os
import signal
import socket
import sys


def listen(host: str, port_variable: str, default_port: int) -> socket.socket:
    port = os.environ.get(port_variable) or str(default_port)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, int(port)), family=family, backlog=1024)
    except (OSError, OverflowError, ValueError) as error:
        sys.exit(f"Cannot listen on {host} port {port}: {error}. Set {port_variable} to the number of a free port.")
    # Connections inherit this. asyncio sets it only on sockets that it opened itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Listening on {host} port {listener.getsockname()[1]}", flush=True)
    return listener


def main() -> None:
    # As PID 1, a process ignores a signal for which it has no handler. There is nothing to save.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    gc.disable()  # all that the imports make lives as long as the process
    # The port opens before the slow imports, so an early caller waits instead of being refused.
    match sys.argv[1:]:
        case ["shop"]:
            listener = listen("0.0.0.0", "PORT", 8000)
            from demo.shop.app import create_app
        case ["mail"]:
            listener = listen(os.environ.get("MCP_HOST") or "0.0.0.0", "MCP_PORT", 18765)
            from pydantic import BaseModel

            BaseModel.model_config["defer_build"] = True  # of the SDK's hundreds of models, few are ever used
            from demo.mail import create_app
        case _:
            sys.exit("Usage: python3 -m demo shop|mail")
    import uvicorn

    config = uvicorn.Config(
        create_app(os.environ.get("ENVIRONMENT_NAME") or sys.argv[1]),
        loop="asyncio",
        ws="none",
        access_log=False,
        log_level="warning",
        # Longer than a proxy keeps an idle connection, so that it never reuses one that is closing.
        timeout_keep_alive=120,
        timeout_graceful_shutdown=1,
    )
    gc.freeze()
    gc.enable()
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main()
