import pytest

from folkmoot.answers import read_approval, read_pick, read_points, read_ranking, read_stance


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("I do not agree", False),
        ("Others may disagree, and I did too. [AGREE]", True),
        ("[AGREE] ... no, the sign is off. [DISAGREE]", False),
        ("[DISAGREE]\nMember 1 wrote [AGREE].", False),
        ("I must answer [AGREE] or [DISAGREE].", None),
        ("I DO NOT AGREE", False),
        ("I don't think I can agree.", False),
        ("I don't disagree.", True),
        ("No errors here, so I agree.", True),
        ("Agreed.", True),
        ("I agree with the method but disagree with the result.", False),
        ("I would agree if the units were fixed.", None),
        ("I'm not sure I agree.", None),
        ("Member 2 and Member 3 agree.", None),
        ('{"stance": "disagree", "why": "I agree only with step 1"}', False),
        ("No estoy de acuerdo.", False),
        ("Ich stimme dem Entwurf zu.", True),
        ("Je ne suis pas d'accord.", False),
        ("我不同意。", False),
        ("Final answer: 12", None),
    ],
)
def test_stance(reply, expected):
    assert read_stance(reply) is expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Candidate 1 gets 2 wrong.\nVote: 3", 3),
        ("1 2", None),
        ("Vote: Candidate #2 (it checks all 3 cases)", 2),
        ("Vote: 2\nFinal answer: 1", 2),
        ("Vote: 1, 2", None),
        ("Vote: 1 or 2", None),
        ("Vote: 0", None),
        ("Vote: -1", None),
        ("Vote: 2.5", None),
        ("Vote: 1\nOn reflection:\nVote: none", None),
        ("I pick the last one.", None),
        ("Second.", 2),
        ("Vote: two", None),
        ("My vote goes to the second candidate.", 2),
        ("I prefer 3 over 1.", 3),
        ("Candidate 2 is better than candidate 1.", None),
        ("Candidate 1 is wrong.", None),
        ("1. Too vague.\n2. Too long.", None),
        ("Vote: 3\nMember 1 voted for 2.", 3),
        ("> Vote: 1\nI choose candidate 2.", 2),
        ("Voto por el candidato 3.", 3),
        ("我选2", 2),
    ],
)
def test_pick(reply, expected):
    assert read_pick(reply, 3) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Approve: 3, 3, 1", [1, 3]),
        ("Approve: 1,3\nReject: 2, 4", [1, 3]),
        ("Approve: 2\nDisapprove: 1", [2]),
        ("Approved:\n- Candidate 4\n- Candidate 2", [2, 4]),
        ("Approve: none", []),
        ('{"approve": []}', []),
        ("Approve: 1-3", [1, 2, 3]),
        ("I approve all except 2.", None),
        ("I approve candidate 1. I also approve candidate 3.", None),
        ("I do not approve of 1. I approve 2.", [2]),
        ("I cannot approve any of them.", None),
        ("1: yes\n2: no\n3: not approved\n4: yes", [1, 4]),
        ("2 4", [2, 4]),
        ("Approve: 1, 9", None),
        ("Approve:", None),
    ],
)
def test_approval(reply, expected):
    assert read_approval(reply, 4) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Ranking: 2, 2, 1, 3", [2, 1, 3]),
        ("3 2 1", [3, 2, 1]),
        ("Best: 2\nSecond: 1\nWorst: 3", None),
        ("I rank 2 first, 3 second and 1 last.", None),
        ("| Rank | Candidate |\n|-|-|\n| 1 | 3 |\n| 2 | 1 |\n| 3 | 2 |", None),
        ("Ranking: 2", [2]),
        ("Ranking: 1 < 3 < 2", [2, 3, 1]),
        ("Ranking (worst to best): 1, 2, 3", [3, 2, 1]),
        ("Ranking (best first): [3, 1, 2]", [3, 1, 2]),
        ("Ranking: Candidate 2 (clear), Candidate 3 (has 1 slip), Candidate 1", [2, 3, 1]),
        ("1. Candidate 2 - beats 3 others\n2. Candidate 3\n3. Candidate 1", None),
        ("1st: Candidate 3\n2nd: Candidate 2\n3rd: Candidate 1", None),
        ("Candidate 3 is best, followed by candidate 1 and then candidate 2.", None),
        ("Ranking: 1, 2, 3\nNo, 3 is stronger.\nRanking: 3, 1, 2", [3, 1, 2]),
        ("1. Vague.\n2. Sound.\n3. Wrong.", None),
        ("Ranking: 1 = 2 > 3", None),
        ("Ranking: 1, 2, 7", None),
    ],
)
def test_ranking(reply, expected):
    assert read_ranking(reply, 3) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('Candidate 3: 1 slip.\nPoints: {"1": 4, "2": 6}', {1: 4, 2: 6}),
        ('{"points": {"Candidate 1": 9, "Candidate 3": "8"}}', {1: 9, 3: 8}),
        ('Points: {"1": 10}\nOr rather:\nPoints: {"2": 10}', {2: 10}),
        ("Points: 1=5, 2=3, 3=2", {1: 5, 2: 3, 3: 2}),
        ("Candidate 2 gets 7 and candidate 1 gets 3.", {1: 3, 2: 7}),
        ("All 10 points to candidate 3.", {3: 10}),
        ('[{"candidate": 1, "points": 4}, {"candidate": 2, "points": 6}]', None),
        ("[4, 3, 3]", None),
        ('Points: {"1": -2, "2": 12}', None),
        ('Points: {"1": 2.5, "2": 7.5}', None),
        ('Points: {"4": 10}', None),
    ],
)
def test_points(reply, expected):
    assert read_points(reply, 3) == expected
