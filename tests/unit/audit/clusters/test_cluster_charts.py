from xml.etree import ElementTree

import pytest

from medlex.audit.clusters.report import elbow_chart, map_chart
from medlex.audit.clusters.tables import ClusterMapPoint, ClusterTrial


def test_the_elbow_falls_to_the_right_in_proportion_and_marks_the_k_in_use():
    choice = [ClusterTrial(k, distance, None, None, True) for k, distance in ((1, 900), (2, 300), (5, 0))]
    chart = ElementTree.fromstring(elbow_chart(choice, 2))
    (x1, y1), (x2, y2), (x5, y5) = ((float(one.get("cx")), float(one.get("cy"))) for one in chart.iter("circle"))
    assert x1 < x5 and y1 < y5
    assert [(x2 - x1) / (x5 - x1), (y2 - y1) / (y5 - y1)] == pytest.approx([1 / 4, 2 / 3], abs=0.01)
    assert chart.find("path[@class='used']").get("d").startswith(f"M{x2} ")
    assert {"900", "300", "k = 2, as used"} <= set(chart.itertext())


@pytest.mark.parametrize("spread", [0, 50])
def test_the_map_has_every_item_and_each_clusters_number_within_its_frame(spread):
    points = [ClusterMapPoint(id=str(at), cluster=1 + at % 12, x=spread * at, y=-spread * at) for at in range(36)]
    chart = ElementTree.fromstring(map_chart(points))
    assert [path.get("d").count("M") for path in chart.iter("path")] == [3] * 12
    assert [text.text for text in chart.iter("text")] == [str(number) for number in range(1, 13)]
    places = [float(one) for label in chart.iter("g") for one in label.get("transform")[10:-1].split()]
    assert all(10 < place < 305 for place in places)
