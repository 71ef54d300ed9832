"""Made scenes, tiny models and a ROS client, which the tests and the benchmarks share."""
