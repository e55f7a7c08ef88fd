"""The ready scenarios and HTTP/2 on Node's server libraries. scripts/test-protocols.sh runs this."""

from harness import expect, main, report, scratch, serving, stall
from servers import PROTOCOLS, certificate, refusal, succeeds

MCP_OVER_SSE = """
[[step]]
url = ""
headers = { Accept = "text/event-stream" }
capture = { endpoint = { regex = '^(/.*)' } }

[[step]]
url = "{{endpoint}}"
body = '''{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
  "params": {"name": "watch", "_meta": {"progressToken": 1}}}'''

[[step]]
expect = 'notifications/progress'
"""


def node(*arguments):
    return serving("node", PROTOCOLS / "node_servers.js", *arguments)


def test_socket_io():
    with node("socketIo", 10) as url:
        for namespace in ("/", "/prices"):
            succeeds(url, "--scenario", "socket-io", "--set", f"namespace={namespace}")
        # A client that did not answer pings would be dropped after 5.3 s.
        expect(report("run", url, "--scenario", "socket-io", "-d", "7s", "-c", 2), failed=0, started=2)
        assert "not allowed" in refusal(url, "--scenario", "socket-io", "--set", 'auth={"token": "revoked"}')
        assert "Invalid namespace" in refusal(url, "--scenario", "socket-io", "--set", "namespace=/other")


def test_graphql_ws():
    with node("graphqlWs", 10) as url:
        succeeds(url, "--scenario", "graphql-ws", "-H", "Sec-WebSocket-Extensions: permessage-deflate")
        subscribe = (url, "--scenario", "graphql-ws", "--set")
        found = succeeds(*subscribe, 'query=subscription { events(note: "a", most: 3) }')
        assert 0 < 3 * found["ok"] <= found["streams"]["events"]
        expect(report("run", *subscribe, "query=subscription { missing }", "-d", "1s"), ok=0, exit=1)


def test_mcp_over_streamable_http():
    for options in ((), ("stateless",)):
        with node("mcp", 10, *options) as url:
            succeeds(url + "/mcp", "--scenario", "mcp", "--set", 'arguments={"text": "a"}')
            expect(report("run", url + "/mcp", "--scenario", "mcp", "-d", "1s"), ok=0, exit=1)


def test_a_post_is_answered_on_an_earlier_stream():
    with node("mcpOverSse", 10) as url, scratch() as folder:
        (folder / "sse.toml").write_text(MCP_OVER_SSE)
        succeeds(url + "/sse", "--scenario", folder / "sse.toml")


def test_http2():
    with node("nodeHttp2", 10, 4) as url:
        expect(succeeds(url, "--http2", users=6), stream_limit=4)
        assert "add --http2" in refusal(url)
    with certificate() as files, node("nodeHttp2", 10, 100, *files) as url:
        url = url.replace("http", "https")
        succeeds(url + "/events", "--http2", "-k")
        assert "add --http2" in refusal(url, "-k")


def test_stall_finds_the_cap_planted_in_each():
    for server, path, options in ((("socketIo", 11), "", ("--scenario", "socket-io")),
                                  (("graphqlWs", 8), "", ("--scenario", "graphql-ws")),
                                  (("mcp", 6), "/mcp", ("--scenario", "mcp", "--set", "tool=watch")),
                                  (("nodeHttp2", 13, 100), "/events", ("--http2",))):
        with node(*server) as url:
            expect(stall(url + path, *options), verdict="stall", cap=server[1])
    with node("nodeHttp2", 13, 4) as url:
        found = stall(url + "/events", "--http2")
    expect(found, verdict="stall", cap=4)
    expect(found["limit"], kind="connection")


main()
