import pytest

from wakeful.core.proxy import proxy_for

PROXY = "http://proxy.test:3128"


@pytest.mark.parametrize(
    ("url", "variables", "chosen"),
    [
        ("https://a.test/", {}, None),
        ("https://a.test/", {"HTTPS_PROXY": PROXY}, PROXY),
        ("http://a.test/", {"HTTPS_PROXY": PROXY}, None),
        ("http://a.test/", {"ALL_PROXY": "proxy.test:3128"}, PROXY),
        ("http://a.test/", {"http_proxy": PROXY, "HTTP_PROXY": "http://other.test"}, PROXY),
        ("http://localhost:80/", {"http_proxy": PROXY}, None),
        ("http://127.0.0.2/", {"http_proxy": PROXY}, None),
        ("http://[::1]/", {"http_proxy": PROXY}, None),
    ],
)
def test_the_proxy_follows_the_scheme_and_loopback_has_none(url, variables, chosen):
    assert proxy_for(url, variables) == chosen


@pytest.mark.parametrize(
    ("url", "no_proxy", "direct"),
    [
        ("http://a.test/", "*", True),
        ("http://A.test/", "b.test, A.TEST", True),
        ("http://x.a.test/", ".a.test", True),
        ("http://x.a.test/", "*.a.test", True),
        ("http://banana.test/", "a.test", False),
        ("https://a.test/", "a.test:443", True),
        ("http://a.test/", "a.test:443", False),
        ("http://192.0.2.7/", "192.0.2.0/24", True),
        ("http://192.0.2.7/", "198.51.100.0/24,,", False),
        ("http://[2001:db8::1]:81/", "[2001:db8::1]:81", True),
    ],
)
def test_no_proxy_takes_domains_ports_and_networks(url, no_proxy, direct):
    assert proxy_for(url, {"all_proxy": PROXY, "NO_PROXY": no_proxy}) == (None if direct else PROXY)
