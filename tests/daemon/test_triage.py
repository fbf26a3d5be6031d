import numpy as np

from acres_rl.daemon.inbox import LINGERING, Inbox
from acres_rl.daemon.triage import CAPACITY, RECENT_UPDATES, Triage
from acres_rl.protocol.settings.stages import StageSettings
from acres_rl.sim import stepping
from acres_rl.sim.recorder import Mishap
from acres_rl.sim.scouting.spec import COLLISION, LOST


def test_the_inbox_stays_bounded_varied_and_recent(make_task, small_farm, tmp_path):
    task, inbox, warnings = make_task(small_farm), Inbox(tmp_path / "inbox.sqlite"), []
    simulator = task.training(StageSettings("loops", missions="loop"), 1)
    stepping.begin(simulator)
    common, rare = (
        Mishap(simulator, code, simulator.state, np.zeros((3, 2)), simulator.state)
        for code in (LOST, COLLISION)
    )
    inbox.path.write_text("damaged" * 100)
    triage = Triage(inbox, task, warnings.append)
    assert "A new inbox starts" in warnings[0]

    triage.add([rare], 0, 1)
    for update in range(2, RECENT_UPDATES + 2):
        assert inbox.listing()[-1].ending == "collision"
        triage.add([common] * 50, 0, update)
        triage.store()
    listed = inbox.listing()
    assert (len(listed), {failure.ending for failure in listed}) == (CAPACITY, {"lost"})
    assert inbox.case(listed[0].id - LINGERING).actions.shape == (3, 2)
    assert inbox.path.stat().st_size < 2 * LINGERING * len(inbox.case(listed[0].id).start.row) + 10**5
