"""What the helpers share: requests to the host, arguments, and output that says when it is cut.

A helper's time is mostly Python's start, and importing `json`, `socket`, `subprocess` or `argparse`
would double it. So this uses the C modules beneath them.
"""

import _json
import _socket
import posix
import sys

OUTPUT_BYTES = 12_000


class _JsonOptions:
    strict, object_hook, object_pairs_hook = True, None, None
    parse_int, parse_float, parse_constant = int, float, float


def ask(do, **fields):
    """Send one request (see docs/kit.md) and return the reply. Exits if the host refuses."""
    quote = _json.encode_basestring_ascii
    encode = _json.make_encoder(None, str, quote, None, ":", ",", False, False, False)
    host = _socket.socket(_socket.AF_UNIX)
    host.connect(posix.environ[b"RUNBOOK_SOCKET"])
    host.sendall("".join(encode({"do": do, **fields}, 0)).encode() + b"\n")
    received = bytearray()
    while not received.endswith(b"\n") and (data := host.recv(1 << 20)):
        received += data
    host.close()
    reply = _json.make_scanner(_JsonOptions)(received.decode(), 0)[0]
    if list(reply) == ["error"]:
        sys.exit(reply["error"])
    return reply


def ask_each(do, citations, **fields):
    """A reply for each citation. A wrong one costs only itself, and the exit status."""
    refusals = []
    for citation in citations:
        try:
            yield ask(do, citation=citation, **fields)
        except SystemExit as refusal:
            refusals.append(refusal.code)
    if refusals:
        sys.stdout.flush()
        sys.exit("\n".join(refusals))


def output_of(command, folder):
    """Its standard output and exit status. Its errors go to ours."""
    posix.chdir(folder)
    reader, writer = posix.pipe()
    to_pipe = [(posix.POSIX_SPAWN_DUP2, writer, 1)]
    try:
        process = posix.posix_spawnp(command[0], command, posix.environ, file_actions=to_pipe)
    finally:
        posix.close(writer)
    with open(reader, "rb") as pipe:  # noqa: PTH123
        return pipe.read(), posix.waitstatus_to_exitcode(posix.waitpid(process, 0)[1])


def arguments(usage, **defaults):
    """The plain arguments, and each `--option`, which takes the type of its default."""
    plain, options, rest = [], dict(defaults), iter(sys.argv[1:])
    for argument in rest:
        name, equals, value = argument[2:].partition("=")
        if not argument.startswith("--"):
            plain.append(argument)
        elif not name:
            plain += rest
        elif name not in defaults:
            sys.exit(usage)
        elif defaults[name] is False:
            options[name] = True
        else:
            try:
                options[name] = type(defaults[name])(value if equals else next(rest))
            except (StopIteration, ValueError):
                sys.exit(usage)
    return plain, options


def show(lines, advice):
    room = OUTPUT_BYTES
    for number, line in enumerate(lines):
        if (room := room - len(line.encode(errors="replace")) - 1) < 0:
            lines = [*lines[:number], f"[cut: {len(lines) - number} more lines; {advice}]"]
            break
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode(errors="replace"))
