import numpy as np

from inducta.plotting.graphs import position_labels


def test_position_labels_avoids_overlap():
    labels, _ = position_labels(np.zeros((30, 2)), [["name"]] * 30)
    boxes = np.array([label.bounds for label in labels])
    intersects = (boxes[:, None, :2] < boxes[:, 2:]) & (boxes[:, None, 2:] > boxes[:, :2])
    assert (intersects.all(axis=2) == np.eye(30)).all()


def test_position_labels_adds_leader_to_ambiguous_label():
    points = np.random.default_rng(0).uniform(0, 150, (25, 2))
    labels, leaders = position_labels(points, [["name"]] * 25)
    leader_ends = {leader.points[1] for leader in leaders}
    assert len(leader_ends) < 20
    for index, label in enumerate(labels):
        gaps = np.linalg.norm(points - points.clip(label.bounds[:2], label.bounds[2:]), axis=1)
        assert gaps.argmin() == index or label.position in leader_ends
