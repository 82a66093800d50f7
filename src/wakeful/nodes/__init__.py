"""Watching other machines over NATS JetStream. `wire.py` says how; `fleet.py` and `node.py` are the ends."""
