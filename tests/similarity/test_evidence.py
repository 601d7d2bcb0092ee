"""Classes of made-up features, in which it is known what is common."""

import random

import pytest

from autograder.similarity.evidence import MAX_PARTNERS, Work, links


def answer(*name, size=25):
    return frozenset(hash(repr((*name, n))) for n in range(size))


def honest(seed):
    """Five answers, each one of three usual ways with a few choices of her own."""
    rng = random.Random(seed)
    return {
        (f"q{q}", "code"): answer(q, rng.randrange(3), size=15) | answer(q, seed, 0, size=10)
        for q in range(5)
    }


SOURCE = honest("source")


def pairs(answers, solution=None):
    works = [Work([each], frozenset([str(n)])) for n, each in enumerate(answers)]
    return {(each.a, each.b) for each in links(works + [Work([solution])] * bool(solution))}


@pytest.mark.parametrize("size", [2, 3, 10, 200])
def test_only_the_copy_is_listed_in_a_class_of_any_size(size):
    answers = [honest(n) for n in range(size)]
    assert not pairs(answers, SOURCE)
    assert pairs([answers[1], *answers[1:]], SOURCE) == {(0, 1)}


@pytest.mark.parametrize(("ring", "others"), [(5, 0), (8, 30), (40, 40)])
def test_a_ring_does_not_pass_for_common_practice(ring, others):
    padded = [{k: v | answer(n, k, size=1) for k, v in SOURCE.items()} for n in range(ring)]
    found = pairs(padded + [honest(n) for n in range(others)])
    assert {n for pair in found for n in pair} == set(range(ring))
    assert min(ring * (ring - 1) // 2, ring * 6) <= len(found) <= ring * MAX_PARTNERS


@pytest.mark.parametrize("size", [1, 2, 5, 100])
def test_short_answers_that_equal_the_solution_accuse_nobody(size):
    short = {(name, "code"): answer(name, size=14) for name in "ab"}
    assert not pairs([short] * size, short)
    assert not pairs([honest(n) | short for n in range(size)], SOURCE | short)


@pytest.mark.parametrize(("pasted", "others"), [(1, 0), (1, 50), (20, 20), (30, 0)])
def test_everyone_who_pasted_the_solution_is_listed(pasted, others):
    found = pairs([SOURCE] * pasted + [honest(n) for n in range(others)], SOURCE)
    assert {a for a, b in found if b == pasted + others} == set(range(pasted))


def test_a_whole_class_that_pads_the_solution_is_listed():
    padded = [{k: v | answer(n, k, size=3) for k, v in SOURCE.items()} for n in range(30)]
    assert {a for a, b in pairs(padded, SOURCE) if b == 30} == set(range(30))


def test_the_same_answer_counts_when_it_is_rare_and_not_when_it_is_common():
    shared = {("q0", "code"): answer("odd", size=70)}
    assert pairs([honest(n) | shared if n < 2 else honest(n) for n in range(40)]) == {(0, 1)}
    assert not pairs([honest(n) | shared if n < 15 else honest(n) for n in range(40)])


def test_a_shared_mistake_weighs_more_unless_many_make_it():
    def score(makers):
        works = [
            Work([honest(max(n, 1))], frozenset([str(n)]), {"q0": "Wrong."} if n < makers else {})
            for n in range(30)
        ]
        [link] = links(works)
        return link.score, {each.mistake for each in link.matches}

    assert score(2)[0] > score(0)[0] == score(15)[0]
    assert score(2)[1] == {"Wrong.", None}


def test_nothing_to_compare():
    assert pairs([]) == pairs([{}]) == pairs([{}, {}], honest(0)) == set()
