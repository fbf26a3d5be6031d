"""The courses that a stage trains on and is judged by."""

from msgspec.structs import replace

from acres_rl.protocol.settings.stages import StageSettings
from acres_rl.protocol.settings.training import Config
from acres_rl.sim.scouting.bank import Share
from acres_rl.sim.scouting.farm import courses, missions, paths
from acres_rl.sim.scouting.farm.courses import Course
from acres_rl.sim.scouting.farm.farm import Farm
from acres_rl.sim.workers import Workers

# Courses depend on the farm and one of these alone, so runs with different seeds meet the same ones.
SPLIT_SEEDS = {"train": 0, "validation": 1, "test": 2, "all": 3}
# A stage whose missions may have one field is judged on singles and pairs.
VALIDATED_FIELDS = 2
# The share of its top speed that a vehicle averages over a mission.
USUAL_PACE = 0.92


class StageCourses:
    def __init__(self, farm: Farm, config: Config, workers: Workers) -> None:
        self._farm, self._config, self._workers = farm, config, workers

    def training(self, stage: StageSettings) -> list[Share]:
        earlier = (replace(one, home_share=stage.rehearsal_home_share, entry_share=0) for one in self._stages)
        rehearsed = [
            Share(self._own(one), share, index)
            for index, (one, share) in enumerate(zip(earlier, stage.rehearsal))
            if share
        ]
        return [Share(self._own(stage), 1 - sum(stage.rehearsal)), *rehearsed]

    def validation(self, stage: StageSettings) -> list[Course]:
        settings, fields = self._config.validation, self.fields("validation") or self.fields("all")
        if stage.missions == "transit":
            return self._transits_and_gotos("validation", settings.transits, stage, fields)
        if stage.missions == "loop":
            return paths.laps(self._farm, fields, both_ways=False, start=stage.loop_start)
        most = stage.max_fields if stage.min_fields > 1 else min(stage.max_fields, VALIDATED_FIELDS)
        singles = [(field,) for field in fields if stage.min_fields == 1]
        several = self.field_sets("validation", fields, max(stage.min_fields, 2), most, settings.missions)
        return self.missions(list(dict.fromkeys([*singles, *several])))

    def notices(self, stage: StageSettings) -> list[str]:
        if stage.missions == "transit":
            return []
        notices, count = [], len(self._training_fields(stage))
        if not self._wanted_fields(stage):
            notices.append(f"no training field is lane-bound, so {stage.name} uses all of them")
        if stage.missions != "loop" and count < stage.max_fields:
            notices.append(f"{stage.name} has only {count} training fields, so no mission has more")
        if not self.fields("validation"):
            notices.append(f"the farm has no validation field, so {stage.name} validates on all fields")
        return notices

    def fields(self, split: str) -> list[int]:
        fields = self._farm.report.fields
        return [index for index, field in enumerate(fields) if split in (field.split, "all")]

    def transits(self, split: str, count: int, home_share: float) -> list[Course]:
        return paths.transits(self._farm, count, home_share, self._seed(split))

    def field_sets(
        self, split: str, fields: list[int], fewest: int, most: int, count: int
    ) -> list[missions.FieldSet]:
        if fewest > most:
            return []
        return missions.draw_field_sets(fields, fewest, most, count, self._seed(split))

    def missions(self, field_sets: list[missions.FieldSet]) -> list[Course]:
        return missions.missions(self._farm, field_sets, self._workers)

    @property
    def _stages(self) -> tuple[StageSettings, ...]:
        return self._config.curriculum.stages

    def _seed(self, split: str) -> tuple[int, int]:
        return self._config.farm.seed, SPLIT_SEEDS[split]

    def _own(self, stage: StageSettings) -> list[Course]:
        fields = self._training_fields(stage)
        if stage.missions == "transit":
            return self._transits_and_gotos("train", stage.transits, stage, fields)
        if stage.missions == "loop":
            return paths.laps(self._farm, fields, start=stage.loop_start)
        if stage.max_fields == 1:
            whole = self.missions([(field,) for field in fields])
        else:
            whole = self.missions(
                self.field_sets("train", fields, stage.min_fields, stage.max_fields, stage.plans)
            )
        if stage.missions == "mission":
            return whole
        length_m = stage.segment_s * USUAL_PACE * self._config.vehicle.max_speed_mps
        return [segment for mission in whole for segment in courses.segments(mission, length_m)]

    def _transits_and_gotos(
        self, split: str, count: int, stage: StageSettings, fields: list[int]
    ) -> list[Course]:
        entries = round(stage.entry_share * count)
        gotos = paths.gotos(self._farm, fields[:entries]) if entries else []
        home_share = min(stage.home_share * count / max(count - entries, 1), 1.0)
        transits = self.transits(split, count - entries, home_share)
        return transits + [gotos[index % len(gotos)] for index in range(entries)]

    def _wanted_fields(self, stage: StageSettings) -> list[int]:
        fields = self._farm.report.fields
        return [index for index in self.fields("train") if stage.fields == "all" or fields[index].lane_bound]

    def _training_fields(self, stage: StageSettings) -> list[int]:
        return self._wanted_fields(stage) or self.fields("train")
