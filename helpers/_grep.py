"""Regexes over the trajectories' files, in which each line starts with `STATE:LINE|`."""

import sys

from _host import output_of

FOLDER = "/workspace/trajectories"
REQUEST_CHARACTERS = 1_000_000
# Where a line's own text starts: after its place, its indent, and a prompt or a line number.
START = r"(?:^\d+:\d+\| *(?:\$ |\d+[→\t] *)?)"


def grep(pattern, file, most):
    """The first lines that match in each file, or only in that one."""
    boundary = r"(?-u:\b)" if pattern.isascii() else r"\b"
    options = ["-H", f"-m{most}", f"./{file}"]
    return _matching(options, _on_text(pattern, boundary), _on_text(pattern, r"\b"))


def places_in(output):
    """For each file, `STATE:LINE` of its matches."""
    found = {}
    for line in output.split(b"\n"):
        name, _, place = line[2 : line.find(b"|")].partition(b":")
        if place[:1].isdigit():
            found.setdefault(name, []).append(place)
    return found


def in_thought(pattern, output, file, state):
    """The part of a state's thought around its first match, unless its header matched."""
    place = f"./{file}:{state}:0|".encode()
    if not output.startswith(place + b"thought: ", output.find(place)):
        return ""
    whole = rf"^{state}:0\|thought: .*?(?:{pattern}).{{0,50}}"
    found = _matching(["-o", f"./{file}"], whole, whole)
    return found.decode(errors="replace").rstrip("\n").partition("|thought: ")[2][-200:]


def _matching(options, for_ripgrep, for_grep):
    try:
        output, status = output_of(["rg", "-aiN", *options, "-e", for_ripgrep], FOLDER)
    except FileNotFoundError:
        output, status = output_of(["grep", "-airP", *options, "-e", for_grep], FOLDER)
    if status not in (0, 1):
        sys.exit(1)
    return output


def fitted(matches, most):
    """As many of each file's matches as one request holds, and how many that is."""
    while True:
        lines, room = {}, REQUEST_CHARACTERS
        for file, places in sorted(matches.items()):
            text = b" ".join(places[:most]).decode(errors="replace")
            if (room := room - len(file) - len(text) - 6) >= 0:
                lines[file.decode()] = text
        if room >= 0 or most == 1:
            return lines, most
        most //= 2


def _on_text(pattern, quick_boundary):
    """The pattern, rewritten to pass over each line's place."""
    flags, end, rest = pattern.partition(")")
    if not (flags.startswith("(?") and flags[2:].replace("-", "").isalpha()):
        flags, end, rest = "", "", pattern
    branches, depth = [[]], 0
    for token in _tokens(rest):
        depth += (token == "(") - (token == ")")
        if token == "|" and not depth:
            branches.append([])
        else:
            branches[-1].append(START if token in ("^", r"\A") else token)
    return flags + end + "|".join(_guarded(tokens, quick_boundary) for tokens in branches)


def _guarded(tokens, quick_boundary):
    """A place has no letters, so a branch that starts with one needs no guard."""
    first, second, *_ = [token for token in tokens if token != r"\b"] + ["", ""]
    if START in tokens or (first.isalpha() and second not in ("?", "*", "{")):
        return "".join(tokens)
    # Behind the guard, ripgrep takes a hundred times as long with Unicode's word boundary.
    return r"\|.*(?:" + "".join(quick_boundary if t == r"\b" else t for t in tokens) + ")"


def _tokens(pattern):
    """Each character, escape or [class]."""
    characters = iter(pattern)
    for token in characters:
        if token == "\\":
            token += next(characters, "")
        elif token == "[":
            for character in characters:
                is_end = character == "]" and token not in ("[", "[^")
                token += character + (next(characters, "") if character == "\\" else "")
                if is_end and not (token.endswith(":]") and "[:" in token[1:]):
                    break
        yield token
