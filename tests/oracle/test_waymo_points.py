"""The example's points, against those of Waymo's own library."""

import zlib

import numpy as np

import tfrkit

from support import needs, waymo
from support.records import write_records


def test_points_are_those_that_waymo_computes(tmp_path):
    classes = needs.module("waymo_open_dataset.dataset_pb2")
    library = needs.module("waymo_open_dataset.utils.frame_utils")
    frame = classes.Frame.FromString(waymo.frame())
    projections = classes.MatrixInt32(data=[0] * (waymo.HEIGHT * waymo.WIDTH * 6))
    projections.shape.dims.extend([waymo.HEIGHT, waymo.WIDTH, 6])

    def matrix(compressed):
        return classes.MatrixFloat.FromString(zlib.decompress(compressed))

    expected, _ = library.convert_range_image_to_point_cloud(
        frame,
        {each.name: [matrix(each.ri_return1.range_image_compressed)] for each in frame.lasers},
        {each.name: [projections] for each in frame.lasers},
        matrix(frame.lasers[0].ri_return1.range_image_pose_compressed),
    )
    (row,) = tfrkit.open(write_records(tmp_path / "drive", [waymo.frame()]), record="waymo_frame")
    found = waymo.points_example()["points_of"](row)
    assert list(found) == ["TOP", "SIDE_LEFT"]
    for ours, theirs in zip(found.values(), expected, strict=True):
        assert len(ours) > 50
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
