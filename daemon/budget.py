"""A run's progress against its limits on steps and time."""

from acres_rl.protocol import wording
from acres_rl.protocol.settings.training import BudgetSettings
from acres_rl.protocol.status import Progress


def reason_to_finish(budget: BudgetSettings, progress: Progress) -> str | None:
    if 0 < budget.max_env_steps <= progress.env_steps:
        return f"reached its {wording.count(budget.max_env_steps)} steps"
    if 0 < 60 * budget.max_minutes <= progress.training_s:
        return f"reached its {budget.max_minutes:g} min"
    return None


def seconds_left(budget: BudgetSettings, progress: Progress) -> float | None:
    estimates = []
    if budget.max_env_steps and progress.steps_per_s:
        estimates.append((budget.max_env_steps - progress.env_steps) / progress.steps_per_s)
    if budget.max_minutes:
        estimates.append(60 * budget.max_minutes - progress.training_s)
    return max(min(estimates), 0.0) if estimates else None
