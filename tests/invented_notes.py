"""Invented notes in many layouts, with a record of every identifier in them. All people and numbers are made up."""

import random
import re
from dataclasses import dataclass, field

import pyarrow as pa

from medlex.text.identifiers.masking import mask
from medlex.text.identifiers.withheld_words import PrivacySettings, TextBatch, find_withheld

GIVEN = re.findall(
    r"\S+",
    "Maria John Aisha Wei Priya Olga Kwame Hope Grace Rose Will April Mark Dawn Chidinma Tuva Eero Nalani Itzel Zoltán "
    "Bronagh Anahera Temperance Xiomara Yevgenia Oluwadamilare Jean-Luc Siddharth Mbali Farrukh Thandeka Ximena Ngoc "
    "Gwendolyn Hyun-woo Tevita Ishaan Radoslav Leilani Bartholomew Faith Hunter Pearl Søren Esperanza Kai",
)
SURNAMES = re.findall(
    r"(?:van der |de la )?\S+",
    "Smith Nguyen Garcia Patel Baker Stone Green Hill Wood Cook King Bishop Frost Swift Banks Wells Fox Lamb Church "
    "O'Halloran McAllister Al-Rashid Featherstone-Haugh Þórsson Wiśniewski Çelik Ng Oyelaran Tuiasosopo Begay Xiong "
    "Venkataraman Papadakis Lindqvist Manning Harding Yazzie Mbeki Nakagawa Szabó Goodman Bell Turner Addison "
    "van der Merwe de la Rocha",
)
# Surnames that the notes also use as terms, which must stay in the vocabulary.
ALSO_TERMS = ("Parkinson", "White", "Foley", "Hodgkin")
TERMS = "b12 hba1c covid parkinson white foley hodgkin crohn lasix entresto tiotropium psoriasis sciatica furosemide"
_SYLLABLES = re.findall(r"\S+", "ba ko ri zu mel tan shi vor na dek olu wen gra pi sta yam bru che lo fen ush ki")
_FINDINGS = (
    "Known Parkinson disease with a resting tremor.",
    "The white cell count is 11.2 and HbA1c is 7.4%.",
    "A Foley catheter was placed for retention.",
    "History of Hodgkin lymphoma, now in remission.",
    "Crohn's disease is quiet on azathioprine 100 mg.",
    "Vitamin B12 is low, so injections were started.",
    "Tested positive for COVID-19 last winter.",
    "Ankle oedema has improved on Lasix 40 mg daily.",
    "Continue Entresto and furosemide for heart failure.",
    "Wheeze responds to tiotropium. BP 132/84.",
    "Plaques of psoriasis on both elbows.",
    "Sciatica limits walking to 200 metres.",
)
LAYOUTS = {
    "header": "Patient: {given} {surname}\nMRN: {number}\nDOB: {born}\nPhone: {phone}\nAddress: {street}, {town}\n\n"
    "{body}\nSigned: Dr. {doctor}",
    "banner": "{surname}, {given} | {number} | {born}\n{body}\n{doctor_given} {doctor}, MD",
    "letter": "{street}\n{town}\n\nDear Dr {doctor},\n\nRe: {given} {surname}, born {born_in_words}, "
    "hospital no. {number}\n\n"
    "I had the pleasure of seeing {given} today. {body} {given} will ring {phone} if worried.\n\nYours sincerely,\n"
    "{doctor_given} {doctor}",
    "prose": "{given} {surname} is a {age}-year-old who came with daughter {relative}. {body} Results go to {email}.",
    "title": "Mrs. {surname} ({number}) was seen on {born_in_words}. {body} We advised {surname} to rest.",
    "no cue": "Catch-up on {given} {surname} this morning. {body} Next step for {surname} is a repeat in 6 weeks.",
    "surname alone": "{body} Overall {surname} looks brighter. Filed as {number}.",
    "fields": "last_name={surname}; first_name={given}; acct={number}; {body}",
}
CASES = {"as typed": str, "upper": str.upper, "lower": str.lower}


@dataclass
class Notes:
    """`rows` have an id, a patient_id, a text and a label. `names` and `numbers` are the tokens that must not leak."""

    rows: list[dict] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    numbers: set[str] = field(default_factory=set)


def words_in(text):
    return set(re.findall(r"[^\W_]+", text.lower()))


def invent_notes(layouts, cases=(str,), patients=60, seed=1):
    """Each patient has 2 to 30 notes, each in one of the layouts and cases."""
    rng, notes = random.Random(seed), Notes()

    def made_up():
        return "".join(rng.sample(_SYLLABLES, 3)).title()

    doctors = [(rng.choice(GIVEN), rng.choice([*SURNAMES[:25], made_up()])) for _ in range(5)]
    for patient in range(patients):
        digits = str(rng.randrange(10**6, 10**7))
        number = rng.choice([digits, f"K{digits[:5]}", f"{digits[:3]}-{digits[3:]}", digits[:4] + "XQ"])
        surname = ALSO_TERMS[patient] if patient < 4 else rng.choice(SURNAMES) if rng.random() < 0.5 else made_up()
        day, year = rng.randrange(1, 29), rng.randrange(1930, 2000)
        own = {
            "given": rng.choice(GIVEN) if rng.random() < 0.8 else made_up(),
            "surname": surname,
            "relative": rng.choice(GIVEN),
            "number": number,
            "age": 2024 - year,
            "born": f"{day:02}/03/{year}",
            "born_in_words": f"{day} March {year}",
            "phone": f"(555) {digits[:3]}-{digits[:2:-1]}",
            "street": f"{day} {made_up()} {rng.choice(['Road', 'Street', 'Close'])}",
            "town": rng.choice(["Dunmarrow", "Eastwick", "Port Ellery"]),
            "email": f"{made_up().lower()}@example.org",
        }
        findings = rng.sample(_FINDINGS, 4)
        for _ in range(rng.choice([2, 2, 3, 4, 6, 10, 20, 30])):
            doctor = dict(zip(("doctor_given", "doctor"), rng.choice(doctors), strict=True))
            body = " ".join([*rng.sample(findings, 3), f"Pulse {rng.randrange(50, 120)}."])
            text = rng.choice(cases)(rng.choice(layouts).format(body=body, **own, **doctor))
            label = "first" if _FINDINGS.index(findings[0]) < 6 else "second"
            notes.rows.append({"id": f"n{len(notes.rows)}", "patient_id": f"p{patient}", "text": text, "label": label})
            people = [own["given"], surname, own["relative"], own["street"].split()[1], own["email"][:-12]]
            notes.names |= words_in(" ".join([*people, *doctor.values()])) & words_in(text)
        notes.numbers |= {word for word in words_in(f"{number} {own['phone']} {year}") if len(word) > 3}
    notes.names -= {*map(str.lower, ALSO_TERMS), "will", "van", "der", "de", "la", "al", "o"}
    return notes


def screened_vocabulary(rows, rules, has_patients, settings=None):
    """Return the words that `embed` would keep at a minimum count of 1, with no Spark."""
    masked = [mask(row["text"]) for row in rows]
    tokens = [rules.tokenise(one.text) for one in masked]
    lists = [pa.array(values, pa.list_(pa.string())) for values in (tokens, [one.clues for one in masked])]
    patients = [{row["patient_id"]} if has_patients else set() for row in rows]
    batch = TextBatch(*lists, patients, [True] * len(rows))
    withheld = find_withheld(lambda: [batch], set(), settings or PrivacySettings())
    return set(filter(withheld.keeps, {token for own in tokens for token in own}))
