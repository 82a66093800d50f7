"""What each chat service accepts and how it refuses, from its documentation and its users' reports.

A rule takes a request and the stand-in, notes the text that people would see and whether it pings anybody,
and returns the answer if it refuses.
"""

import base64
import hashlib
import hmac
import re

from standardwebhooks import Webhook, WebhookVerificationError

TOKEN = "Tk7stand1nT0kenOnly4Tests"
SECRET = "SECstand1nS1gningKey"
WHSEC = "whsec_" + base64.b64encode(b"a key for the stand-ins alone").decode()
BRIDGE_TOKEN = "bridge-" + "t0ken" * 6


def _signature(key, message):
    return base64.b64encode(hmac.new(key.encode(), message.encode(), hashlib.sha256).digest()).decode()


def _units(text):
    return len(text.encode("utf-16-le")) // 2


def feishu(request, service):
    body = request.json
    if len(request.body) > 20_000 or body.get("msg_type") != "text":
        return 200, {"code": 9499, "msg": "Bad Request"}
    stamp = body.get("timestamp")
    if service.signed and (
        not isinstance(stamp, str)
        or abs(request.at - int(stamp)) > 3600
        or body.get("sign") != _signature(f"{stamp}\n{SECRET}", "")
    ):
        return 200, {"code": 19021, "msg": "sign match fail or timestamp is not within one hour"}
    request.text = body["content"]["text"]
    request.pings = bool(re.search(r"<at\s", request.text, re.IGNORECASE))
    if service.over(5, 1) or service.over(100, 60):
        return 200, {"code": 11232, "msg": "frequency limited"}
    return None


def wecom(request, service):
    part = request.json["text"]
    request.text = part["content"]
    request.pings = "<@" in request.text or "mentioned_list" in part
    if len(request.text.encode()) > 2048:
        return 200, {"errcode": 40058, "errmsg": "text.content exceed max length 2048"}
    return (200, {"errcode": 45009, "errmsg": "api freq out of limit"}) if service.over(20, 60) else None


def dingtalk(request, service):
    stamp = request.query.get("timestamp", "0")
    if service.signed and (
        abs(request.at - int(stamp) / 1000) > 3600
        or request.query.getall("sign", []) != [_signature(SECRET, f"{stamp}\n{SECRET}")]
    ):
        return 200, {"errcode": 310000, "errmsg": "sign not match"}
    request.text = request.json["text"]["content"]
    request.pings = "at" in request.json
    if len(request.body) > 20_000:
        return 200, {"errcode": 460101, "errmsg": "message too long, exceed 20000 bytes"}
    return (200, {"errcode": 410100, "errmsg": "send too fast"}) if service.over(20, 60) else None


def slack(request, service):
    request.text = request.json.get("text", "")
    request.pings = bool(re.search(r"<[!@#]|<http", request.text)) or "link_names" in request.json
    if not request.text or len(request.text) > 3000:
        return 400, "invalid_payload"
    return (429, "rate_limited", {"Retry-After": "1"}) if service.over(3, 1) else None


def discord(request, service):
    request.text = request.json.get("content", "")
    parsed = request.json.get("allowed_mentions", {}).get("parse") != []
    request.pings = (parsed and "@" in request.text) or bool(re.search(r"(?<!\\)\]\(", request.text))
    if request.query.get("wait") != "true":
        return 204, ""  # and the message may be lost
    if not 0 < _units(request.text) <= 2000:
        return 400, {"code": 50035, "message": "Invalid Form Body"}
    return None


def ntfy(request, service):
    body = request.json
    if len(request.body) > 8192:
        return 413, {"code": 41303, "http": 413, "error": "JSON body too large"}
    if body.get("topic") != TOKEN:
        return 400, {"code": 40009, "http": 400, "error": "invalid request: topic invalid"}
    if len(body["message"].encode()) >= 4096:
        return 400, {"code": 40014, "http": 400, "error": "invalid request: attachments not allowed"}
    request.text = f"{body['title']}\n{body['message'] or 'triggered'}"
    return (429, {"code": 42901, "error": "limit reached"}) if service.over(60, 5) else None


def telegram(request, service):
    body = request.json
    request.text = body["text"]
    covered = body.get("entities") == [{"type": "pre", "offset": 0, "length": _units(request.text)}]
    request.pings = "parse_mode" in body or ("@" in request.text and not covered)
    if not body.get("chat_id"):
        return 400, {"ok": False, "error_code": 400, "description": "Bad Request: chat not found"}
    if _units(request.text) > 4096:
        return 400, {"ok": False, "error_code": 400, "description": "Bad Request: message is too long"}
    if service.over(1, 1):
        return 429, {"ok": False, "description": "Too Many Requests", "parameters": {"retry_after": 1}}
    return None


def custom(request, service):
    request.text = (request.json or request.query).get("text", "")
    try:
        if service.signed:
            Webhook(WHSEC).verify(request.body or b"", dict(request.headers))
    except WebhookVerificationError as error:
        return 401, str(error)
    return None


def fires(request, service):
    request.text = request.json["summary"]


def bridge(request, service):
    if request.headers.get("Authorization") != f"Bearer {BRIDGE_TOKEN}":
        return 401, "wrong token"
    request.text = "{title}\n{body}".format(**request.json["notification"])
    return None


def apprise(request, service):
    request.text = "{title}\n{message}".format(**request.json)
    request.pings = bool(re.search(r"<[!@]|<at\s|@everyone", request.text))


# The rule, the part of the URL after the origin, and the body that means success.
SERVICES = {
    "feishu": (feishu, f"/open-apis/bot/v2/hook/{TOKEN}", {"code": 0, "msg": "success"}),
    "wecom": (wecom, f"/cgi-bin/webhook/send?key={TOKEN}", {"errcode": 0, "errmsg": "ok"}),
    "dingtalk": (dingtalk, f"/robot/send?access_token={TOKEN}", {"errcode": "0", "errmsg": "ok"}),
    "slack": (slack, f"/services/T000/B000/{TOKEN}", "ok"),
    "discord": (discord, f"/api/webhooks/1234/{TOKEN}", {"id": "1"}),
    "ntfy": (ntfy, f"/{TOKEN}", {"id": "a1", "event": "message"}),
    "telegram": (telegram, f"/bot1234:{TOKEN}/sendMessage", {"ok": True, "result": {}}),
    "custom": (custom, f"/hook/{TOKEN}", ""),
    "fires": (fires, f"/fires/{TOKEN}", ""),
    "bridge": (bridge, "/notify", ""),
    "apprise": (apprise, f"/apprise/{TOKEN}", ""),
}
