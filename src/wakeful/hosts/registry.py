"""The table of hosts: the module that has `attach`, and the one that has `install` and `uninstall`."""

HOSTS = {
    "dsh": ("wakeful.hosts.dsh.adapter", "wakeful.hosts.dsh.install"),
}
