"""Runs real Spark, History Server and YARN on loopback. See docs/lab.md."""

import argparse
from pathlib import Path

from lab import install, servers


def setting(text: str) -> tuple[str, str]:
    key, value = text.split("=", 1)
    return key, value


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m lab", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("install")
    history = commands.add_parser("history")
    history.add_argument("--spark", choices=install.SPARK_VERSIONS, default=install.SPARK_VERSIONS[0])
    history.add_argument("--logs", type=Path, required=True)
    manager = commands.add_parser("resourcemanager")
    manager.add_argument("--state", type=Path, required=True)
    for command in (history, manager):
        command.add_argument("--port", type=int, required=True)
        command.add_argument("--conf", type=setting, action="append", default=[], metavar="KEY=VALUE")
    args = parser.parse_args()
    install.install()
    if args.command == "history":
        servers.history_server(args.spark, args.logs, args.port, dict(args.conf)).replace_this_process()
    if args.command == "resourcemanager":
        servers.write_yarn_configuration(args.state, args.port, dict(args.conf))
        servers.yarn_server(servers.RESOURCE_MANAGER, args.state).replace_this_process()


if __name__ == "__main__":
    main()
