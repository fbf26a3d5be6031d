"""With this folder on PYTHONPATH, a slalom trainer meets a NaN in some of its updates."""

import os
import sys

if os.environ.get("POISONED", "acres_rl.daemon.trainer_process") in sys.orig_argv:
    from acres_rl.learners.ppo.learner import PpoLearner
    from acres_rl.learners.ppo.passes import KernelPasses
    from acres_rl.sim.slalom.simulator import SlalomSimulator

    update, step, loss, now = PpoLearner.update, SlalomSimulator.step, KernelPasses.gradients, [0]

    def noted_update(learner, index):
        now[0] = index
        return update(learner, index)

    def poisoned_step(simulator, *arguments):
        terms, ending = step(simulator, *arguments)
        if spoilt := {2: [simulator.observation], 4: [terms]}.get(now[0]):
            spoilt[0][3, 0] = float("nan")
        return terms, ending

    def poisoned_loss(*arguments):
        found = loss(*arguments)
        found[0][-1] *= float("nan") if now[0] == 6 or now[0] >= 9 else 1
        return found

    PpoLearner.update, SlalomSimulator.step, KernelPasses.gradients = (
        noted_update,
        poisoned_step,
        poisoned_loss,
    )
