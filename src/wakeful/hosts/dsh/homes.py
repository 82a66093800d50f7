"""What must be known about each of dsh's homes while no dsh runs."""

import msgspec
from msgspec import Struct

from wakeful.core.variables import is_secret
from wakeful.hosts.dsh.process import Process
from wakeful.store.database import Store

FACT = "dsh-home:"


class DshHome(Struct):
    program: tuple[str, ...]  # with `env`, how the person last started it
    env: dict[str, str]
    archived: frozenset[str] = frozenset()


class Homes(dict[str, DshHome]):
    def __init__(self, store: Store) -> None:
        super().__init__(msgspec.convert(store.get_all(FACT), dict[str, DshHome]))
        self._store = store

    def note(self, process: Process) -> None:
        before = self.get(process.home)
        env = {name: text for name, text in process.hello.env.items() if not is_secret(name)}
        home = before if before and process.is_private else DshHome(process.hello.program, env)
        archived = process.archived if process.revives or not before else before.archived
        home = msgspec.structs.replace(home, archived=archived)
        if home != before:
            self[process.home] = home
            self._store.put(FACT + process.home, home)
