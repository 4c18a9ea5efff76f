"""Data in LME-V2's official layout, and scripted models that can play every role in a run."""

import io
import json
import lzma
import re
import shutil
import tarfile
from pathlib import Path

import runbook
from tests.support.scripted_model import Call, Say

DEMO = Path(runbook.__file__).parent / "demo"
PHRASES = "norm_phrase_set_match|lower=true|separators=,;"


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_haystacks(root, small, medium):
    for tier, haystacks in {"small": small, "medium": medium}.items():
        write_lines(root / "haystacks" / f"lme_v2_{tier}.json", [haystacks])


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as content:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            content.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def _question(id, domain, kind, text, answer, rule=PHRASES, image=None, **more):
    fields = {"id": f"secret-{id}", "domain": domain, "environment": "trac", "question_type": kind}
    return (
        fields | {"question": text, "image": image, "answer": answer, "eval_function": rule} | more
    )


def demo_data(root):
    """Five questions on the demo sample, whose screenshots are in an archive."""
    runs = read_lines(DEMO / "trajectories.jsonl")
    write_lines(root / "trajectories.jsonl", runs)
    shots = DEMO / "screenshots"
    files = {str(file.relative_to(shots)): file.read_bytes() for file in shots.glob("*/*")}
    (root / "trajectory_screenshots").mkdir()
    (root / "trajectory_screenshots/web_screenshots.tar.gz").write_bytes(archive(files))
    image = "question_screenshots/secret-gotcha.png"
    (root / image).parent.mkdir()
    shutil.copy(shots / "add-to-group/4.webp", root / image)

    def label(needle):
        states = [
            [run["id"], index]
            for run in runs
            for index, state in enumerate(run["states"])
            if needle in state["accessibility_tree"]
        ]
        return [{"needles": [needle], "states": states}]

    questions = [
        _question(
            *("static", "web", "static-environment"),
            "Which priorities can I choose from when I create a new ticket?",
            "blocker, trivial",
            evidence=label("blocker"),
        ),
        _question(
            *("dynamic", "web", "dynamic-environment"),
            "What happens to open tickets after I mark a milestone as completed?",
            "B",
            "mc_choice_match",
            evidence=label("on no page at all"),
        ),
        _question(
            *("flawed", "web", "static-environment-abs"),
            "What is the default of the new ticket form's Colour field?",
            "The form lacks such a field.",
            "llm_abstention_checker",
        ),
        _question(
            *("steps", "enterprise", "procedure"),
            "How do I close a ticket as a duplicate?",
            "resolve; submit",
            "norm_phrase_set_match_ordered|separators=;",
        ),
        _question(
            *("gotcha", "enterprise", "errors-gotchas"),
            "Why does adding an account to a permission group named QA fail?",
            "Capitals are kept for permissions.",
            "llm_gotchas_checker",
            image,
        ),
    ]
    write_lines(root / "questions.jsonl", questions)
    ids = [run["id"] for run in runs]
    medium = {question["id"]: ids[n : n + 5] for n, question in enumerate(questions)}
    write_haystacks(root, {question["id"]: ids for question in questions}, medium)
    return root


def shared_data(shared, root):
    """The shared web corpus. Small has a question's whole domain, and medium a part of it."""
    source = shared / "data/web"
    root.mkdir(parents=True, exist_ok=True)
    (root / "trajectories.jsonl").write_bytes(
        lzma.decompress((source / "trajectories.jsonl.xz").read_bytes())
    )
    shutil.copytree(source / "screenshots", root / "screenshots", copy_function=shutil.copyfile)
    shutil.copyfile(source / "questions.jsonl", root / "questions.jsonl")
    runs, questions = read_lines(root / "trajectories.jsonl"), read_lines(root / "questions.jsonl")
    small = {q["id"]: [r["id"] for r in runs if r["domain"] == q["domain"]] for q in questions}
    medium = {id: ids[n % 2 :: 2] for n, (id, ids) in enumerate(small.items())}
    write_haystacks(root, small, medium)
    return root


def oracle(root):
    """A reader that knows the gold, a judge that looks for it, and an agent that cites a state."""
    questions = sorted(read_lines(root / "questions.jsonl"), key=lambda q: -len(q["question"]))

    def script(request):
        role = request.body["model"].lower()
        if "reader" in role or "qwen" in role:
            text = request.user_text.rstrip()
            asked = next(q for q in questions if text.endswith(q["question"].strip()))
            return Say(f"I remember. \\boxed{{{asked['answer']}}}")
        if "judge" in role or "gpt" in role:
            label = any(request.user_text.count(q["answer"].strip()) > 2 for q in questions)
            return Say(json.dumps({"label": int(label), "reason": "scripted"}))
        return _memory(request)

    return script


def _memory(request):
    if not request.tool_names:
        queries = {"states": ["ticket form", "milestones"], "event": "submit", "note": "tickets"}
        return Say(json.dumps(queries) if '"states"' in request.user_text else "A written entry.")
    is_codex = "exec_command" in request.tool_names
    tool, argument = ("exec_command", "cmd") if is_codex else ("shell", "command")
    if tool in request.tool_names and not request.results:
        return Call(tool, {argument: "ls trajectories/* helpers/* manifests/* workflows/*"})
    shown = request.results[0] if request.results else request.user_text
    found = re.search(r"(?m)^(?:trajectories/|## run )([\w.-]+?)(?:\.txt|\.json| |$)", shown)
    spans = [{"trajectory_id": found[1], "start_state_index": 0}] if found else []
    submission = {"note": "The agent's note.", "spans": spans}
    if is_codex:
        return Call(tool, {argument: f"submit <<'END'\n{json.dumps(submission)}\nEND"})
    return Call("submit", submission)
