"""Notices through a real daemon, while receivers fail and the daemon is killed."""

import json

import requests

from tests.support.service_rules import WHSEC
from tests.support.services import HANG, Service
from tests.support.waiting import until


def hook(daemon):
    """A function that fires a new watch of the person's."""
    url = daemon.json("watch", "webhook", "ci", "--max-fires", 0, "--cooldown", 0)["hookPath"]

    def post(text):
        with requests.Session() as http:
            http.trust_env = False
            assert http.post(url, data=text, timeout=30).status_code == 200

    return post


def channels(daemon):
    return {channel["name"]: channel for channel in daemon.json("status")["channels"]}


def test_thirty_of_thirty_arrive_with_the_receiver_down_and_the_daemon_killed(unstarted_daemon):
    daemon, sent = unstarted_daemon, [f"build {number}." for number in range(30)]
    with Service("custom") as inbox, Service("fires") as fires, Service("custom") as dead:
        inbox.stop()
        fires.stop()
        dead.answer(HANG, times=100)
        webhooks = {"dead": dead.settings, "inbox": {**inbox.settings, "includeSummary": True}}
        delivery = {"retryBaseMs": 50, "timeoutMs": 60_000}
        daemon.configure(locale="en", webhooks=webhooks, notifyWebhookUrl=fires.url, delivery=delivery)
        post = hook(daemon.start())
        for number, text in enumerate(sent):
            post(text)
            if number == 14:
                daemon.kill()
                daemon.start()
        daemon.kill()
        inbox.start()
        fires.start()
        daemon.start()
        until(lambda: len(inbox.received) >= 30 and len(fires.received) >= 30, "all sixty posts")
        assert [request.json["after"] for request in fires.received] == sent
        assert all(text in notice for text, notice in zip(sent, inbox.texts, strict=True))
        until(lambda: daemon.json("status")["pending"] == 30, "only the dead channel's notices to wait")
        assert not dead.received


def test_a_service_that_asks_for_a_pause_gets_it_across_a_restart_and_holds_up_no_other(unstarted_daemon):
    daemon, pause = unstarted_daemon, 2.376
    with Service("discord") as discord, Service("custom") as inbox:
        discord.answer(429, {"message": "You are being rate limited.", "retry_after": pause})
        daemon.configure(
            webhooks={"discord": discord.url, "inbox": inbox.settings}, delivery={"retryBaseMs": 50}
        )
        hook(daemon.start())("green")
        until(
            lambda: channels(daemon)["discord"]["state"] != "untried" and inbox.received, "the first attempts"
        )
        daemon.restart()
        until(lambda: daemon.json("status")["pending"] == 0, "the delivery")
    refused, accepted = discord.requests
    assert discord.received == [accepted] and accepted.at >= refused.at + pause


def test_refusals_and_bad_edits_are_shown_with_their_reasons_and_without_secrets(unstarted_daemon):
    daemon = unstarted_daemon
    with Service("custom", signed=True) as oncall, Service("slack") as down, Service("custom") as good:
        down.stop()
        own = {"headers": {"X-Key": "header-s3cr3t"}, "auth": {"bearer": "bearer-s3cr3t"}}
        oncall.reject = lambda request: (403, f"not allowed: {oncall.url} {dict(request.headers)}")
        webhooks = {"oncall": oncall.settings | own, "slack": down.url, "good": good.settings}
        daemon.configure(webhooks=webhooks)
        hook(daemon.start())("green")
        until(lambda: channels(daemon)["oncall"]["state"] == "refused", "the refusal")
        passed = daemon.cli("notify", "test", "good")
        failed = daemon.cli("notify", "test", check=False)
        unknown = daemon.cli("notify", "test", "oncal", "--json", check=False)
        assert good.texts[-1] == "Notification test: connectivity check" and "good" in passed.stdout
        assert failed.returncode == 1 and "not allowed" in failed.stderr
        assert unknown.returncode != 0 and "did you mean oncall?" in unknown.stderr

        daemon.configure(webhooks=webhooks | {"slack": down.url.replace("http", "htp")})
        status, events = daemon.cli("status").stdout, daemon.cli("events", "--json").stdout
        assert "not allowed" in status and "webhooks.slack.url" in status
        (refusal,) = [
            event for line in events.splitlines() if (event := json.loads(line))["event"] == "undeliverable"
        ]
        assert (refusal["id"], refusal["channel"]) == ("watch-1", "oncall") and "not allowed" in refusal[
            "reason"
        ]
        shown = (
            status
            + events
            + failed.stdout
            + failed.stderr
            + daemon.output
            + json.dumps(daemon.json("status"))
        )
    paths = [service.url.split("/", 3)[3] for service in (oncall, down)]
    assert [secret for secret in ("s3cr3t", WHSEC, *paths) if secret in shown] == []


def test_a_test_with_nowhere_to_go_fails_and_says_what_to_do(daemon):
    done = daemon.cli("notify", "test", check=False)
    assert done.returncode == 1 and "no desktop" in done.stderr and "config.yaml" in done.stderr
