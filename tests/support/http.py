"""Plain HTTP requests to the daemon, and reading what it recorded."""

import requests

from tests.support.waiting import until


def send(method, url, **options):
    with requests.Session() as http:
        http.trust_env = False
        return http.request(method, url, **{"timeout": 60, "allow_redirects": False} | options)


def events(daemon, kind, watch_id=None):
    found = daemon.client().events()
    return [event for event in found if event["event"] == kind and watch_id in (None, event["id"])]


def wait_events(daemon, kind, watch_id=None, count=1):
    return until(lambda: len(found := events(daemon, kind, watch_id)) >= count and found, f"{count} {kind}")
