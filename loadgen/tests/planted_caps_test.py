"""stall finds a cap behind a real login, Socket.IO server, HTTP/2 proxy and gRPC server."""

from harness import OK, expect, faulty, main, scratch, scripted, stall
from servers import DJANGO_LOGIN, django, grpc, nginx, python_server


def behind_nginx(upstream, streams):
    return nginx("http2", f"http2_max_concurrent_streams {streams}; proxy_buffering off;"
                          f"location / {{ proxy_pass {upstream}; }}")


def test_behind_the_login_of_django():
    with django(7) as url:
        expect(stall(url + "/events", *DJANGO_LOGIN), verdict="stall", cap=7, recovers=True)


def test_in_python_socketio():
    with python_server("socket_io", 9) as url:
        expect(stall(url, "--scenario", "socket-io"), verdict="stall", cap=9, recovers=True)


def test_a_limit_on_streams_is_told_from_the_services_own_cap():
    with faulty("--pool-size", 12) as upstream, behind_nginx(upstream, 5) as host:
        found = stall(f"http://{host}/hold", "--http2")
        expect(found, verdict="stall", cap=5)
        expect(found["limit"], kind="connection")
        found = stall(f"http://{host}/hold", "--http2", "--streams", 4)
        expect(found, verdict="stall", cap=12)
        assert found["limit"]["kind"] != "connection"


def test_the_threads_of_grpcio():
    with grpc(6) as (service, call):
        expect(stall(service + "Watch", *call), verdict="stall", cap=6)


def test_slow_readers_and_bursts_over_http2():
    with faulty("--pool-size", 4) as upstream, behind_nginx(upstream, 100) as host:
        expect(stall(f"http://{host}/export", "--http2", "--mode", "slow-read"), verdict="stall", cap=4)
    with nginx("http2", "return 200;") as host:
        expect(stall(f"http://{host}", "--http2", "--mode", "burst", "--max", 20), verdict="no_limit")


def test_a_probe_can_be_a_post():
    seen = []
    with scripted(lambda request, peer: seen.append(request) or peer.sendall(OK)) as url, scratch() as folder:
        (folder / "probe.toml").write_text('[[step]]\nurl = "/file"\nbody = "b=2"')
        stall(url, "--max", 2, "--probe", f"curl {url}/pasted -d a=1",
              "--control", f"@{folder / 'probe.toml'}")
    for start, body in ((b"POST /pasted ", b"a=1"), (b"POST /file ", b"b=2")):
        assert any(request.startswith(start) and request.endswith(body) for request in seen)


main(at_once=3)
