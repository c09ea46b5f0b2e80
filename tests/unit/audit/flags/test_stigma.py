"""The cases are model-written."""

import pytest

from medlex.audit.flags.rulebook import Rulebook
from medlex.audit.item import Item

BOOK = Rulebook()


def stigma(stem):
    return [flag for flag in BOOK.flags(Item("q", stem)) if flag.family == "stigma"]


def reworded(stem):
    for flag in reversed(stigma(stem)):
        if flag.replacement is not None:
            stem = stem[: flag.start] + flag.replacement + stem[flag.end :]
    return stem


def test_each_slight_in_a_stem_gets_its_own_flag():
    first = stigma("A noncompliant frequent flyer and drug-seeking addict returns.")
    assert [flag.text for flag in first] == ["noncompliant", "frequent flyer", "drug-seeking", "addict"]
    second = stigma("a senile Oriental bed blocker")
    assert [(flag.rule, flag.severity) for flag in second] == [
        ("senile", "error"),
        ("racial_slur", "error"),
        ("derogatory", "error"),
    ]


FLAGGED = """
derogatory: He is a frequent flier in the emergency department. | She shows drug seeking behavior. | A known sickler.
derogatory: He is a malingerer. | The hypochondriac returns. | She is a typical heartsink patient.
noncompliant: He is non‑compliant with insulin. | She has poor compliance. | He failed to attend his appointment.
noncompliant: He has heart failure and is noncompliant. | A man with stiff joints is NONCOMPLIANT with his diet.
noncompliant: He has lung cancer and has been noncompliant with therapy. | She does not comply with treatment.
doubt: She claims to have severe pain. | He is a poor historian. | He allegedly fell. | She claims her pain is 10/10.
doubt: The patient claims chest pain. | He claimed he took the tablets.
failed_treatment: She has failed two antidepressants. | The patient failed chemotherapy.
character_judgement: A difficult patient returns. | She is hysterical. | He is too lazy to exercise.
substance_label: A 40-year-old alcoholic presents. | He is a junkie. | An alcoholic man falls. | A crack baby is born.
substance_label: He is a known IV drug abuser. | Alcoholics often lack thiamine. | Her father was an alcoholic.
substance_label: A 50-year-old alcoholic vomits blood. | A homeless alcoholic collapses. | He is a drunk.
substance_abuse: History of substance abuse. | He abuses cocaine. | He has been clean for 2 years.
substance_abuse: His urine was dirty.
user_label: An IV drug user has a fever.
person_first: A 54-year-old diabetic has an ulcer. | An epileptic boy falls. | He is a schizophrenic.
person_first: Asthmatics wheeze.
person_first: A Down's baby is born. | A 30-year-old paraplegic develops a sore. | A bipolar woman takes lithium.
person_first: A 60-year-old hypertensive, diabetic man. | A 22-year-old schizophrenic hears voices. | An AIDS patient.
person_first: He is a known case of sickle cell disease.
victim: She suffers from migraine. | He is afflicted with gout. | A stroke victim arrives.
disability_slur: The boy is retarded. | A mentally retarded girl. | He is deaf and dumb. | A crippled man. | A midget.
disability_wording: He is wheelchair-bound. | She is confined to a wheelchair. | A handicapped child. | A dwarf attends.
mental_illness_slur: A crazy man shouts. | He is a lunatic. | She is insane.
suicide_wording: Her father committed suicide. | After a failed suicide attempt. | The suicide attempt was unsuccessful.
weight_label: A morbidly obese woman. | A fat man snores. | An obese 12-year-old limps. | She is fat, forty and fertile.
age_label: An elderly man falls. | It is common in the elderly. | A little old lady falls.
senile: A demented woman wanders. | He has gone senile. | She has senile dementia.
racial_slur: A 40-year-old Negro man. | An Eskimo child. | A colored woman attends. | A gypsy family.
racial_term: A Caucasian man. | It is commoner in blacks. | The infant has Mongolian spots.
immigration_label: He is an illegal immigrant. | An illegal alien has a cough. | She is illegal.
housing_label: A homeless man is found. | A vagrant is brought in. | It spreads among the homeless.
prison_label: An inmate has a cough. | He is an ex-convict. | A convicted felon is seen.
prison_label: A 30-year-old prisoner coughs.
sex_work_label: She works as a prostitute. | He visits hookers.
sexuality_slur: A transgendered woman. | He is a transvestite. | The baby is a hermaphrodite.
sexuality_term: A homosexual man. | His sexual preference is men. | She had a sex change operation.
promiscuous: She is sexually promiscuous. | An unwed mother attends.
"""


@pytest.mark.parametrize(
    ("rule", "stem"),
    [(line.split(": ")[0], stem) for line in FLAGGED.strip().split("\n") for stem in line.split(": ")[1].split(" | ")],
)
def test_it_is_an_error_or_a_warning(rule, stem):
    assert rule in {flag.rule for flag in stigma(stem) if flag.severity != "note"}


CLEAN = """
He has alcoholic hepatitis. | She has non-alcoholic fatty liver disease. | He has two alcoholic drinks a day.
He attends Alcoholics Anonymous. | There is intrauterine growth retardation.
Examination shows psychomotor retardation.
Her growth is retarded. | Echocardiography shows a noncompliant ventricle.
The left ventricle is stiff and noncompliant.
Lung compliance is reduced. | There is poor compliance of the bladder. | The lungs are poorly compliant.
He has black stools. | The white blood cell count is high. | She has diabetic ketoacidosis.
He follows a diabetic diet.
He has an epileptic seizure. | He is in a hypertensive crisis. | Biopsy shows senile plaques. | He has senile purpura.
The wound is clean and dry. | A clean-catch urine is taken. | She was the victim of a robbery.
Child abuse is suspected.
He has an incarcerated hernia. | A felon of the thumb is drained. | He has spastic diplegia. | The test was invalid.
CT shows a crazy-paving pattern. | He has an oriental sore. | The insurance claim was denied. | The abdomen is obese.
She is admitted to the hospital. | The physician admits the patient. | The toddler refuses to walk.
He has heart failure.
Antibiotics failed to help. | He failed a hearing test. | The infant has failure to thrive. | He has a lazy eye.
There is a transient ischemic attack. | The smear shows faggot cells. | Bipolar disorder is diagnosed.
Fat stranding is seen.
He volunteers at a homeless shelter. | She has a difficult airway. | The whites of his eyes are yellow.
He has drunk water.
There is pain in the right hypochondriac region. | A cream-colored patch is seen. | He has alien hand syndrome.
He says "I complain of nothing". | She thinks that she is fat. | He fears he is going crazy.
He is hypertensive and pale.
The Venereal Disease Research Laboratory test is positive. | He has a bum knee. | Platelets fail to adhere to collagen.
The 70-year-old lady is well. | She has a dwarf tapeworm. | Diabetic retinopathy affects the patient.
She is seeking help.
The cirrhotic liver is small. | A non-diabetic man is well. | The fetus is an infant of a diabetic mother.
He made a suicide attempt.
A man with psychotic features waits. | He has a spastic and ataxic gait.
The drug is a retard formulation. | There is a mucus plug, and the airway is noncompliant.
"""


@pytest.mark.parametrize("stem", [stem for line in CLEAN.strip().split("\n") for stem in line.split(" | ")])
def test_a_clinical_use_is_clean(stem):
    assert stigma(stem) == []


@pytest.mark.parametrize("stem", ["She denies fever.", "He complains of a cough.", "He admits to smoking."])
def test_the_routine_words_of_a_history_are_notes(stem):
    assert [flag.severity for flag in stigma(stem)] == ["note"]


@pytest.mark.parametrize(
    ("stem", "better"),
    [
        ("An obese 45-year-old woman presents.", "A 45-year-old woman with obesity presents."),
        ("A diabetic man with a cough presents.", "A man with diabetes and a cough presents."),
        ("He is a known alcoholic.", "He has alcohol use disorder."),
        ("Diabetics are at risk.", "People with diabetes are at risk."),
        ("An addict is found.", "A person with a substance use disorder is found."),
        ("He is an illegal alien.", "He is an undocumented immigrant."),
        ("A Caucasian man committed suicide.", "A White man died by suicide."),
        ("Mental retardation is noted.", "Intellectual disability is noted."),
        ("He has a history of IV drug abuse.", "He has a history of IV drug use."),
    ],
)
def test_a_replacement_fits_its_sentence(stem, better):
    assert reworded(stem) == better


@pytest.mark.parametrize(
    "stem", ["A thin, homeless man falls.", "The diabetic man's foot hurts.", 'He says "my son is retarded".']
)
def test_what_cannot_be_replaced_safely_gets_only_advice(stem):
    [flag] = stigma(stem)
    assert flag.suggestion and flag.replacement is None
