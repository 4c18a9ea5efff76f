import json
import lzma

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runbook.masking import MASK, mask, mask_json

# Fake keys are put together here, so that no scanner takes them for real ones.
NOISE = "q7Zr2Lm9Xc4Vb8Nt1Kd6Hs3Jw5Pf0GyA" * 4
KEYS = [
    "sk-" + NOISE[:48],
    "sk-" + "proj-" + NOISE[:20] + "_-" + NOISE,
    "sk-" + "ant-api03-" + NOISE[:95],
    "sk-" + "a" * 40,
    "gh" + "p_" + NOISE[:36],
    "github" + "_pat_" + NOISE[:22] + "_" + NOISE[:59],
    "gl" + "pat-" + NOISE[:20],
    "AK" + "IA" + NOISE[:16].upper(),
    "AI" + "za" + NOISE[:35],
    "ya" + "29." + NOISE,
    "xo" + "xb-123456789012-" + NOISE[:24],
    "sk" + "_live_" + NOISE[:24],
    "hf" + "_" + NOISE[:34],
    "npm" + "_" + NOISE[:36],
    "pypi" + "-AgEIcHlwaS5vcmc" + NOISE,
    "SG" + "." + NOISE[:22] + "." + NOISE[:43],
    "ey" + "JhbGciOiJIUzI1NiJ9.ey" + "JzdWIiOiIxIn0." + NOISE[:43],
]
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
LINES = [NOISE[:62] + "+/", NOISE[5:69], "Zm9v=="]

# «» marks what must go.
SECRETS = [
    "SOME_TOKEN=«value»",
    "export DB_PASSWORD=«swordfish» && make test",
    "TOKEN=«abc123» ./deploy.sh",
    "POSTGRES_PASSWORD=«mysecretpassword»\r\nPORT=5432",
    "docker run -e MYSQL_ROOT_PASSWORD=«root» mysql",
    "PGPASSWORD=«s3cr3t!» psql",
    "DB_PASS=«pässwörd»",
    "ADMIN_PASSWORD=«Xk9(2m#Pq]7z»",
    "ADMIN_PASSWORD=«123»",
    "ADMIN_PASSWORD=«yc(f=4c)k$uy»",
    "ADMIN_PASSWORD='«[x9#Lq!2»'",
    "ADMIN_PASSWORD='«CORRECT_HORSE»'",
    f"API_TOKEN=«-{NOISE[:30]}»",
    f"API_TOKEN=«{NOISE * 9}» next",
    f"AWS_SECRET_ACCESS_KEY=«{NOISE[:20]}/+{NOISE[:18]}»",
    f"aws_secret_access_key = «{NOISE[:20]}/+{NOISE[:18]}»",
    f"MAPS_KEY=«{NOISE[:20]}»",
    "SECRET_KEY_BASE=«0a1b2c3d4e5f»",
    "GITHUB_TOKEN=«123e4567-e89b-12d3-a456-426614174000»",
    "Set API_KEY=«abc123». Then run it.",
    "请设置 API_KEY=«abc123»，然后运行",
    "API_KEY=«abc123»; echo done",
    'password = "«correct horse battery staple»"',
    'password = "«a \\"quoted\\" word»"  # note',
    'secret = """«hunter2»"""',
    "connect(user='bob', password='«hunter2»')",
    'api_key: str = "«abc123»"',
    'apiKey := "«abc123»"',
    "'password' => '«hunter2»',",
    'os.environ["SERVICE_TOKEN"] = "«abc»"',
    '{"clientSecret":"«abc»","clientId":"web"}',
    f'{{"token": "«{NOISE[:16]}»"}}',
    f'"auth": "«{NOISE[:24]}==»"',
    f'api_key = "«{NOISE[:16]}»',
    "db:\n  password: «swordfish»\n  user: bob",
    "db:\n  password: «Swordfish»\n  user: bob",
    "db:\n  password: «my-db-pass»\n  user: bob",
    "db:\n  password: «supersecret»\n  user: bob",
    "db:\n  password: «password123»\n  user: bob",
    "  POSTGRES_PASSWORD: «my_secret_pw»\n",
    "    12→  password: «swordfish»\n",
    "Log in with password: «hunter2» and go on",
    "spring.datasource.password=«swordfish»",
    "[client]\npassword = «hunter2»",
    "Server=db;User Id=sa;Password=«swordfish»;Encrypt=true",
    f"//registry.example/:_authToken=«{NOISE[:30]}»",
    "<password>«hunter2»</password>",
    "login --password «hunter2» --user bob",
    "login --password «Swordfish» --user bob",
    "login --api-key=«abc» --token «abc123»",
    "login --db-password '«two words»'",
    '["login", "--password", "«hunter2»"]',
    "curl -s -u bob:«hunter2» https://host.example",
    "mysql -u root -p«hunter2» shop",
    "sshpass -p '«hunter2»' ssh host",
    "docker login -u bob -p «hunter2»",
    'curl -H "Authorization: Bearer «abc»" https://host.example',
    'curl -H "Authorization: Bearer «my-secret-token»" https://host.example',
    "authorization: basic «Ym9iOmh1bnRlcjI=»",
    "{'Authorization': 'token «abc123»'}",
    f"Authorization: «{NOISE[:20]}»",
    f"send it as Bearer «{NOISE[:20]}», please",
    f"X-Api-Key: «{NOISE[:20]}»",
    f"Cookie: theme=dark; sessionid=«{NOISE[:20]}»; lang=en",
    "postgres://bob:«hunter2»@db.example:5432/shop",
    "redis://:«p@ss:w0rd»@cache.example",
    "postgres://bob:«8Fn/VB3+0rID=»@db.example/shop",
    "SECRET_KEY=«^5c=c@$mh*!gs*&0-xw(isj^%1!xdam8»",
    'SECRET_KEY = "«$c$j#=p9uwhz!v!7cy5m-z#u7t»"',
    "db:\n  password: «VdQmsTKeWDqm»",
    "amqp://bob:«a,b#c»@queue.example",
    f"https://«{NOISE[:40]}»@git.example/repo.git",
    "https://host.example/a?access_token=«abc»&page=2",
    f"https://host.example/a?page=2&key=«{NOISE[:20]}»#top",
    f"https://host.example/a?X-Amz-Signature=«{NOISE[:64]}»",
    f"link 'Feed', url='http://host.example/a.atom?feed_token=«{NOISE[:20]}»'",
    f"https://hooks.slack.com/services/T01/B02/«{NOISE[:24]}»",
    f"key:\n«{BEGIN}\n{LINES[0]}\n{LINES[1]}\n{LINES[2]}\n{END}»\nnext",
    f"«{BEGIN}\r\nProc-Type: 4,ENCRYPTED\r\n\r\n{LINES[0]}\r\n{END}»",
    f"1→«{BEGIN}\n     2→{LINES[0]}\n     3→{END}»",
    f"«{BEGIN} {LINES[0]} {LINES[1]} {END}»",
    f"«{BEGIN}\n{LINES[0]}\n{LINES[1][:9]}»\n[output cut] and more",
    f"«{BEGIN}\n{LINES[0]}»\nThe rest was lost.",
    f"$ tail key.pem\n«{LINES[0]}\n{LINES[1]}\n{LINES[2]}\n{END}»",
    "«" + f"{BEGIN}\n{LINES[0]}\n{END}".replace("RSA ", "") + "»",
    "«" + f"{BEGIN}\n{LINES[0]}\n{END}".replace("RSA", "OPENSSH") + "»",
]

ORDINARY = [
    "token = lexer.next()",
    "token = tokens[0]",
    "token = self.token",
    'token = "identifier"',
    "password=password",
    "login(user=user, password=pw)",
    "login(\n    password=value\n)",
    "password = password1",
    "self.password = password or default",
    "SECRET_KEY=settings.SECRET_KEY",
    "SECRET_KEY = None",
    "def load(path, password=None):",
    "def sign(\n    private_key: Ed25519PrivateKey,\n):",
    'header["Authorization"] = "Basic " + encode(pair).decode("ascii")',
    'USER_PASSWD = "%s:%s" % pair',
    "API_KEY = API_KEY_DEFAULT",
    "MAX_TOKENS=4096",
    "PAD_TOKEN=0",
    "API_KEY=load_key(path)",
    "if SOME_TOKEN==other:",
    "token = getNextTokenFromInputStream",
    "secret = b64encode(sha256(x1))",
    "http://host.example:8080/pkg@1.2.3",
    'EOS_TOKEN = "</s>"',
    "API_KEY=$OTHER",
    'API_KEY="${OTHER:-}"',
    "API_KEY=$(cat key.txt)",
    "API_KEY=\nPORT=80",
    "API_KEY_ENV=OPENAI_API_KEY",
    'TOKEN = os.environ["TOKEN"]',
    'TOKEN=os.getenv("TOKEN")',
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "API_KEY=<your key>",
    "API_KEY=your-api-key-here",
    "API_KEY=sk-...",
    "API_KEY=xxxxxxxx",
    "PASSWORD=********",
    "PWD=/home/bob",
    "PRIVATE_KEY=~/.ssh/id_rsa",
    'password = ""',
    'if password == "x":',
    "def login(password: str, token: Optional[str] = None):",
    "class Login:\n    password: SecretStr\n    secret: bytes\n",
    ":param password: the user's password",
    "Password: must be 8 characters long",
    'input("Password: ") + input("Name: ")',
    'url = "?api_key=" + key + "&q=" + query',
    '{"password": "Password", "new_password": "Enter a new password."}',
    '{"has_password": "maybe", "max_tokens": 4096, "FAIL_TO_PASS": "test_a"}',
    "Bearer tokens are sent in a header.",
    'headers = {"Authorization": f"Bearer {token}"}',
    "Authorization: Bearer $TOKEN",
    "Authorization: Bearer <token>",
    "Authorization: Bearer YOUR_TOKEN",
    "Use the --password option, or --token TOKEN.",
    "login --password-stdin --password --verbose",
    'parser.add_argument("--password", "-p")',
    "mysql -u root -p shop",
    "postgres://user:${PASSWORD}@db.example",
    "http://host.example:8080/a@b and ssh://git@host.example:22/repo",
    "http://host.example:8080?mail=bob@host.example",
    "http://host.example/?key=name&code=US&token=",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    '"sessionId": "123e4567-e89b-12d3-a456-426614174000"',
    "[12] textbox 'Password', required\n\tStaticText 'Password:'\n\tlink 'Forgot it?'",
    "StaticText 'Confirm Password: ', clickable, url='http://host.example'",
    "task-management-for-distributed-teams sk-toggleable__label-arrow sk-estimator-id-12345678",
    f'text.startswith("{BEGIN}") and text.endswith("{END}")',
    f"-----BEGIN PUBLIC KEY-----\n{LINES[0]}\n-----END PUBLIC KEY-----",
]


def both_forms(example):
    pieces = example.replace("»", "«").split("«")
    return "".join(pieces), MASK.join(pieces[::2])


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:7])
@pytest.mark.parametrize("around", ["{}", "é 日本 {}.", "'{}'", "a\\n{}\\n", "\x1b[32m{}\x1b[0m"])
def test_known_key_shapes(key, around):
    assert mask(around.format(key)) == around.format(MASK)


@pytest.mark.parametrize("example", SECRETS)
def test_only_the_secret_goes(example):
    text, expected = both_forms(example)
    assert mask(text) == expected
    assert mask(expected) is expected


@pytest.mark.parametrize("example", SECRETS)
def test_secrets_go_from_escaped_tool_arguments(example):
    text, expected = (
        json.dumps({"command": f"cd app\n{form}"}, ensure_ascii=False)
        for form in both_forms(example)
    )
    assert mask(text) == expected


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays(text):
    assert mask(text) is text
    escaped = json.dumps({"command": f"cd app\n{text}"})
    assert mask(escaped) is escaped


def test_escaped_letters_do_not_end_a_secret():
    assert mask(json.dumps("DB_PASS=pässwörd")) == f'"DB_PASS={MASK}"'


WORDS = ["API_KEY", "password", "--token", "Bearer", "Authorization", "x://u:", "curl -u a:"]
FRAGMENTS = [*"\"'\\=: \n&@,()-é", *WORDS, "hunter2", BEGIN, END, MASK, LINES[0], *KEYS[:5]]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_masking_twice_changes_nothing(text):
    once = mask(text)
    assert mask(once) is once


def test_json_values_are_masked_by_content_and_by_name():
    value = {
        "api_key": "abc",
        "headers": {"Authorization": "Bearer abc", "X-Auth-Token": "abc"},
        "argv": ["login", "--password", "abc", "--user", "bob", KEYS[0]],
        "env": [{"name": "DB_PASSWORD", "value": "abc"}, {"name": "HOME", "value": "abc"}],
        "kept": {"token": "word", "password": "", "max_tokens": 5, "secret": None, "n": [1.5, []]},
    }
    original = json.dumps(value)
    assert mask_json(value) == {
        "api_key": MASK,
        "headers": {"Authorization": f"Bearer {MASK}", "X-Auth-Token": MASK},
        "argv": ["login", "--password", MASK, "--user", "bob", MASK],
        "env": [{"name": "DB_PASSWORD", "value": MASK}, {"name": "HOME", "value": "abc"}],
        "kept": value["kept"],
    }
    assert json.dumps(value) == original


def test_json_keys_that_are_secrets_keep_their_values_apart():
    assert mask_json({KEYS[0]: 1, KEYS[1]: 2}) == {MASK: 1, f"{MASK} 2": 2}


def test_escaped_blank_lines_after_a_keys_first_line():
    """Each could once be read in two ways, and all the combinations were tried."""
    text = (BEGIN + r"\\n" * 39 + " no key. ") * 1000
    assert mask(text) is text


def test_a_value_of_many_words_joined_by_underscores():
    """Judging it once took twice as long for each further word."""
    assert mask("DB_PASSWORD=" + "word_" * 39) == f"DB_PASSWORD={MASK}"
    assert mask("DB_PASSWORD=my_own-key_xxxx") == "DB_PASSWORD=my_own-key_xxxx"


def test_json_of_any_depth():
    value = KEYS[0]
    for _ in range(5000):
        value = {"a": [value]}
    masked = mask_json(value)
    for _ in range(5000):
        masked = masked["a"][0]
    assert masked == MASK


def test_real_web_pages_stay(shared):
    with lzma.open(shared / "data/web/trajectories.jsonl.xz") as lines:
        changed = [t["id"] for t in map(json.loads, lines) if mask_json(t) != t]
    assert changed == []
