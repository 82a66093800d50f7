"""`wakeful install dsh` and `wakeful uninstall dsh`."""

from wakeful.core.errors import WakefulError
from wakeful.home import Home
from wakeful.hosts.dsh.install_files import Wiring
from wakeful.hosts.dsh.install_host import NEEDED, find_build
from wakeful.hosts.dsh.profiles import find_home


def install(home: Home) -> list[str]:
    wiring, build = Wiring(home, find_home()), find_build()
    if build and not build.is_served:
        raise WakefulError(
            f"Wakeful needs {NEEDED}, but {build.program} is {build.version}. Nothing changed."
        )
    wiring.add_relay()
    lines = [f"Added Wakeful to every dsh profile, in {wiring.everywhere.path}."]
    if build is None:
        return [*lines, f"There is no `dsh` on PATH, so its version was not checked. Wakeful needs {NEEDED}."]
    wiring.set_repair(build.page_needs_repair())
    if wiring.repair:
        lines.append(f"The web page of dsh {build.version} does not start unaided: see {wiring.web.path}.")
    return lines


def uninstall(home: Home) -> list[str]:
    wiring = Wiring(home, find_home())
    wiring.remove_relay()
    wiring.set_repair(False)
    return [f"Removed Wakeful from {wiring.everywhere.path.parent}."]
