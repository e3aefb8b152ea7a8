"""The closed-loop scenarios on public data, each against its target."""

import pytest

SCENARIOS = """
    cards-steady cards-shift-up cards-shift-down cards-weighted cards-blocked cards-blocked-shift
    cards-no-mode electricity bank-forest
""".split()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_cost_is_near_the_best_in_hindsight(weir_release, shared, scenario):
    command = [shared / "tools/learning-check", weir_release.path, f"^{scenario}$"]
    run = weir_release.run(command, timeout=600, exit=None)
    assert run.code == 0 and run.text.split()[-1] == "ok", run.text
