# One object that the query names. Sizes are in pixels of the input image.

# Stays the same while the object is tracked, and is not reused until the node is cleaned up.
uint64 id

# From 0 to 1. It ranks matches and is not a calibrated probability.
float32 score

sensor_msgs/RegionOfInterest box

# x is the column and y the row; z is 0.
geometry_msgs/Point centroid

uint32 area
