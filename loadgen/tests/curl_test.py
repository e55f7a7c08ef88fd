"""A pasted command sends what curl sends. Requests are generated and written as each tool writes them.
curl itself runs the words, and loadgen reads the text. For a Unix shell, bash splits that text too."""

import itertools
import os
import random
import re
import subprocess

from harness import OK, loadgen, main, scratch, scripted

CASES = int(os.environ.get("CURL_CASES", 25))
PIECES = ["a", "Z9", " ", "'", '"', "\\", "$HOME", "`", "!", "&", "%41", "%", "^", "|", "<>", ";", "=", "é",
          "日本", "{}", "[1]", "#", "@", "(x)", "*", "\\n", ",", "+"]
IN_URL = ["a", "%20", "%C3%A9", "[x]", "[1-2]", "{a,b}", "|", "^", "'", "$", "(", "*", "!", "~", ";", "+",
          "="]


def text(chance, pieces, most=6):
    return "".join(chance.choices(pieces, k=chance.randint(1, most)))


def generate(chance, origin):
    """A request as a browser has it: (method, URL, headers, body)."""
    url = f"{origin}/{text(chance, IN_URL)}" + chance.choice(["", "/../b", "/."])
    if chance.random() < 0.7:
        url += f"?q={text(chance, IN_URL)}&filter[status]=open"
    headers = [(f"X-{number}", text(chance, PIECES).strip() if chance.random() < 0.8 else "")
               for number in range(chance.randint(0, 3))]
    headers += chance.sample([("Cookie", "a=1; b=$x"), ("Accept", "text/html"), ("User-Agent", "Mozilla/5.0"),
                              ("Accept-Encoding", "gzip, br"), ("If-None-Match", 'W/"1"')], 2)
    method = chance.choice(["GET", "GET", "POST", "POST", "PUT", "PATCH", "DELETE"])
    body = None
    if method != "GET" and chance.random() < 0.8:
        body = "x" + text(chance, PIECES + ["\n", "\t"], 12)
        headers += chance.choice([[], [("Content-Type", "application/json")]])
    return method, url, headers, body


def escape_globs(url):
    return re.sub(r"[][{}]", r"\\\g<0>", url)


def header_words(option, headers):
    return [[option, f"{name}: {value}" if value else f"{name};"] for name, value in headers]


# Each tool gives the lines of its command, as lists of words.
def chrome(_, method, url, headers, body):
    lines = [[escape_globs(url)]]
    if method != ("GET" if body is None else "POST"):
        lines.append(["-X", method])
    lines += header_words("-H", [header for header in headers if header[0] != "Cookie"])
    lines += [["-b", value] for name, value in headers if name == "Cookie"]
    return lines + ([] if body is None else [["--data-raw", body]]) + [["--insecure"]]


def firefox(_, method, url, headers, body):
    return [[url], ["--globoff"], ["--compressed"], ["-X", method], *header_words("-H", headers),
            *([] if body is None else [["--data-raw", body]])]


def safari(_, method, url, headers, body):
    return [[escape_globs(url)], ["-X", method], *header_words("-H", headers),
            *([] if body is None else [["--data-binary", body]])]


def postman(chance, method, url, headers, body):
    headers = [header for header in headers if header[0] != "Content-Type"]
    lines = [["--location", "--globoff", "--request", method, url], *header_words("--header", headers)]
    if body is None:
        return lines
    in_quotes = body.replace("\\", "\\\\").replace('"', '\\"')
    return lines + chance.choice([
        [["--data", body]],
        [["--data-urlencode", f"a={body}"], ["--data-urlencode", "b%20c=d e"]],
        [["--form", f'a="{in_quotes}"'], ["--form", 'f=@"photo.png"'],
         ["--form", 'j="{}";type=application/json'], ["--form", 'g=@"notes"']],
        [["--data-binary", "@notes"]]])


def by_hand(chance, _, url, headers, body):
    options = [["-u", "me:p@ss w"], ["-A", "agent"], ["-A", ""], ["-e", "http://a/"], ["-H", "Accept:"],
               ["-H", "@headers"], ["--path-as-is"], ["-b", "c=3"], ["-sS"], ["-XPUT"]]
    bodies = [[["-d", "@notes"], ["-d", "b=2"]], [["-G"], ["--data-urlencode", f"q={body}"]], [["-I"]],
              [["--json", "{"], ["--json", "}"]], [["--data-urlencode", "n@notes"]], [["-d", ""]],
              [["-F", "a=plain text"], ["-F", "t=<notes"], ["-F", "u=@notes;filename=x.txt"]],
              [["--form-string", f"a=@{body}"]], [["--oauth2-bearer", "token"]]]
    lines = chance.sample(options, 3) + chance.choice(bodies)
    if ["--oauth2-bearer", "token"] in lines:
        lines = [line for line in lines if line[0] != "-u"]
    if ["-G"] in lines:  # With it, curl 7.88 forgets --path-as-is.
        lines = [line for line in lines if line != ["--path-as-is"]]
    return [["--url", escape_globs(url)], *lines,
            *header_words("-H", [header for header in headers if header[0] != "Content-Type"])]


def single_quotes(word):
    return "'" + word.replace("'", "'\\''") + "'"


def ansi_c_quotes(word):
    if not re.search(r"[^\x20-\x7e]|['!]", word):
        return f"'{word}'"
    escaped = word.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
    return "$'" + re.sub(r"[^\x20-\x7e]|!", lambda found: f"\\u{ord(found[0]):04x}", escaped) + "'"


def double_quotes(word):
    return '"' + re.sub(r'["\\$`]', r"\\\g<0>", word) + '"'


def for_c_runtime(word, quote):
    """Backslashes double only before a quote, the closing one included."""
    return re.sub(r'(\\*)("|\Z)', lambda found: found[1] * 2 + (found[2] and quote), word)


def carets(word):
    escaped = re.sub(r"[^\w\s:=+~'/.,?;()*`-]", r"^\g<0>", for_c_runtime(word, '\\"'))
    return '^"' + re.sub(r"%(?=\w)", "%^", escaped).replace("\n", "^\n\n") + '^"'


def doubled_quotes(word):
    parts = [for_c_runtime(line, '""') for line in word.split("\n")]
    return '"' + '"^\n\n"'.join(parts) + '"'


def powershell_quotes(word):
    return "'" + word.replace("'", "''") + "'"


def command(lines, quote, joint, program):
    quoted = (" ".join(word if re.fullmatch(r"-[-\w]+", word) else quote(word) for word in line)
              for line in lines)
    return f"{program} " + joint.join(quoted)


def essence(request):
    """All but the order of headers, the client's own name, the boundary, a length of 0 and escapes' case."""
    if boundary := re.search(rb"boundary=(\S+)", request):
        request = request.replace(boundary[1], b"BOUNDARY")
    head, _, body = request.partition(b"\r\n\r\n")
    first, *lines = head.split(b"\r\n")
    headers = sorted((name.lower(), value.strip()) for name, value in (line.split(b":", 1) for line in lines))
    ignored = rb"user-agent (curl/.*|eleventh-loadgen)|content-length 0"
    headers = [(name, re.sub(rb"; ?", b"; ", value) if name == b"cookie" else value)
               for name, value in headers]
    first = re.sub(rb"%[0-9a-f]{2}", lambda escape: escape[0].upper(), first)
    return first, [header for header in headers if not re.fullmatch(ignored, b" ".join(header))], body


def check(tool, quote, joint, in_bash=False, program="curl"):
    seen = []
    missing = OK.replace(b"200", b"404")
    with scripted(lambda sent, peer: seen.append(sent) or peer.sendall(missing)) as url, scratch() as folder:
        (folder / "photo.png").write_bytes(bytes(range(256)))
        (folder / "notes").write_bytes(b"one & two\r\nthree\n")
        (folder / "headers").write_bytes(b"X-File: 1\r\nX-Other: 2\n")
        environment = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "CURL_HOME": str(folder)}
        for seed in range(CASES):
            chance = random.Random(f"{tool.__name__} {quote.__name__} {seed}")
            lines = tool(chance, *generate(chance, url))
            pasted = command(lines, quote, joint, program)
            seen.clear()
            real = ["bash", "-c", pasted] if in_bash else ["curl", *itertools.chain(*lines)]
            subprocess.run(real, cwd=folder, env=environment, check=True, capture_output=True, timeout=60)
            # The 404 stops loadgen after its trial request.
            finished = loadgen("run", "--curl", "-", input=pasted, cwd=folder)
            assert len(seen) == 2, (pasted, finished.stdout, finished.stderr)
            assert essence(seen[1]) == essence(seen[0]), f"{pasted}\ncurl:    {seen[0]}\nloadgen: {seen[1]}"


def test_chrome():
    check(chrome, ansi_c_quotes, " \\\n  ", in_bash=True)
    check(chrome, carets, " ^\r\n  ")


def test_firefox():
    check(firefox, ansi_c_quotes, " ", in_bash=True)
    check(firefox, carets, " ^\n  ", program="curl.exe")
    check(firefox, doubled_quotes, " ^\n  ")


def test_safari():
    check(safari, ansi_c_quotes, " \\\n", in_bash=True)


def test_postman():
    check(postman, single_quotes, " \\\n", in_bash=True)
    check(postman, double_quotes, " \\\n", in_bash=True)
    check(postman, single_quotes, " ^\n")
    check(postman, single_quotes, " `\n")


def test_written_by_hand_or_copied_from_a_page():
    check(by_hand, single_quotes, " ", in_bash=True)
    check(by_hand, single_quotes, "\u00a0\\ \r\n\u00a0\u00a0")
    check(by_hand, powershell_quotes, " `\n  ", program="curl.exe")


main()
