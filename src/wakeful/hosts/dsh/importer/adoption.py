"""The daemon's side of an import: each old watch is taken once, with all that it is owed."""

from msgspec.structs import replace

from wakeful.core import limits
from wakeful.core.errors import OverLimit
from wakeful.engine.engine import Engine
from wakeful.hosts.dsh.importer.convert import Handover, Taken


def adopt(engine: Engine, handovers: list[Handover]) -> Taken:
    """All in the open transaction."""
    if len(engine.watches) + sum(len(handover.active) for handover in handovers) > limits.WATCHES:
        raise OverLimit(f"too many watches: the limit is {limits.WATCHES} in all")
    taken = Taken()
    for handover in handovers:
        _adopt(engine, handover, taken)
    return taken


def _adopt(engine: Engine, handover: Handover, taken: Taken) -> None:
    record = f"imported:{handover.session}"
    known = set(engine.store.get(record, []))
    ids = {key: fire.id for key, fire in handover.owed} | {watch.key: watch.id for watch in handover.active}
    taken.before += len(ids.keys() & known)
    if not (ids := {key: id for key, id in ids.items() if key not in known}):
        return
    engine.store.put(record, sorted(known | ids.keys()))
    session = engine.sessions.meet(handover.session)
    last = max(session.last_number, handover.last_number)
    for key, id in ids.items():
        if engine.watches.get(session.id, id):
            last += 1
            ids[key] = f"watch-{last}"
            taken.renamed.append(f"{id} of {session.id} is now {ids[key]}")
    engine.sessions.meet(session.id, last_number=last)
    for key, fire in handover.owed:
        if key in ids:
            engine.wakes.queue(session, replace(fire, id=ids[key]))
            taken.wakes += 1
    for watch in handover.active:
        if watch.key in ids:
            engine.watches.adopt(session, ids[watch.key], watch.spec, watch.progress)
            taken.watches += 1
            taken.commands += watch.spec.kind == "command"
