# One object that the query names.

# Stays the same while the object is tracked, and is not given to another object, instance or
# rival, until the node is cleaned up. docs/ros.md, under Objects, has the exception for `find`.
uint64 id

# From 0 to 1. docs/queries.md says what it means.
float32 score

# In pixels of the input image. The centroid's x is the column and y the row; z is 0.
sensor_msgs/RegionOfInterest box
geometry_msgs/Point centroid
uint32 area

# With depth: the centre and size of its visible surface, in metres in the optical frame, as they
# were `tracked_age` before this frame.
bool has_position
geometry_msgs/Point position
geometry_msgs/Vector3 extent
