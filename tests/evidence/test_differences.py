from hypothesis import given
from hypothesis import strategies as st

from runbook.evidence.differences import differences

texts = st.lists(st.sampled_from("abcd"), max_size=12)


@given(texts, texts)
def test_what_did_not_change_is_the_same_on_both_sides(old, new):
    changes = differences(old, new)
    kept = [
        [line for place, line in enumerate(lines) if (sign, place) not in changes]
        for sign, lines in (("-", old), ("+", new))
    ]
    assert kept[0] == kept[1]


def test_long_texts_of_repeating_lines():
    old = [f"row {n % 150}" for n in range(60_000)]
    new = ["first", *old[1:-1], "last"]
    assert differences(old, new) == [("+", 0), ("-", 59_850), ("-", 59_999), ("+", 59_999)]
    swapped = [old[-1], *old[1:-1], old[0]]
    assert differences(old, swapped) == [("-", 0), ("+", 0), ("-", 59_999), ("+", 59_999)]
