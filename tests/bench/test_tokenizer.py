import json

import pytest
import tokenizers
from PIL import Image

from runbook.bench.records import Item
from runbook.bench.tokenizer import Tokenizer, image_tokens
from runbook.errors import UsageError


@pytest.fixture
def words(tmp_path):
    """A token for each word, saved with a truncation that must not apply."""
    made = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "word": 1}, unk_token="?"))
    made.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    cap = {"direction": "Right", "max_length": 3, "strategy": "LongestFirst", "stride": 0}
    saved = json.loads(made.to_str()) | {"truncation": cap}
    (tmp_path / "tokenizer.json").write_text(json.dumps(saved))
    return Tokenizer(str(tmp_path), "reader")


def test_the_context_is_the_longest_prefix_of_whole_items(words, tmp_path):
    Image.new("RGB", (1280, 704)).save(tmp_path / "shot.png")
    items = [Item("text", "word " * 10), Item("image", str(tmp_path / "shot.png"))]
    items += [Item("text", "word " * 100), Item("text", "word")]
    with_image = 5 + 10 + 40 * 22 + 2
    whole = with_image + 101
    assert words.fit(items, whole) == (4, whole, whole)
    assert words.fit(items, whole - 1) == (3, whole - 1, whole)
    assert words.fit(items, with_image + 99) == (2, with_image, whole)
    assert words.fit(items, 14) == (0, 0, whole)
    assert words.cut("word " * 10, 2) == "word word"


def test_images_are_scaled_into_the_processors_range():
    assert [image_tokens(8, 8), image_tokens(8192, 8192)] == [64 + 2, 16384 + 2]


def test_a_name_that_is_no_hub_model_is_estimated_and_a_bad_file_is_refused(tmp_path):
    assert Tokenizer.of("llama3:8b", None, "reader", "Qwen/Qwen3.5-9B").count("12345") == 2
    with pytest.raises(UsageError, match="--reader-tokenizer"):
        Tokenizer(str(tmp_path), "reader")
