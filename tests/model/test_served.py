import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobtui.model.job import Job
from jobtui.model.served import served_in


def urls(log):
    return [(served.host, served.url(served.port, "T")) for served in served_in(log, "gpu07.site.edu")]


@pytest.mark.parametrize(
    ("log", "host", "url"),
    [
        ("TensorBoard 2.19 at http://localhost:6006/ (Press CTRL+C)", "localhost", "http://127.0.0.1:6006/"),
        ("Uvicorn running on \x1b[1mhttp://0.0.0.0:8000\x1b[0m", "127.0.0.1", "http://127.0.0.1:8000/"),
        ("Serving HTTP (http://[::]:8000/) ...", "::1", "http://127.0.0.1:8000/"),
        ("  http://GPU07:8888/tree?token=ab12\r\n", "GPU07", "http://127.0.0.1:8888/tree?token=ab12"),
        ("http://127.0.0.1:8888/lab?token=...", "127.0.0.1", "http://127.0.0.1:8888/lab?token=T"),
        ("Dashboard: 'https://127.0.0.1:8787/status'.", "127.0.0.1", "https://127.0.0.1:8787/status"),
        ("Open http://127.0.0.1:7860.", "127.0.0.1", "http://127.0.0.1:7860/"),
    ],
)
def test_a_url_on_the_node_is_found(log, host, url):
    assert urls(log) == [(host, url)]


@pytest.mark.parametrize(
    "log",
    [
        "https://example.org:8443/run",
        "http://gpu070:80/",
        "http://localhost/",
        "http://localhost:0/",
        "http://localhost:70000/",
        "http://localhost:123456/",
        "tcp://localhost:29500",
    ],
)
def test_other_addresses_are_not(log):
    assert urls(log) == []


def test_the_latest_port_comes_first_and_a_request_does_not_replace_the_way_in():
    log = """http://localhost:6006/
http://127.0.0.1:8888/lab?token=...
404 GET referer=http://127.0.0.1:8888/lab/tree/a.ipynb?token=[secret]"""
    assert [url for _, url in urls(log)] == ["http://127.0.0.1:8888/lab?token=T", "http://127.0.0.1:6006/"]


@given(st.text("/?@:.#\\ \n\x1b\u212aé0a="))
def test_whatever_follows_the_port_the_url_stays_on_the_loopback(rest):
    for _, url in urls(f"http://localhost:8888{rest}")[-1:]:
        assert url.split("/")[2].partition(":")[0] == "127.0.0.1"
        assert url.isascii()
        assert url.isprintable()


@pytest.mark.parametrize(("nodes", "first"), [("gpu[03-05,08],cpu1", "gpu03"), ("r[1-2]n[07,09]", "r1n07"), ("", "")])
def test_the_first_node_of_a_list(nodes, first):
    assert Job("1", node=nodes).first_node == first
