"""The generators of data/pain_relief.csv and data/matched_sets.csv, and options that fit them."""

from bisect import bisect_left
from math import exp, log
from random import Random

RELIEF_CLASSES = ["Poor", "Fair", "Good", "Excellent"]
RELIEF_THRESHOLDS = [-3.0, -1.7, -0.2]
TREATMENT_EFFECTS = {"control": 0.0, "low dose": 0.6, "high dose": 1.4}
PATIENT_COUNT = 240
MATCHED_SET_COUNT = 80
MATCHED_SET_SIZE = 4


def generate_pain_relief():
    """Yield records whose `relief` follows a proportional-odds model."""
    generator = Random(0)
    for _ in range(PATIENT_COUNT // len(TREATMENT_EFFECTS)):
        for treatment, effect in TREATMENT_EFFECTS.items():
            age = generator.randint(20, 80)
            uniform = generator.random()
            latent_value = effect - 0.04 * age + log(uniform / (1 - uniform))
            relief = RELIEF_CLASSES[bisect_left(RELIEF_THRESHOLDS, latent_value)]
            yield {"treatment": treatment, "age": age, "relief": relief}


def generate_matched_sets():
    """Yield sets of one case and three controls of the same age."""
    generator = Random(0)
    for set_number in range(1, MATCHED_SET_COUNT + 1):
        age = generator.randint(40, 75)
        members = [
            {
                "set": set_number,
                "age": age,
                "smoker": "yes" if generator.random() < 0.3 else "no",
                "bmi": round(generator.gauss(21 + 0.1 * age, 3.5), 1),
            }
            for _ in range(MATCHED_SET_SIZE)
        ]
        odds = [exp((member["smoker"] == "yes") + 0.12 * member["bmi"]) for member in members]
        [case_index] = generator.choices(range(MATCHED_SET_SIZE), odds)
        for index, member in enumerate(members):
            yield {**member, "case": int(index == case_index)}


RELIEF_ROWS = list(generate_pain_relief())
MATCHED_ROWS = list(generate_matched_sets())
ORDINAL_OPTIONS = {"target": "relief", "model": "ordinal", "order": RELIEF_CLASSES}
CONDITIONAL_OPTIONS = {"target": "case", "strata": "set"}
