"""Made-up Waymo records, large enough to be summed up."""

import runpy
import zlib
from pathlib import Path

import numpy as np

from tfrkit._records.definitions import built_in

from support.tfds import encoded

CAMERAS = {1: "FRONT", 3: "FRONT_RIGHT", 2: "FRONT_LEFT"}
HEIGHT, WIDTH = 6, 16


def _new(name):
    return built_in().message_class(f"waymo.open_dataset.{name}")()


def scenario(tracks=30, steps=91):
    message = _new("Scenario")
    message.scenario_id = "scene"
    message.timestamps_seconds.extend(np.arange(steps) / 10)
    for number in range(tracks):
        track = message.tracks.add(id=number, object_type=1)
        for step in range(steps):
            seen = {"center_x": number + step / 2, "heading": 0.1} if step else {}
            track.states.add(valid=bool(seen), **seen)
        lane = message.map_features.add(id=number).lane
        for x in range(number + 1):
            lane.polyline.add(x=x)
    return message.SerializeToString()


def _compressed(array):
    message = _new("MatrixFloat")
    message.data.extend(array.ravel().tolist())
    message.shape.dims.extend(array.shape)
    return zlib.compress(message.SerializeToString())


def placed(roll, pitch, yaw, x, y, z):
    (cr, cp, cy), (sr, sp, sy) = np.cos([roll, pitch, yaw]), np.sin([roll, pitch, yaw])
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr, x],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr, y],
            [-sp, cp * sr, cp * cr, z],
            [0, 0, 0, 1],
        ]
    )


def frame():
    """The top lidar lists its beams and has a pose for each pixel. The side one has neither."""
    rng, message = np.random.default_rng(0), _new("Frame")
    pose = [0.02, -0.03, 1.2, 100, -50, 3]
    message.context.name, message.timestamp_micros = "drive", 1_500_000_000_000_000
    message.pose.transform.extend(placed(*pose).ravel())
    for number in CAMERAS:
        message.images.add(name=number, image=encoded(np.full((4, 4, 3), number, np.uint8), "JPEG"))
    for number in range(140):
        message.laser_labels.add(id=f"object {number}").box.center_x = number
    for name, mount in ((1, [0.01, 0.02, 2.5, 1.4, 0, 2.2]), (3, [0, 0.1, 1.6, 3.2, 1, 1])):
        calibration = message.context.laser_calibrations.add(name=name)
        calibration.extrinsic.transform.extend(placed(*mount).ravel())
        calibration.beam_inclination_min, calibration.beam_inclination_max = -0.4, 0.1
        ranges = rng.uniform(-10, 60, (HEIGHT, WIDTH, 4)).astype(np.float32)
        image = message.lasers.add(name=name).ri_return1
        image.range_image_compressed = _compressed(ranges)
        if name == 1:
            calibration.beam_inclinations.extend(np.sort(rng.uniform(-0.4, 0.1, HEIGHT)))
            poses = pose + rng.normal(0, 0.05, (HEIGHT, WIDTH, 6))
            image.range_image_pose_compressed = _compressed(poses)
    return message.SerializeToString()


def points_example():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples/waymo_points.py"))
