"""Turns the range images of Waymo Open Perception's Frames into points around the vehicle.

Usage: waymo_points.py SEGMENT.tfrecord
"""

import sys
import zlib
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory, text_format

import tfrkit

# A range image is a compressed MatrixFloat. Its packed floats are read as they lie, as bytes.
MATRIX = """
name: "matrix.proto"
message_type {
  name: "Shape"
  field { name: "dims" number: 1 type: TYPE_INT32 label: LABEL_REPEATED }
}
message_type {
  name: "Matrix"
  field { name: "data" number: 1 type: TYPE_BYTES }
  field { name: "shape" number: 2 type: TYPE_MESSAGE type_name: "Shape" }
}
"""
DEFINITION = text_format.Parse(MATRIX, descriptor_pb2.FileDescriptorProto())
Matrix = message_factory.GetMessages([DEFINITION])["Matrix"]


def matrix(compressed: bytes) -> np.ndarray:
    message = Matrix.FromString(zlib.decompress(compressed))
    return np.frombuffer(message.data, "<f4").reshape(list(message.shape.dims))


def beams(calibration: dict[str, Any], height: int, width: int) -> np.ndarray:
    """Each pixel's direction from the sensor. The top row looks highest."""
    inclinations = np.array(calibration["beam_inclinations"])
    if not inclinations.size:
        low, high = calibration["beam_inclination_min"], calibration["beam_inclination_max"]
        inclinations = low + (high - low) * (np.arange(height) + 0.5) / height
    # Columns go clockwise from behind the vehicle, however the sensor is turned on it.
    mount = transform(calibration["extrinsic"])
    around = np.pi * (1 - (2 * np.arange(width) + 1) / width) - np.arctan2(mount[1, 0], mount[0, 0])
    up, around = np.meshgrid(inclinations[::-1], around, indexing="ij")
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1)


def transform(message: dict[str, Any]) -> np.ndarray:
    return np.reshape(message["transform"], (4, 4))


def moved(points: np.ndarray, by: np.ndarray) -> np.ndarray:
    return points @ by[:3, :3].T + by[:3, 3]


def in_world(points: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Each point by the vehicle's roll, pitch, yaw and position when it was measured."""
    points = points.copy()
    for angle, (a, b) in zip(poses[:, :3].T, [(1, 2), (2, 0), (0, 1)], strict=True):
        turned = (points[:, a] + 1j * points[:, b]) * np.exp(1j * angle.astype(float))
        points[:, a], points[:, b] = turned.real, turned.imag
    return points + poses[:, 3:]


def points_of(frame: dict[str, Any]) -> dict[str, np.ndarray]:
    """By lidar, its first returns as [N, 3] metres: x forward, y left and z up."""
    calibrations = {each["name"]: each for each in frame["context"]["laser_calibrations"]}
    clouds = {}
    for laser in frame["lasers"]:
        calibration, image = calibrations[laser["name"]], laser["ri_return1"]
        ranges = matrix(image["range_image_compressed"])[..., 0]
        hit = ranges > 0
        points = beams(calibration, *ranges.shape)[hit] * ranges[hit, None]
        points = moved(points, transform(calibration["extrinsic"]))
        if poses := image.get("range_image_pose_compressed"):  # The vehicle moves during a sweep.
            world = in_world(points, matrix(poses)[hit])
            points = moved(world, np.linalg.inv(transform(frame["pose"])))
        clouds[laser["name"]] = points
    return clouds


if __name__ == "__main__":
    wanted = ["timestamp_micros", "pose", "context/laser_calibrations", "lasers"]
    for frame in tfrkit.open(sys.argv[1:], record="waymo_frame", select=wanted):
        counts = (f"{name} {len(points):,}" for name, points in points_of(frame).items())
        print(frame["timestamp_micros"], *counts, sep="  ")
