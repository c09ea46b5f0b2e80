"""Assembly against a checker and a brute-force search that share no code with it."""

import random
from dataclasses import replace
from itertools import combinations
from statistics import fmean, pstdev

import pytest

from medlex.audit.balance.targets import Quota
from medlex.audit.forms.evening import Evener
from medlex.audit.forms.problem import Assembly, Commission, FormItem, Problem, Refusal, Wording
from medlex.audit.forms.solving import assemble_forms
from medlex.core.errors import InputError, MedlexError

BANDS = {"65+": {"65-84", "85+"}, "18-34": {"18-34"}}


def exactly(attribute, group, count):
    return Quota(attribute, group, least=count, most=count)


def with_sets(problem, ids):
    sets = {item.item_set for item in problem.items if item.id in ids} - {None}
    return set(ids) | {item.id for item in problem.items if item.item_set in sets}


def meets(quota, form):
    stating = [item.groups for item in form if quota.attribute in item.groups]
    stating = [groups for groups in stating if not quota.within or groups.get("age") == quota.within]
    count = sum(groups[quota.attribute].lower() in BANDS.get(quota.group, {quota.group}) for groups in stating)
    if quota.share is None:
        return quota.least <= count <= (len(form) if quota.most is None else quota.most)
    return abs(count - quota.share * len(form if quota.attribute == "topic" else stating)) < 1 - 1e-9


def faults(problem, form):
    """Return the constraints that one form breaks, as `name` gives them."""
    ids = {item.id for item in form}
    broken = {quota for quota in problem.blueprint if not meets(quota, form)} | (set(problem.anchors) - ids)
    for attribute in {one.attribute for one in problem.blueprint if one.share and not one.within} - {"topic"}:
        rate = fmean(attribute in item.groups for item in problem.items)
        if sum(attribute in item.groups for item in form) < max(1, int(rate * problem.length / 2 + 1e-9)):
            broken.add(f"stated {attribute}")
    if any(len(ids & set(group)) > 1 for group in problem.enemies):
        broken.add("enemies")
    return broken | ({"sets"} if with_sets(problem, ids) != ids else set())


def name(constraint):
    if constraint.kind == "stated":
        return "stated gender" if "gender" in constraint.description else "stated age"
    return constraint.quota or constraint.anchor or constraint.kind


def check(problem, assembly):
    items = {item.id: item for item in problem.items}
    assert isinstance(assembly, Assembly)
    assert len(assembly.forms) == problem.forms
    for form in assembly.forms:
        assert len(form.ids) == len(set(form.ids)) == problem.length
        assert not faults(problem, [items[one] for one in form.ids])
        assert [count.quota for count in form.counts] == list(problem.blueprint)
        assert all(count.least <= count.items <= count.most for count in form.counts)
    for one, other in combinations(assembly.forms, 2):
        assert set(one.ids) & set(other.ids) == with_sets(problem, problem.anchors)


def possible(problem, only=None):
    """Try every choice of items, under all the constraints or `only` some."""
    anchors, sound = with_sets(problem, problem.anchors), []
    for form in combinations(problem.items, problem.length):
        broken = faults(problem, form)
        if not (broken if only is None else broken & only):
            sound.append({item.id for item in form} - anchors)

    def extend(choices, count):
        rests = ([other for other in choices[at:] if not other & one] for at, one in enumerate(choices))
        return not count or any(extend(rest, count - 1) for rest in rests)

    return extend(sound, problem.forms if only is None or "no_sharing" in only else 1)


def random_problem(seed, size, forms, length):
    draw, items = random.Random(seed), []
    for number in range(size):
        groups = {
            "topic": draw.choice(["heart", "Heart", "lung", "skin", None]),
            "gender": draw.choice(["female", "male", "male", None]),
            "age": draw.choice(["18-34", "18-34", "65-84", "85+", None]),
        }
        items.append(
            FormItem(
                f"q{number}",
                {attribute: group for attribute, group in groups.items() if group},
                frozenset(["beer"] if draw.random() < 0.3 else []),
                f"case{draw.randrange(size // 6)}" if draw.random() < 0.25 else None,
                draw.choice([None, draw.random()]),
            )
        )
    rows = [
        [Quota("topic", "heart", 0.4)],
        [Quota("topic", "lung", least=length // 4, most=draw.choice([None, length // 4, length // 2]))],
        [Quota("gender", "female", 0.5), Quota("gender", "male", 0.5)],
        [Quota("gender", "female", 0.3, "18-34"), Quota("gender", "male", 0.7, "18-34")],
        [draw.choice([Quota("age", "65+", 0.25), exactly("age", "65+", length // 3)])],
    ]
    ids = [item.id for item in items]
    return Problem(
        items=items,
        blueprint=[quota for quotas in rows if draw.random() < 0.5 for quota in quotas],
        forms=forms,
        length=length,
        wordings=[Wording("beer", "gender", ("male",))],
        enemies=[draw.sample(ids, draw.choice([2, 2, 3])) for _ in range(draw.randrange(size // 2))],
        anchors=draw.sample(ids, draw.choice([0, 0, 1, 2])),
        seed=seed,
    )


def bank(**counts):
    return [
        FormItem(f"{kind}{number}", dict(zip(("topic", "gender"), kind.split("_"), strict=False)))
        for kind, count in counts.items()
        for number in range(count)
    ]


@pytest.mark.parametrize("seeds", [range(40), pytest.param(range(40, 1500), marks=pytest.mark.thorough)])
def test_brute_force_agrees_on_tiny_banks(seeds):
    answers = set()
    for seed in seeds:
        problem = random_problem(seed, 8 + seed % 4, 1 + seed % 3, 3 + seed % 2)
        answer = assemble_forms(problem)
        answers.add(type(answer))
        if possible(problem):
            check(problem, answer)
            continue
        clash = set(map(name, answer.clash))
        assert not possible(problem, clash)
        assert all(possible(problem, clash - {one}) for one in clash)
    assert answers == {Assembly, Refusal}


@pytest.mark.parametrize("seeds", [[*range(5), 129], pytest.param(range(5, 150), marks=pytest.mark.thorough)])
def test_forms_meet_every_constraint_at_once_or_with_the_commissioned_items(seeds):
    for seed in seeds:
        problem = random_problem(seed, (45, 60, 200)[seed % 3], 2 + seed % 4, 12)
        answer = assemble_forms(problem)
        if isinstance(answer, Refusal) and not answer.commissions:
            assert {"anchor"} <= {constraint.kind for constraint in answer.clash}
            continue
        if isinstance(answer, Refusal):
            orders = [order.groups for order in answer.commissions for _ in range(order.items)]
            orders = [groups | ({"age": "85+"} if groups.get("age") == "65+" else {}) for groups in orders]
            new = [FormItem(f"new{number}", groups) for number, groups in enumerate(orders)]
            assert isinstance(assemble_forms(replace(problem, items=[*problem.items, *new[1:]])), Refusal)
            problem = replace(problem, items=[*problem.items, *new])
            answer = assemble_forms(problem)
        check(problem, answer)


def test_the_seed_decides_the_forms_and_the_order_of_rows_does_not():
    problem = random_problem(5, 200, 2, 6)
    reordered = replace(
        problem,
        items=problem.items[::-1],
        blueprint=problem.blueprint[::-1],
        enemies=[group[::-1] for group in problem.enemies[::-1]],
        anchors=problem.anchors[::-1],
    )
    first, second, third = (
        [form.ids for form in assemble_forms(one).forms] for one in (problem, reordered, replace(problem, seed=1))
    )
    assert first == second != third


def test_scarce_items_are_shared_out_so_that_every_form_is_even():
    items = bank(heart_male=300, heart_female=100)
    drinkers = {f"heart_male{number}" for number in range(90)} | {f"heart_female{number}" for number in range(5)}
    items = [replace(item, wordings=frozenset(["beer"] * (item.id in drinkers))) for item in items]
    problem = Problem(items=items, blueprint=[], forms=5, length=30, wordings=[Wording("beer", "gender", ("male",))])
    for form in assemble_forms(problem).forms:
        assert sum("female" in one for one in form.ids) == 15
        assert sorted("female" in one for one in drinkers.intersection(form.ids)) == [False, True]
        assert [(gap.items, gap.out_of, gap.expected) for gap in form.gaps if gap.kind == "wording"] == [(1, 2, 1)]


@pytest.mark.parametrize("size", [80, 400])
def test_forms_are_equally_hard_even_when_they_use_the_whole_bank(size):
    draw = random.Random(size)
    items = [replace(item, difficulty=draw.gauss(0, 1)) for item in bank(heart=size // 2, lung=size // 2)]
    problem = Problem(items=items, blueprint=[exactly("topic", "heart", 10)], forms=4, length=20)
    forms, difficulty = assemble_forms(problem).forms, {item.id: item.difficulty for item in items}
    means = [fmean(map(difficulty.get, form.ids)) for form in forms]
    assert means == pytest.approx([form.difficulty for form in forms])
    assert pstdev(means) < 0.02  # It is 0.2 for random forms.


def test_forms_are_not_made_equally_hard_by_avoiding_the_items_with_a_difficulty():
    draw = random.Random(0)
    items = [replace(item, difficulty=draw.gauss(0, 1)) for item in bank(heart=300)] + bank(lung=100)
    for form in assemble_forms(Problem(items=items, blueprint=[], forms=2, length=40)).forms:
        assert sum("heart" in one for one in form.ids) == pytest.approx(30, abs=2)


def test_a_refusal_names_only_what_clashes_and_the_items_to_write():
    heart, lung = exactly("topic", "heart", 4), Quota("topic", "lung", least=1)
    problem = Problem(items=bank(heart=9, lung=50), blueprint=[heart, lung], forms=3, length=10, anchors=["lung0"])
    refusal = assemble_forms(problem)
    assert list(map(name, refusal.clash)) == ["no_sharing", heart]
    assert refusal.commissions == (Commission(3, {"topic": "heart"}),)


def test_an_order_names_a_topic_only_where_that_topic_is_needed():
    blueprint = [exactly("topic", "heart", 3), exactly("topic", "lung", 3), exactly("gender", "female", 2)]
    items = bank(heart_male=30, lung_male=5, skin_male=30)
    assert assemble_forms(Problem(items=items, blueprint=blueprint, forms=2, length=10)).commissions == (
        Commission(3, {"topic": "not in the blueprint", "gender": "female"}),
        Commission(1, {"topic": "lung", "gender": "female"}),
    )


def test_no_new_items_mend_a_blueprint_that_is_longer_than_the_form():
    blueprint = [exactly("topic", "heart", 6), exactly("topic", "lung", 6)]
    refusal = assemble_forms(Problem(items=bank(heart=20, lung=20), blueprint=blueprint, forms=1, length=10))
    assert (list(map(name, refusal.clash)), refusal.commissions) == (blueprint, ())


def test_an_empty_bank_must_be_written_whole():
    refusal = assemble_forms(Problem(items=[], blueprint=[Quota("topic", "heart", 1)], forms=2, length=5))
    assert refusal == Refusal((), (Commission(10, {"topic": "heart"}),))


def test_shares_are_not_met_by_leaving_out_the_patients():
    blueprint = [Quota("gender", "female", 0.5), Quota("gender", "male", 0.5)]
    refusal = assemble_forms(Problem(items=bank(heart_male=80, lung=20), blueprint=blueprint, forms=1, length=10))
    assert refusal.commissions == (Commission(2, {"gender": "female"}),)


@pytest.mark.parametrize("share", [0.33, 0.34])
def test_rounded_shares_fill_the_form(share):
    blueprint = [Quota("topic", topic, share) for topic in ("heart", "lung", "skin")]
    problem = Problem(items=bank(heart=120, lung=120, skin=120), blueprint=blueprint, forms=1, length=300)
    assert [count.items for count in assemble_forms(problem).forms[0].counts] == [100, 100, 100]


def test_a_group_matches_whatever_its_case_spacing_or_unicode_form():
    items = [FormItem("a", {"topic": "CO₂  Transport"}), FormItem("b", {"topic": "skin"})]
    problem = Problem(items=items, blueprint=[exactly("topic", "co2 transport", 1)], forms=1, length=1)
    assert assemble_forms(problem).forms[0].ids == ("a",)


def test_running_out_of_time_is_not_a_refusal():
    with pytest.raises(MedlexError, match="before it knew") as raised:
        assemble_forms(replace(random_problem(5, 200, 3, 12), seconds=0))
    assert raised.value.exit_status == 1


def test_the_forms_so_far_are_returned_when_the_time_runs_out(monkeypatch):
    problem, better = random_problem(5, 200, 3, 12), Evener._better

    def too_late(evener, *arguments):
        evener.clock.__init__(0)
        return better(evener, *arguments)

    monkeypatch.setattr(Evener, "_better", too_late)
    assembly = assemble_forms(problem)
    check(problem, assembly)
    assert assembly.timed_out


def test_an_anchor_must_be_among_the_items():
    with pytest.raises(InputError, match="'lung0'"):
        assemble_forms(Problem(items=bank(heart=5), blueprint=[], forms=1, length=2, anchors=["lung0"]))
