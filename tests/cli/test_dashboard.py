import requests


def test_it_starts_the_daemon_and_gives_a_link_that_logs_in_once(unstarted_daemon, tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)
    with_browser = {"BROWSER": str(browser)}
    links = [
        unstarted_daemon.cli("dashboard").stdout.strip(),
        unstarted_daemon.cli("dashboard", "--no-browser", env=with_browser).stdout.strip(),
        unstarted_daemon.json("dashboard", env=with_browser)["url"],
    ]
    assert not (tmp_path / "opened").exists()
    assert "code=" not in unstarted_daemon.cli("dashboard", env=with_browser).stdout
    for link in (*links, (tmp_path / "opened").read_text().strip()):
        assert "<title>Wakeful</title>" in requests.get(link).text
        assert requests.get(link).status_code == 401
