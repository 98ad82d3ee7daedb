"""The records of the Waymo Open Dataset that are not Examples."""

from __future__ import annotations

from tfrkit._records.definitions import Message
from tfrkit._records.message import KnownMessage


class WaymoFrame(KnownMessage):
    name = "waymo_frame"
    full_name = "waymo.open_dataset.Frame"

    def is_typical(self, message: Message) -> bool:
        context = message.context
        has_sensors = any(
            (
                message.images,
                message.lasers,
                context.camera_calibrations,
                context.laser_calibrations,
            )
        )
        is_placed = len(message.pose.transform) == 16
        return bool(context.name and message.timestamp_micros) and (has_sensors or is_placed)


class WaymoScenario(KnownMessage):
    name = "waymo_scenario"
    full_name = "waymo.open_dataset.Scenario"

    def is_typical(self, message: Message) -> bool:
        has_scene = any(track.states for track in message.tracks) or message.map_features
        return bool(message.scenario_id and message.timestamps_seconds and has_scene)
