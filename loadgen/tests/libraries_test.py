"""The ready scenarios, HTTP/2 and gRPC, on the real servers that Debian has."""

from harness import expect, faulty, main, report, scratch
from servers import DJANGO_LOGIN, certificate, django, grpc, nginx, python_server, refusal, succeeds


def test_the_login_form_of_django():
    with django(10) as url:
        succeeds(url + "/accounts/profile/", *DJANGO_LOGIN, "--expect", "^ada$")
        succeeds(url + "/events", *DJANGO_LOGIN, "--expect", "^hello ada$")
        assert "--scenario" in refusal(url + "/events")
        cause = refusal(url + "/events", *DJANGO_LOGIN, "--set", "password=not-the-one")
    assert "step 2: HTTP 200" in cause and "wrong password" in cause and "not-the-one" not in cause


def test_each_user_gets_a_token_of_their_own_from_oauthlib():
    with python_server("oauth_token") as url:
        succeeds(url + "/orders/user{{user}}", "--scenario", "bearer-token", users=3)
        cause = refusal(url + "/orders/user1", "--scenario", "bearer-token", "--set", "password=wrong")
    assert "step 1: HTTP 400" in cause and "invalid_grant" in cause


def test_python_socketio():
    with python_server("socket_io", 10) as url:
        succeeds(url, "--scenario", "socket-io", "--expect", '^42."price"')
        cause = refusal(url, "--scenario", "socket-io", "--set", 'auth={"token": "revoked"}')
    assert "step 2" in cause and "rejected" in cause


def test_http2_with_nginx_retiring_its_connections():
    files = [("small", b"ok"), ("large", bytes(3_000_000))]
    with nginx("http2", "keepalive_requests 7; http2_max_concurrent_streams 3;", files) as host:
        found = succeeds(f"http://{host}/small", "--http2", "-H", "Connection: keep-alive", users=5)
        expect(found, stream_limit=3, http2=True)
        assert found["body_bytes"] >= 2 * found["ok"] > 14
        expect(succeeds(f"http://{host}/small", "--http2", "--streams", 2, users=5), stream_limit=None)
        found = succeeds(f"http://{host}/large", "--http2")
        assert found["body_bytes"] >= 3_000_000 * found["ok"]
        assert "not found" in refusal(f"http://{host}/missing", "--http2")
        assert "add --http2" in refusal(f"http://{host}/small")


def test_http2_by_alpn_with_an_upload_and_a_stream():
    with certificate() as (public, key), faulty() as upstream, scratch() as folder:
        (folder / "upload").write_bytes(bytes(300_000))
        tls = f'ssl_certificate "{public}"; ssl_certificate_key "{key}";'
        routes = f"proxy_buffering off; location /hold {{ proxy_pass {upstream}; }}"
        routes += "location / { return 200; }"
        with nginx("ssl http2", tls + routes) as host:
            url = "https://" + host.replace("127.0.0.1", "localhost")
            succeeds(url, "--http2", "--cacert", public, "--data", f"@{folder / 'upload'}")
            succeeds(url, "--cacert", public)
            found = report("run", url + "/hold-safe", "--http2", "-k", "-c", 5, "-d", "2s")
            expect(found, failed=0, unfinished=5, exit=0)
        for listen, scheme in (("ssl", "https"), ("", "http")):
            with nginx(listen, tls + routes) as host:
                assert "leave out --http2" in refusal(f"{scheme}://{host}", "--http2", "-k")


def test_grpc_status_decides_success():
    with grpc(4) as (service, call):
        succeeds(service + "Echo", *call, "--expect", "hello")
        found = succeeds(service + "Three", *call)
        assert 3 * found["ok"] <= found["streams"]["events"] <= 3 * found["started"]
        found = report("run", service + "Failing", *call, "-d", "1s")
        expect(found, ok=0, errors={"grpc-status RESOURCE_EXHAUSTED": found["failed"]}, exit=1)
        assert "no such method" in refusal(service + "Missing", *call)
        assert "--http2" in refusal(service + "Echo")
    with grpc(4, b"") as (service, call):
        found = report("run", service + "Echo", *call, "-d", "1s")
        expect(found, ok=0, errors={"grpc-status INVALID_ARGUMENT": found["failed"]}, exit=1)


main()
